"""Every example in the README, the manual and Swagger UI, with the references and without."""

import gzip
import json
import re
import shlex
import shutil
import subprocess
import zipfile
from importlib.util import find_spec
from pathlib import Path

import ase.io
import httpx2
import pytest
from typer.main import get_command

import hullcast
from hullcast.cli.main import app
from hullcast.predictor.default import DEFAULT
from support.environment import ROOT, require_program, shared
from support.servers import hullcast_server
from support.structures import ROCK_SALT, cubic_perovskite, olivine, p1_cif, salt

PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
TUTORIAL = "tutorial.md"  # It starts by fetching the references, and has a test of its own.
# These need the internet or run for ever, and have tests of their own.
UNRUN = re.compile(r"hullcast (serve|worker|\w+ fetch)|.*reference-phases\.csv|.* remove ")
MAGIC = {"zip": b"PK", "png": b"\x89PNG", "svg": b"<?xml", "json": b"{", "csv": b""}


def examples_in(text):
    """Each command and each block of Python, in order. The table of routes has commands too."""
    for command in re.findall(r"(?m)^\|.*/.*\| `(hullcast \w+ [^`]+)` \|", text):
        yield "sh", command
    for language, block in re.findall(r"(?s)```(sh|python)\n(.*?)```", text):
        lines = block.replace("\\\n", "").splitlines()
        if language == "python":
            yield language, block
        else:
            commands = (line for line in lines if line.startswith(("hullcast ", "curl ")))
            yield from ((language, line) for line in commands if not UNRUN.match(line))


@pytest.fixture(scope="module", params=["with references", "without"])
def installation(request, tmp_path_factory):
    """Any database to start from, and the URL of a server that has a copy of it."""
    folder, database = tmp_path_factory.mktemp("installation"), None
    if request.param != "without":
        shutil.copy(database := request.getfixturevalue("fetched_database"), folder)
    with hullcast_server(folder / "log", database_url=f"sqlite:///{folder}/hullcast.db") as (
        url,
        _,
    ):
        yield database, url


