"""The models, the service's health, and its metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import Field

from hullcast.metrics import exposition
from hullcast.models.cards import Card
from hullcast.prediction.results import Result, Version
from hullcast.server.keys import may_know
from hullcast.server.service import service_of

router = APIRouter(tags=["status"])


class ModelCard(Card):
    model_version: str = Field(
        serialization_alias="version", description="As in a result's `model`"
    )
    installed: bool = Field(description="False for nequix-oam until its weights are fetched")


class Models(Result):
    models: list[ModelCard]


class Live(Result):
    status: Literal["live"]


class CacheState(Result):
    backend: Literal["memory", "redis"]
    state: Literal["up", "down"]


class ReferenceState(Result):
    state: Literal["loaded", "empty", "unreachable"]
    sets: list[Version] = Field(description="Empty without the key, where the service has one")
    phases: int
    computed_phases: int


class JobsState(Result):
    backend: Literal["service", "celery"]
    state: Literal["up", "down"] = Field(description="Of the database and any broker")


class Ready(Result):
    status: Literal["ready"]
    execution_provider: str = Field(description="The one that really runs the models")
    cache: CacheState
    references: ReferenceState
    jobs: JobsState


@router.get("/models", summary="List the models")
def models(request: Request) -> Models:
    """Each model's card: its inputs, its training data and its test figures."""
    backend = service_of(request).backend
    return Models(
        models=[
            ModelCard(**dict(m.card), model_version=m.card.version, installed=m.is_installed)
            for m in backend.models
        ]
    )


@router.get("/health/live", summary="Check that the service runs")
async def live() -> Live:
    """Answers for as long as the process does."""
    return Live(status="live")


@router.get("/health/ready", summary="Check the service's parts")
def ready(request: Request) -> Ready:
    """The service answers without its cache or its references, so it is ready without them too."""
    service = service_of(request)
    backend, runner = service.backend, service.job_runner
    references = backend.current_references.get()
    return Ready(
        status="ready",
        execution_provider=backend.models.running_provider,
        cache=CacheState(
            backend=backend.cache.backend, state="up" if backend.cache.is_up() else "down"
        ),
        references=ReferenceState(
            state="unreachable"
            if backend.current_references.fault
            else "loaded"
            if references.versions
            else "empty",
            sets=Version.of_sets(references.versions) if may_know(request.scope) else [],
            computed_phases=len(references.computed or ()),
            phases=sum(map(len, references.phases.values())),
        ),
        jobs=JobsState(backend=runner.backend, state="up" if runner.is_up else "down"),
    )


@router.get("/metrics", summary="Get the metrics", response_class=PlainTextResponse)
def metrics() -> Response:
    """For Prometheus, summed over the server's workers."""
    return Response(exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
