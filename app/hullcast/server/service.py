"""What routes work with: the engine, and the lanes that its work runs in."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic

from fastapi import Request, Response
from pydantic import BaseModel

from hullcast.jobs.runner import JobRunner
from hullcast.server.lanes import Lane, SharedLane
from hullcast.services.answers import AnswerT, only
from hullcast.services.engine import Engine
from hullcast.services.entries import Entry, material_entries
from hullcast.services.predict import predict_formation_energies
from hullcast.services.requests import MaterialRequest, StabilityRequest
from hullcast.services.results import Failure
from hullcast.services.stability import predict_stabilities


class Singles(Generic[AnswerT]):
    """Requests for one material. A CIF can take a thousand times as long as a formula."""

    def __init__(
        self,
        engine: Engine,
        kind: type[MaterialRequest],
        predict: Callable[[Engine, Iterable[Entry]], list[AnswerT | Failure]],
    ) -> None:
        def work(requests: Sequence[MaterialRequest]) -> list[AnswerT | Failure]:
            return predict(engine, material_entries(requests, kind))

        self._formulas = SharedLane(work, run_size=256, places=1024)
        self._structures = SharedLane(work, run_size=16, places=128)

    async def answer(self, request: MaterialRequest) -> AnswerT:
        lane = self._formulas if request.cif is None else self._structures
        return only([await lane.run(request)])

    def close(self) -> None:
        self._formulas.close()
        self._structures.close()


class Service:
    def __init__(self, engine: Engine, job_runner: JobRunner) -> None:
        self.engine = engine
        self.job_runner = job_runner
        self.energies = Singles(engine, MaterialRequest, predict_formation_energies)
        self.stabilities = Singles(engine, StabilityRequest, predict_stabilities)
        self.batches = Lane(threads=2, places=64)
        self.screens = Lane(threads=2, places=16)
        self.records = Lane(threads=4, places=64)

    def close(self) -> None:
        self.job_runner.stop()
        for lane in (self.energies, self.stabilities, self.batches, self.screens, self.records):
            lane.close()
        self.engine.close()


def service_of(request: Request) -> Service:
    """A plain call, since a FastAPI dependency would be resolved again for every request."""
    service: Service = request.app.state.service
    return service


def json_reply(result: BaseModel, status: int = 200) -> Response:
    """Lets a lane write the JSON, which FastAPI would check again and write on the event loop."""
    return Response(result.model_dump_json(), status, media_type="application/json")
