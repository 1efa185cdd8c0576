"""The references that predictions use, whatever state the database is in."""

import logging
import time
from concurrent.futures import Future, wait
from threading import Thread

from hullcast.storage.database import DatabaseError
from hullcast.storage.references import ReferenceStore
from hullcast.thermo.references import References

logger = logging.getLogger(__name__)

# How long a prediction waits to hear whether the references have changed, and then to load them.
_CHECK_SECONDS, _LOAD_SECONDS = 1.0, 10.0
_RETRY_SECONDS = 2.0
_SILENT = "The database does not answer."


class CurrentReferences:
    """A thread asks the database, so that a caller can stop waiting for it."""

    def __init__(self, store: ReferenceStore) -> None:
        self._store = store
        self._attempt: Future[None] = Future()
        self._retry_at = 0.0
        # Why the database can't be read, as of the last call to `get`.
        self.fault: DatabaseError | None = None

    def get(self) -> References:
        """What the database holds now or, while it can't be read, what it held last."""
        if self.fault is None:
            self._attempt = attempt = self._start_refresh()
            wait([attempt], _LOAD_SECONDS if self._store.loaded is None else _CHECK_SECONDS)
            if not attempt.done() and self._store.is_loading:
                wait([attempt], _LOAD_SECONDS)
            if attempt.done():
                attempt.result()
            else:
                self._fail(DatabaseError(_SILENT, _SILENT))
        elif self._attempt.done() and time.monotonic() > self._retry_at:
            self._attempt = self._start_refresh()
        if (loaded := self._store.loaded) is not None:
            return loaded
        return References({}, fault=fault.cause if (fault := self.fault) else _SILENT)

    def _start_refresh(self) -> Future[None]:
        """A pool's thread would delay an exit, and go missing in a fork."""
        attempt: Future[None] = Future()
        Thread(target=self._refresh, args=[attempt], daemon=True).start()
        return attempt

    def _refresh(self, attempt: Future[None]) -> None:
        try:
            self._store.load()
            self.fault = None
        except DatabaseError as error:
            self._fail(error)
        except Exception as error:
            attempt.set_exception(error)
            return
        attempt.set_result(None)

    def _fail(self, error: DatabaseError) -> None:
        if self.fault is None:
            logger.warning("%s", error)
        self.fault, self._retry_at = error, time.monotonic() + _RETRY_SECONDS
