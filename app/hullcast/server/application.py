"""The application factory."""

import logging
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from hullcast.jobs.runner import JobRunner
from hullcast.models.sessions import CUDA
from hullcast.server.bodies import BodyBudget
from hullcast.server.errors import add_error_handlers
from hullcast.server.keys import STATIC_FILES, require_key
from hullcast.server.origins import RefuseForeignPages
from hullcast.server.page import add_page
from hullcast.server.records import RecordRequests
from hullcast.server.routes import diagrams, downloads, jobs, operations, status
from hullcast.server.service import Service
from hullcast.storage.backend import Backend

if TYPE_CHECKING:
    from hullcast.jobs.broker import Broker

logger = logging.getLogger(__name__)

_DESCRIPTION = (
    "Formation energies, convex-hull stability, structures, screens and reactions. Energies are "
    "in eV/atom, on the Materials Project's GGA/GGA+U scale with MP2020 corrections. The "
    "models learnt from the data of the Materials Project (CC BY 4.0), and from Nequix (MIT)."
)


def create_app(
    backend: Backend,
    *,
    api_key: str | None = None,
    allowed_hosts: Collection[str] = (),
    broker: "Broker | None" = None,
) -> FastAPI:
    backend.is_service, backend.cores = True, 1
    service = Service(backend, JobRunner(backend, broker))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        provider = backend.models.composition.session.get_providers()[0]
        logger.info("Models run on the %s (%s).", "GPU" if provider == CUDA else "CPU", provider)
        backend.current_references.get()  # so that no request waits for the first load
        service.job_runner.start()
        yield
        service.close()

    app = FastAPIOffline(
        title="hullcast",
        description=_DESCRIPTION,
        version=version("hullcast"),
        lifespan=lifespan,
        redoc_url=None,
        static_url=STATIC_FILES,
        # With a validator, Swagger UI would send the service's address to swagger.io.
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    app.state.service, app.state.body_budget = service, BodyBudget()
    if api_key:
        require_key(app, api_key)
    else:
        app.add_middleware(RefuseForeignPages, allowed_hosts=allowed_hosts)
    app.add_middleware(RecordRequests)
    add_error_handlers(app)
    for routes in (operations, diagrams, downloads, jobs, status):
        app.include_router(routes.router)
    add_page(app)
    return app
