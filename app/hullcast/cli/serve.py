"""`hullcast serve`."""

from contextlib import closing
from typing import Annotated

import typer

from hullcast.runtime import open_engine


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Server processes.")] = 1,
) -> None:
    """Start the service. Swagger UI is at /docs."""
    import uvicorn

    # Bad settings and a missing GPU fail here, once and plainly, and not in every worker.
    with closing(open_engine()) as engine:
        _ = engine.models.provider
    logging = uvicorn.config.LOGGING_CONFIG
    ours = {"hullcast": {"handlers": ["default"], "level": "INFO", "propagate": False}}
    uvicorn.run(
        "hullcast.runtime:open_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        # By default, a worker whose imports take 5 s on a busy machine is killed as hung.
        timeout_worker_healthcheck=120,
        log_config=logging | {"loggers": logging["loggers"] | ours},
    )
