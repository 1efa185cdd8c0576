"""Real servers on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.environment import require_program

HULLCAST = [sys.executable, "-m", "hullcast"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, f"{command[0]} did not start"
            yield process
        finally:
            process.terminate()


@contextmanager
def file_server(folder):
    """Yields the URL of a folder."""
    port = free_port()
    command = [sys.executable, "-m", "http.server", str(port), "--bind", "127.0.0.1"]
    with running(command, port, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        yield f"http://127.0.0.1:{port}"


def environment(settings):
    return os.environ | {f"HULLCAST_{name.upper()}": value for name, value in settings.items()}


@contextmanager
def hullcast_server(log_path, *options, **settings):
    """Yields the URL and the process."""
    port = free_port()
    command = [*HULLCAST, "serve", "--port", str(port), *options]
    with (
        log_path.open("w") as log,
        running(command, port, env=environment(settings), stdout=log, stderr=log) as process,
    ):
        yield f"http://127.0.0.1:{port}", process


def redis_server(port, *options):
    command = [
        require_program("redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--save",
        "",
        *options,
    ]
    return running(command, port, stdout=subprocess.DEVNULL)


@contextmanager
def postgres_server():
    """Yields the URL of an empty database."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb, pg_ctl = (require_program(name, debian) for name in ("initdb", "pg_ctl"))
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"check": True, "stdout": subprocess.DEVNULL, "cwd": folder}
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # PostgreSQL won't run as root
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        subprocess.run(
            [initdb, "-D", "data", "-U", "hullcast", "-A", "trust", "-E", "UTF8", "-N"], **options
        )
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        subprocess.run(
            [pg_ctl, "-D", "data", "-o", settings, "-l", "log", "-w", "start"], **options
        )
        try:
            yield f"postgresql://hullcast@127.0.0.1:{port}/postgres"
        finally:
            subprocess.run([pg_ctl, "-D", "data", "-m", "immediate", "stop"], **options)
