"""Lets long work notice that it is no longer wanted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class AbandonedError(Exception):
    """Nobody waits for this work any more."""


_IS_WANTED: ContextVar[Callable[[], bool]] = ContextVar("is_wanted", default=lambda: True)


def checkpoint() -> None:
    """Long loops call this at each turn."""
    if not _IS_WANTED.get()():
        raise AbandonedError


@contextmanager
def only_while(is_wanted: Callable[[], bool]) -> Iterator[None]:
    token = _IS_WANTED.set(is_wanted)
    try:
        yield
    finally:
        _IS_WANTED.reset(token)
