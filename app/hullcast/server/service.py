"""What routes work with: the backend, and the lanes that its work runs in."""

from collections.abc import Sequence
from typing import Any, Generic

from fastapi import Request

from hullcast.io.items import request_items, within_limits
from hullcast.io.requests import MaterialRequest
from hullcast.jobs.runner import JobRunner
from hullcast.models.sessions import CUDA
from hullcast.operations.catalogue import OPERATIONS
from hullcast.prediction.results import Failure, PredictionT, raise_if_failed
from hullcast.prediction.tasks import Task
from hullcast.server.lanes import Lane, SharedLane
from hullcast.storage.backend import Backend

# A longer CIF may list hundreds of atoms, whose relaxation would hold up all small cells.
_SMALL_CIF_CHARACTERS = 8_000


class SingleRequests(Generic[PredictionT]):
    """Requests for one material. A CIF can take a thousand times as long as a formula."""

    def __init__(self, backend: Backend, task: type[Task[PredictionT]]) -> None:
        def work(requests: Sequence[MaterialRequest]) -> list[PredictionT | Failure]:
            return backend.predict(task, within_limits(request_items(requests, task.request_type)))

        self._formulas = SharedLane(work, run_size=256, places=1024)
        # A GPU pays only for long runs.
        cells = 256 if backend.models.provider == CUDA else 32
        self._small_cells = SharedLane(work, run_size=cells, places=4 * cells)
        # For large cells, soft modes and searches.
        self._slow = SharedLane(work, run_size=1, places=128)

    async def answer(self, request: MaterialRequest) -> PredictionT:
        if request.cif is None:
            lane = self._slow if request.is_searched else self._formulas
        else:
            is_small = len(request.cif) <= _SMALL_CIF_CHARACTERS and not request.follow_soft_modes
            lane = self._small_cells if is_small else self._slow
        return raise_if_failed(await lane.run(request))

    def close(self) -> None:
        for lane in (self._formulas, self._small_cells, self._slow):
            lane.close()


class Service:
    def __init__(self, backend: Backend, job_runner: JobRunner) -> None:
        self.backend = backend
        self.job_runner = job_runner
        self.singles: dict[object, SingleRequests[Any]] = {
            operation.lane: SingleRequests(backend, operation.lane)
            for operation in OPERATIONS
            if not isinstance(operation.lane, str)
        }
        self.lanes: dict[object, Lane] = {
            "batches": Lane(threads=2, places=64),
            "structure_batches": Lane(threads=2, places=64),
            "screens": Lane(threads=2, places=16),
            "searches": Lane(threads=2, places=32),
            "diagrams": Lane(threads=2, places=32),
            "records": Lane(threads=4, places=64),
        }

    def close(self) -> None:
        self.job_runner.stop()
        for singles in self.singles.values():
            singles.close()
        for lane in self.lanes.values():
            lane.close()
        self.backend.close()


def service_of(request: Request) -> Service:
    """A plain call, since a FastAPI dependency would be resolved again for every request."""
    service: Service = request.app.state.service
    return service
