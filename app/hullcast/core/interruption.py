"""Lets long work notice that it is no longer wanted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class AbandonedError(Exception):
    """Nobody waits for this work any more."""


_IS_WANTED: ContextVar[Callable[[], bool]] = ContextVar("is_wanted", default=lambda: True)


def checkpoint() -> None:
    """Raises `AbandonedError` once the work is unwanted. Long loops call this at each turn."""
    if not _IS_WANTED.get()():
        raise AbandonedError


@contextmanager
def only_while(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Work within is abandoned when `is_wanted` turns false, or when the work around it is."""
    is_outer_wanted = _IS_WANTED.get()
    token = _IS_WANTED.set(lambda: is_wanted() and is_outer_wanted())
    try:
        yield
    finally:
        _IS_WANTED.reset(token)
