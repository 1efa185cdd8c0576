"""Keeps the libraries' warnings, which quote users' files, out of the logs.

`warnings.catch_warnings` would change the filters of every thread. So there is one lasting filter
instead, which matches only what is raised inside `quietly`, and no thread waits for another.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_IS_QUIET = ContextVar("is_quiet", default=False)


class _MatchesWhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _IS_QUIET.get()


class _QuietWarning(Warning, metaclass=_MatchesWhileQuiet):
    """Any warning counts as one of these while its thread is quiet."""


@contextmanager
def quietly() -> Iterator[None]:
    # The first filter that matches counts, and libraries put theirs in front.
    if not warnings.filters or warnings.filters[0][2] is not _QuietWarning:
        warnings.simplefilter("ignore", _QuietWarning)
    token = _IS_QUIET.set(True)
    try:
        yield
    finally:
        _IS_QUIET.reset(token)
