"""The models, and the service's health."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from hullcast.api.dependencies import EngineDependency
from hullcast.inference.cards import Card
from hullcast.services.results import Result, Version

router = APIRouter(tags=["status"])


class ModelCard(Card):
    model_version: str = Field(
        serialization_alias="version", description="As in a result's `model`"
    )


class Models(Result):
    models: list[ModelCard]


class Live(Result):
    status: Literal["live"]


class CacheState(Result):
    backend: Literal["memory", "redis"]
    state: Literal["up", "down"]


class ReferenceState(Result):
    state: Literal["loaded", "empty", "unreachable"]
    sets: list[Version]
    phases: int


class Ready(Result):
    status: Literal["ready"]
    execution_provider: str = Field(description="The one that really runs the models")
    cache: CacheState
    references: ReferenceState


@router.get("/models")
def models(engine: EngineDependency) -> Models:
    """Each model's card: its inputs, its training data and its test figures."""
    return Models(
        models=[ModelCard(**dict(m.card), model_version=m.card.version) for m in engine.models]
    )


@router.get("/health/live")
async def live() -> Live:
    """Answers for as long as the process does."""
    return Live(status="live")


@router.get("/health/ready")
def ready(engine: EngineDependency) -> Ready:
    """The service answers without its cache or its references, so it is ready without them too."""
    references = engine.references.current()
    return Ready(
        status="ready",
        execution_provider=engine.models.provider,
        cache=CacheState(
            backend=engine.cache.backend, state="up" if engine.cache.is_up() else "down"
        ),
        references=ReferenceState(
            state="unreachable"
            if not engine.references.is_reachable
            else "loaded"
            if references.versions
            else "empty",
            sets=Version.of_sets(references.versions),
            phases=sum(map(len, references.phases.values())),
        ),
    )
