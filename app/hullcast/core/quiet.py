"""Keeps the libraries' warnings, which quote users' files, out of the logs."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Warning filters belong to the whole process, so threads take turns.
_TURN = threading.Lock()


@contextmanager
def quietly() -> Iterator[None]:
    with _TURN, warnings.catch_warnings(action="ignore"):
        yield
