"""Mixed requests and a campaign, while Redis, PostgreSQL and the workers are killed and paused.

python benchmarks/soak.py DATA [--minutes 4]

It reports the answers that differ from an undisturbed run's, the longest stalls, and peak memory.
It needs redis-server and PostgreSQL, on Linux, and disturbs only the servers that it starts.
"""

import argparse
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count, cycle
from pathlib import Path
from threading import Event

import httpx2
from servers import HULLCAST, environment, free_port, megabytes, server
from tabulate import tabulate

from hullcast.operations.examples import ROCK_SALT_CIF
from hullcast_training.data import references_file

CAMPAIGN = {"elements": ["Li, Na", "3d metals", "O, S"], "in_references": False, "limit": 200}
OUTAGE_SECONDS, CALM_SECONDS = 12, 8
# In eV/atom. Which cells share a run changes the last digits of single precision.
TOLERANCE = 1e-3

CELLS = [ROCK_SALT_CIF.replace("Na1", f"{cation}1") for cation in ("Li", "K", "Rb", "Ag")]
REQUESTS = {
    "Formulas": [("/predict/ehull", {"formula": f"Li{n}Fe{1 + n % 5}O7"}) for n in range(1, 200)],
    "Other requests": [
        *(("/relax", {"cif": cell}) for cell in CELLS),
        ("/predict/structures", {"formula": "ZnAl2O4"}),
        ("/screen", {"system": "Ti-S", "structures": 2}),
        ("/reaction", {"reactants": ["Li3PS4", "LiCoO2"]}),
        ("/predict/ehull/batch", {"materials": [f"Mg{n}Si7" for n in range(1, 300)]}),
    ],
}


class Process:
    """A server or worker that can be paused, killed and started again, with its children."""

    def __init__(self, name: str, command: list[str], log: Path, **options: object) -> None:
        self.name, self._command, self._log, self._options = name, command, log, options
        self.peak_megabytes = 0.0
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

    def send(self, number: int) -> None:
        pid = self._process.pid
        self.peak_megabytes = max(self.peak_megabytes, megabytes(pid, "VmHWM"))
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
        for process in (pid, *map(int, children.split())):
            with suppress(ProcessLookupError):
                os.kill(process, number)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self._process.wait()


def start_postgres(folder: Path, port: int) -> Process:
    path = os.pathsep.join(
        [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    )
    initdb, postgres = (shutil.which(name, path=path) for name in ("initdb", "postgres"))
    options: dict[str, object] = {"cwd": folder}
    if os.geteuid() == 0:  # PostgreSQL won't run as root
        shutil.chown(folder, "postgres")
        options["user"] = "postgres"
    make = [initdb, "-D", "pg", "-U", "hullcast", "-A", "trust", "-E", "UTF8", "-N"]
    subprocess.run(make, check=True, capture_output=True, **options)
    command = [postgres, "-D", "pg", "-h", "127.0.0.1", "-p", str(port), "-k", str(folder)]
    return Process("PostgreSQL", command, folder / "postgres.log", **options)


def is_alike(first: object, second: object) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        # The cells' text has more digits than are meaningful.
        names = (first.keys() | second.keys()) - {"cif", "poscar"}
        return all(is_alike(first.get(name), second.get(name)) for name in names)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(is_alike, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, abs_tol=TOLERANCE)
    return first == second


def campaign_results(client: httpx2.Client) -> dict:
    """It waits out any 503, as a patient client would."""

    def answer(method: str, path: str, **options: object) -> dict:
        while (reply := client.request(method, path, **options)).status_code == 503:
            time.sleep(1)
        return reply.raise_for_status().json()

    place = f"/jobs/{answer('POST', '/jobs/screen', json=CAMPAIGN)['id']}"
    while not answer("GET", place)["ended_at"]:
        time.sleep(1)
    return answer("GET", f"{place}/results?limit=1000") | {"id": None}


def disturbances(victims: list[Process]) -> Iterator[str]:
    for is_killed in cycle((False, True)):
        for victim in victims:
            victim.kill() if is_killed else victim.send(signal.SIGSTOP)
            time.sleep(OUTAGE_SECONDS)
            victim.start() if is_killed else victim.send(signal.SIGCONT)
            time.sleep(CALM_SECONDS)
            yield f"{victim.name} {'killed' if is_killed else 'paused'}"


def soak(client: httpx2.Client, victims: list[Process], minutes: float) -> list[list[object]]:
    expected = {
        kind: [client.post(route, json=body).raise_for_status().json() for route, body in asked]
        for kind, asked in REQUESTS.items()
    }
    expected_campaign = campaign_results(client)
    made, differing, longest, done = Counter(), Counter(), defaultdict(float), Event()

    def repeat(kind: str) -> None:
        for turn in count():
            start = time.perf_counter()
            if kind == "Health checks":
                is_right = client.get("/health/ready").is_success
            elif kind == "Campaigns":
                is_right = is_alike(campaign_results(client), expected_campaign)
            else:
                route, body = REQUESTS[kind][row := turn % len(REQUESTS[kind])]
                is_right = is_alike(client.post(route, json=body).json(), expected[kind][row])
            longest[kind] = max(longest[kind], time.perf_counter() - start)
            made[kind] += 1
            differing[kind] += not is_right
            if done.wait(1 if kind == "Other requests" else 0.1):
                return

    kinds, deadline = ["Health checks", *REQUESTS, "Campaigns"], time.monotonic() + 60 * minutes
    with ThreadPoolExecutor(len(kinds)) as threads:
        loops = [threads.submit(repeat, kind) for kind in kinds]
        try:
            for event in disturbances(victims):
                print(event, file=sys.stderr)
                if time.monotonic() > deadline:
                    break
        finally:
            done.set()
        for loop in loops:
            loop.result()
    return [[kind, made[kind], differing[kind], f"{longest[kind]:.1f}"] for kind in kinds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=4)
    options = parser.parse_args()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis_port, postgres_port = free_port(), free_port()
        env = environment(
            folder,
            redis_url=f"redis://127.0.0.1:{redis_port}/0",
            broker_url=f"redis://127.0.0.1:{redis_port}/1",
            database_url=f"postgresql://hullcast@127.0.0.1:{postgres_port}/postgres",
        )
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""]
        victims = [Process("Redis", redis, folder / "redis.log")]
        stack.callback(lambda: [victim.kill() for victim in victims])
        victims.append(start_postgres(folder, postgres_port))
        command = [*HULLCAST, "references", "import", references_file(options.data)]
        subprocess.run(command, env=env, check=True, capture_output=True)
        for number in (1, 2):
            log = folder / f"worker{number}.log"
            victims.append(Process(f"Worker {number}", [*HULLCAST, "worker"], log, env=env))
        client, pid = stack.enter_context(server(folder, env))

        rows = soak(client, victims, options.minutes)
        print(
            tabulate(rows, ["", "Made", "Differing", "Longest, s"], "github", disable_numparse=True)
        )
        for worker in victims[2:]:
            worker.send(0)
        peak = max(worker.peak_megabytes for worker in victims[2:])
        print(f"Peak memory: the service {megabytes(pid, 'VmHWM'):.0f} MB, a worker {peak:.0f} MB")


if __name__ == "__main__":
    main()
