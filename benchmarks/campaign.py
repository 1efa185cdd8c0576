"""Compositions a second in a campaign: inside the service, and on one and two workers.

python benchmarks/campaign.py DATA

Needs redis-server.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
from servers import HULLCAST, environment, free_port, import_references, running, server
from tabulate import tabulate

from hullcast_training.data import references_file

CAMPAIGN = {"elements": ["Li", "3d metals", ["P", "Si", "S"], "O"], "in_references": False}
WARMING = {"elements": ["Na", "transition metals", "O"], "max_subscript": 8, "structures": 1}


def run(client: httpx2.Client, campaign: dict) -> tuple[int, float, str]:
    start = time.perf_counter()
    place = client.post("/jobs/screen", json=campaign).headers["location"]
    while not (job := client.get(place).json())["ended_at"]:
        time.sleep(0.2)
    seconds = time.perf_counter() - start
    assert job["status"] == "finished", job
    return job["compositions"]["done"], seconds, client.get(f"{place}/results?format=csv").text


def main(data: Path, folder: Path) -> None:
    import_references(folder, references_file(data))
    rows, results = [], set()
    for workers, name in enumerate(("Inside the service", "One worker", "Two workers")):
        port = free_port()
        env = environment(folder, broker_url=f"redis://127.0.0.1:{port}" if workers else "")
        with ExitStack() as stack:
            redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
            stack.enter_context(running(redis, folder / "redis.log"))
            for number in range(workers):
                stack.enter_context(
                    running([*HULLCAST, "worker"], folder / f"{number}.log", env=env)
                )
            client, _ = stack.enter_context(server(folder, env))
            run(client, WARMING)
            compositions, seconds, table = run(client, CAMPAIGN)
        results.add(table)
        rows.append([name, f"{seconds:.1f}", f"{compositions / seconds:,.0f}"])
    assert len(results) == 1, "the results differ"
    headings = [f"{compositions:,} compositions", "Seconds", "Compositions a second"]
    print(tabulate(rows, headings, "github", disable_numparse=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