@pytest.fixture
def users_files(tmp_path):
    cells = [salt("K", "Br", 6.7), salt("K", "Br", 6.5), cubic_perovskite("Rb Ca F", 4.5)]
    phosphate = p1_cif(olivine())
    texts = {
        **dict.fromkeys(["my.cif", "a.cif", "LiFePO4.cif"], phosphate),
        **dict.fromkeys(["rough.cif", "mine.cif", "hematite.cif"], ROCK_SALT),
        **{f"{name}/a.cif": ROCK_SALT for name in ("folder", "more", "cells", "training_set")},
        **dict.fromkeys(["list.csv", "candidates.csv"], "formula\nKScS2\nNa3VP2O8\n"),
        "LaAlO3.cif": p1_cif(cubic_perovskite("La Al O", 3.8)),
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    ase.io.write(tmp_path / "generated.extxyz", [cell.to_ase_atoms() for cell in cells])
    with zipfile.ZipFile(tmp_path / "generated.zip", "w") as archive:
        archive.write(tmp_path / "generated.extxyz", "generated.extxyz")


def check_reply(status, content, database):
    """Only what needs the references may be refused, and only without them."""
    if status == 422 and not database:
        assert json.loads(content)["code"] == "missing_references"
        return False
    assert status in (200, 202), content[:500]
    assert b'"error":{' not in content
    return True


def cancel_jobs(url):
    for job in httpx2.get(f"{url}/jobs", timeout=60).json()["jobs"]:
        httpx2.post(f"{url}/jobs/{job['id']}/cancel", timeout=60)


@pytest.mark.usefixtures("users_files")
@pytest.mark.parametrize(
    "page", [name for name, text in PAGES.items() if any(examples_in(text)) and name != TUTORIAL]
)
def test_a_pages_examples_run(page, installation, run, tmp_path, monkeypatch):
    database, url = installation
    if database:
        shutil.copy(database, tmp_path / ".hullcast.db")
    if "vasprun.xml" in PAGES[page].partition("```sh")[2]:
        (tmp_path / "dft/SiO2").mkdir(parents=True)
        (vasprun,) = shared("inputs/vasp").glob("*SiO2*")
        (tmp_path / "dft/SiO2/vasprun.xml").write_bytes(gzip.decompress(vasprun.read_bytes()))
    # The plain calls open this test's database, and later tests get their own back.
    monkeypatch.setattr(DEFAULT, "__dict__", {})
    names, job_id = {"hullcast": hullcast}, ""
    for language, text in examples_in(PAGES[page]):
        if language == "python":
            exec(text, names)
            continue
        program, *words = shlex.split(text.replace("localhost:8000", url), comments=True)
        if program == "curl":
            command = [require_program("curl"), "-s", "-o", "reply", "-w", "%{http_code}", *words]
            status = subprocess.run(command, capture_output=True, check=True).stdout
            check_reply(int(status), Path("reply").read_bytes(), database)
            cancel_jobs(url)
            continue
        try:
            result = run(*(job_id if word == "ID" else word for word in words))
        except hullcast.InputError as error:
            check_reply(422, json.dumps({"code": error.code, "of": text}), database)
            continue
        assert result.exit_code == 0, (text, result.output)
        job_id = next(iter(re.findall(r"\b[0-9a-f]{32}\b", result.stderr)), job_id)
        for flag in {"--out", "--plot", "--diagram"}.intersection(words):
            assert Path(words[words.index(flag) + 1]).exists(), text
    if "backend" in vars(DEFAULT):
        DEFAULT.backend.close()


def says(printed, quoted):
    """Whether a printed line has the quoted words in order. A last digit may differ by machine."""
    words = iter(printed.split())

    def is_alike(word, wanted):
        if all(re.fullmatch(r"-?\d+\.\d+", number) for number in (word, wanted)):
            return abs(float(word) - float(wanted)) < 1.5 * 0.1 ** len(wanted.partition(".")[2])
        return word == wanted

    return all(any(is_alike(word, wanted) for word in words) for wanted in quoted.split())


def test_the_tutorial_prints_what_it_quotes(fetched_database, run, tmp_path):
    shutil.copy(fetched_database, tmp_path / ".hullcast.db")
    printed, quotes = {}, 0
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", PAGES[TUTORIAL]):
        if language == "text":
            lines = iter([*printed.values()][-1].splitlines())
            for quoted in block.splitlines():
                assert any(says(line, quoted) for line in lines), (quoted, printed)
            quotes += 1
        elif block.startswith("ls "):
            listings = (sorted(p.name for p in Path(name).iterdir()) for name in block.split()[1:])
            printed[block] = "\n".join(map(" ".join, listings))
        elif not UNRUN.match(block):
            result = run(*shlex.split(block)[1:])
            assert result.exit_code == 0, (block, result.output)
            printed[block] = result.stdout + result.stderr
    assert quotes == 5
    pictures = re.findall(r"\(images/(.+)\)", PAGES[TUTORIAL])
    assert [Path(name).read_bytes()[:4] for name in pictures] == [MAGIC["png"]] * 2

    diagram, _, verdict, _, pattern, _, _ = printed.values()
    known = [line.split()[0] for line in diagram.splitlines() if " reference " in line]
    assert known == ["Ce3Ta2N6"]
    assert "A structure search would settle it" in verdict
    peaks = [[*map(float, peak)] for peak in re.findall(r"(?m)^([\d.]+) +([\d.]+) ", pattern)]
    strongest, _ = max(peaks, key=lambda peak: peak[1])
    assert sum(abs(angle - strongest) < 1 and height > 10 for angle, height in peaks) == 3
    assert Path("dft/CeTaN3/POTCAR.spec").read_text().split() == ["Ce", "Ta_pv", "N"]


def test_every_command_that_is_named_exists_with_its_flags():
    programs = {"hullcast": get_command(app)}
    if find_spec("tf2onnx"):
        from hullcast_training.cli.main import make_app

        programs["hullcast-train"] = get_command(make_app())
    named = re.findall(r"(?m)(?:^|`|=\S* )(hullcast(?:-train)? [a-z][^`#\n]*)", code_of_the_pages())
    assert len(named) > 60
    for program, *words in map(str.split, named):
        if command := programs.get(program):
            while hasattr(command, "commands") and words:
                command = command.commands[words.pop(0)]
            flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= flags, words


def code_of_the_pages():
    return "\n".join(re.findall(r"(?s)```sh.*?```|`hullcast[^`]*`", "\n".join(PAGES.values())))


def swagger_examples(schema):
    """Each route's method, and its path and arguments for every example and format."""
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            parameters = {p["name"]: p for p in operation.get("parameters", ())}
            formats = re.findall(r"'(json|csv|zip|png|svg)'", str(parameters.get("format")))
            content = operation.get("requestBody", {}).get("content", {})
            calls = [
                (path, {"json": example["value"]})
                for example in content.get("application/json", {}).get("examples", {}).values()
            ]
            for example in parameters.get("system", {}).get("examples", {}).values():
                calls.append((path.format(system=example["value"]), {}))
            if "multipart/form-data" in content:
                required = (p for p in parameters.values() if p["required"])
                query = {p["name"]: p["examples"]["An example"]["value"] for p in required}
                calls.append((path, {"files": {"files": ("salt.cif", ROCK_SALT)}, "query": query}))
            for place, arguments in calls:
                for output in dict.fromkeys(formats or [None]):
                    yield method, place, output, dict(arguments)


def test_every_swagger_example_is_answered_in_every_format(installation):
    database, url = installation
    answered = set()
    with httpx2.Client(base_url=url, timeout=600) as client:
        for method, path, output, arguments in swagger_examples(client.get("/openapi.json").json()):
            query = arguments.pop("query", {}) | ({"format": output} if output else {})
            reply = client.request(method, path, params=query, **arguments)
            if check_reply(reply.status_code, reply.content, database):
                assert reply.content.startswith(MAGIC.get(output, b"")), (path, output)
                answered.add((path, output))
            if reply.status_code == 202:
                cancel_jobs(url)
    assert {("/phase-diagram/Mn-Ni-O", "svg"), ("/screen", "zip")} <= answered
    assert (("/reaction", "png") in answered) == bool(database)
