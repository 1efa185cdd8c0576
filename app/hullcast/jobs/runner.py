"""The service's thread that moves jobs along: by running them, or by feeding a broker."""

import logging
from threading import Event, Thread
from typing import TYPE_CHECKING, Literal

from hullcast.core.errors import SetupError
from hullcast.jobs.tasks import run_task
from hullcast.logs import log_fault
from hullcast.storage.backend import Backend

if TYPE_CHECKING:
    from hullcast.jobs.broker import Broker

logger = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_RETRY_SECONDS = 5.0


class JobRunner:
    def __init__(self, backend: Backend, broker: "Broker | None" = None) -> None:
        self.backend: Literal["service", "celery"] = "celery" if broker else "service"
        self.is_up = True
        self._backend = backend
        self._broker = broker
        self._woken = Event()
        self._stopping = Event()
        self._thread = Thread(target=self._run, name="jobs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Gives back the system in hand, so that it resumes at once."""
        self._stopping.set()
        self._woken.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                is_busy = self._step()
                self.is_up = True
            except Exception as error:
                if not isinstance(error, SetupError):
                    log_fault(logger, error)
                elif self.is_up:
                    logger.warning("%s", error)
                self.is_up = False
                self._stopping.wait(_RETRY_SECONDS)
            else:
                if not is_busy and not self._stopping.is_set():
                    self._woken.wait(_POLL_SECONDS)

    def _step(self) -> bool:
        if self._broker:
            self._broker.feed(self._backend)
            return False
        tasks = self._backend.jobs.unclaimed(1)
        for task in tasks:
            run_task(self._backend, task, self._stopping)
        return bool(tasks)
