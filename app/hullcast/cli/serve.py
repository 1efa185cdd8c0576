"""`hullcast serve` and `hullcast worker`."""

import logging.config
import os
import tempfile
from contextlib import ExitStack
from typing import Annotated

import typer

from hullcast.logs import LOG_CONFIG
from hullcast.metrics import SHARED_FOLDER_VARIABLE
from hullcast.runtime import open_app, run_worker


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Server processes; one for each core.")] = 1,
) -> None:
    """Start the service, with its web page at / and Swagger UI at /docs."""
    import uvicorn

    from hullcast.server.connections import ImpatientProtocol

    # Bad settings and a missing GPU fail here, once and plainly, and not in every worker.
    app = open_app()
    with ExitStack() as stack:
        if workers > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hullcast-metrics-"))
            os.environ[SHARED_FOLDER_VARIABLE] = folder
        uvicorn.run(
            "hullcast.runtime:open_app" if workers > 1 else app,
            factory=workers > 1,
            http=ImpatientProtocol,
            host=host,
            port=port,
            workers=workers,
            # By default, a worker whose imports take 5 s on a busy machine is killed as hung.
            timeout_worker_healthcheck=120,
            # A client that never reads its reply would otherwise hold off the exit for ever.
            timeout_graceful_shutdown=150,
            log_config=LOG_CONFIG,
            # Its lines would hold paths, which can name a chemical system.
            access_log=False,
        )


def worker() -> None:
    """Run jobs from the broker in HULLCAST_BROKER_URL. Start one for each core."""
    logging.config.dictConfig(LOG_CONFIG)
    run_worker()
