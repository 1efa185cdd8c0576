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
# While it is down, each caller gives it this long to show that it is back.
_RETURN_SECONDS = 0.25
_SILENT = "The database does not answer."


class CurrentReferences:
    """A thread asks the database, so that a caller can stop waiting for it."""

    def __init__(self, store: ReferenceStore) -> None:
        self._store = store
        self._attempt: Future[None] = Future()
        self._started = 0.0
        # Why the database can't be read, as of the last call to `get`.
        self.fault: DatabaseError | None = None

    def get(self) -> References:
        """What the database holds now or, while it can't be read, what it held last."""
        attempt, patience = self._attempt, _RETURN_SECONDS
        if self.fault is None:
            patience = _LOAD_SECONDS if self._store.loaded is None else _CHECK_SECONDS
        # An older attempt may hang on a dead connection long after the database is back.
        if self.fault is None or attempt.done() or time.monotonic() > self._started + patience:
            attempt = self._start_refresh()
        wait([attempt], patience)
        if not attempt.done() and self._store.is_loading:
            wait([attempt], _LOAD_SECONDS)
        if attempt.done():
            attempt.result()
        else:
            self._fail(self.fault or DatabaseError(_SILENT, _SILENT))
        if (loaded := self._store.loaded) is not None:
            return loaded
        return References({}, fault=fault.cause if (fault := self.fault) else _SILENT)

    def _start_refresh(self) -> Future[None]:
        """A pool's thread would delay an exit, and go missing in a fork."""
        attempt: Future[None] = Future()
        self._attempt, self._started = attempt, time.monotonic()
        Thread(target=self._refresh, args=[attempt], daemon=True).start()
        return attempt

    def _refresh(self, attempt: Future[None]) -> None:
        try:
            self._store.load()
            self.fault = None
        except DatabaseError as error:
            if attempt is self._attempt:
                self._fail(error)
        except Exception as error:
            attempt.set_exception(error)
            return
        attempt.set_result(None)

    def _fail(self, error: DatabaseError) -> None:
        if self.fault is None:
            logger.warning("%s", error)
        self.fault = error
