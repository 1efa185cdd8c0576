"""`hullcast serve`, as clients meet it."""

import json
import os
import re
import shutil
import subprocess
import sys
from typing import get_args

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from hullcast.core.errors import ErrorCode, WarningCode
from support.environment import ROOT, require_program
from support.servers import hullcast_server
from support.structures import ROCK_SALT


def test_one_plain_line_says_where_the_models_run(server):
    url, log = server
    provider = httpx2.get(f"{url}/health/ready").json()["execution_provider"]
    lines = log.read_text().splitlines()
    (line,) = (line for line in lines if re.search("(?i)cuda|cpu|gpu", line))
    assert line.endswith(
        f"Models run on the {'GPU' if 'CUDA' in provider else 'CPU'} ({provider})."
    )


def test_the_committed_schema_is_current(client):
    committed = json.loads((ROOT / "docs/openapi.json").read_text(encoding="utf-8"))
    assert client.get("/openapi.json").json() == committed, (
        "docs/development.md says how to renew it"
    )


def test_the_docs_list_every_code():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    codes = (*get_args(ErrorCode), *get_args(WarningCode))
    assert [code for code in codes if f"| `{code}` |" not in page] == []


@pytest.fixture
def locked_server(tmp_path, fetched_database):
    settings = {"api_key": "sesame", "database_url": f"sqlite:///{tmp_path}/hullcast.db"}
    shutil.copy(fetched_database, tmp_path)
    with hullcast_server(tmp_path / "log", **settings) as (url, _):
        yield url


def test_swagger_ui_runs_every_route_with_a_key_and_no_internet(locked_server, tmp_path):
    url, key = locked_server, {"x-api-key": "sesame"}
    campaign = {"elements": ["Na", "Cl"], "max_subscript": 2, "structures": 0}
    job = httpx2.post(f"{url}/jobs/screen", json=campaign, headers=key).json()
    (tmp_path / "salt.cif").write_text(ROCK_SALT)
    outside = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page = browser.new_page()
        page.route(
            lambda target: not target.startswith(url),
            lambda r: (outside.append(r.request.url), r.abort()),
        )
        page.goto(f"{url}/docs")
        operations = page.locator(".opblock")
        paths = httpx2.get(f"{url}/openapi.json").json()["paths"]
        expect(operations).to_have_count(sum(map(len, paths.values())), timeout=30_000)
        page.locator(".auth-wrapper button.authorize").click()
        page.locator(".auth-container input").fill("sesame")
        page.locator(".auth-container button.authorize").click()
        page.locator(".auth-container button.btn-done").click()
        # Deleting the job comes last.
        for operation in sorted(operations.all(), key=lambda o: "DELETE" in o.inner_text()):
            path = operation.locator(".opblock-summary-path").get_attribute("data-path")
            operation.locator(".opblock-summary-control").click()
            operation.locator("button.execute").wait_for()
            if "/files" in path:
                operation.locator("input[type=file]").first.set_input_files(tmp_path / "salt.cif")
                operation.locator(
                    ".opblock-section-request-body button.json-schema-form-item-add"
                ).first.click()  # left empty
            if "{job_id}" in path:
                operation.get_by_placeholder("job_id").fill(job["id"])
                page.wait_for_timeout(500)  # Swagger UI reads a field only after a pause
            operation.locator("button.execute").click()
            status = operation.locator(".live-responses-table tbody .response-col_status")
            expect(status).to_have_text(re.compile("^20[024]$"), timeout=60_000)
            if "phase-diagram" in path:
                expect(operation.locator(".live-responses-table img")).to_be_visible()
            if path.startswith(("/jobs/screen", "/jobs/triage")):
                for started in httpx2.get(f"{url}/jobs", headers=key).json()["jobs"]:
                    httpx2.post(f"{url}/jobs/{started['id']}/cancel", headers=key)
            operation.locator(".opblock-summary-control").click()
    assert outside == []


def test_generated_requests_get_no_500_and_no_reply_outside_the_schema(server, tmp_path):
    conformance = (
        f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
    )
    checks = ",".join(["not_a_server_error", *conformance])
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server[0]}/openapi.json"]
    options = [
        "--checks",
        checks,
        "--max-examples",
        "25",
        "--seed",
        "1",
        "--request-timeout",
        "300",
        "--phases",
        "examples,coverage,fuzzing",
    ]
    hooks = {"SCHEMATHESIS_HOOKS": str(ROOT / "tests/support/fuzzing_hooks.py")}
    run = subprocess.run(
        [*command, *options],
        cwd=tmp_path,
        env=os.environ | hooks,
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"\d+ generated, \d+ passed", run.stdout)
