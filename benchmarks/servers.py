"""Servers for the benchmarks, on loopback, with settings of their own."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

HULLCAST = [sys.executable, "-m", "hullcast"]
ENERGY = "/predict/formation-energy"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(folder: Path, **settings: str) -> dict[str, str]:
    """On the CPU, with its data in `folder` and none of the user's settings."""
    settings = {"device": "cpu", "data_dir": str(folder)} | settings
    others = {k: v for k, v in os.environ.items() if not k.startswith("HULLCAST_")}
    return others | {f"HULLCAST_{name.upper()}": value for name, value in settings.items()}


def import_references(folder: Path, file: Path) -> None:
    command = [*HULLCAST, "references", "import", file]
    subprocess.run(command, env=environment(folder), check=True, capture_output=True)


@contextmanager
def running(command: Sequence[str], log: Path, **options: Any) -> Iterator[subprocess.Popen]:
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, **options) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def server(
    folder: Path, env: dict[str, str] | None = None, **options: Any
) -> Iterator[tuple[httpx2.Client, int]]:
    """A client and the process id of `hullcast serve`, as soon as it listens."""
    port = free_port()
    command = [*HULLCAST, "serve", "--port", str(port)]
    with (
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as client,
        running(
            command, folder / "server.log", env=env or environment(folder), **options
        ) as process,
    ):
        while not _is_listening(port):
            if process.poll() is not None:
                sys.exit((folder / "server.log").read_text())
            time.sleep(0.01)
        yield client, process.pid


def megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def requests_per_second(url: str, folder: Path, bodies: Sequence[str] = ()) -> float:
    """Over 32 connections, from wrk. It posts each body once, or else gets the URL for 5 s."""
    command = ["wrk", "--threads", "1", "--connections", "32", "--timeout", "30s", url]
    if bodies:
        (folder / "bodies").write_text("\n".join(bodies))
        script = Path(__file__).with_name("post_each.lua")
        command += ["--duration", "600s", "--script", str(script), "--", str(folder / "bodies")]
    else:
        command += ["--duration", "5s"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    if re.search("Non-2xx|Socket errors", report):
        sys.exit(report)
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
