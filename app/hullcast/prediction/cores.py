"""Spreads a long batch over the processor's cores.

Threads will do, since the networks, the kernels and the symmetry search all let others run.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from numbers import Integral
from typing import TypeVar

from hullcast.core.errors import InputError
from hullcast.core.interruption import only_while
from hullcast.io.items import Item, in_chunks

PartT = TypeVar("PartT")
ResultT = TypeVar("ResultT")


def on_cores(
    work: Callable[[PartT], ResultT], parts: Iterable[PartT], cores: int | None
) -> Iterator[ResultT]:
    """Each part's result, in order. With no number of `cores`, it takes all that it may.

    The parts are the caller's, so the results don't depend on how many cores share them.
    """
    if cores is not None and not (isinstance(cores, Integral) and cores >= 1):
        raise InputError("invalid_request", "`cores` must be a whole number, 1 or more.")
    parts = iter(parts)
    first = list(islice(parts, 2))
    cores = 1 if len(first) < 2 else int(cores or _usable_cores())
    if cores == 1:
        yield from map(work, chain(first, parts))
        return
    pending: deque[Future[ResultT]] = deque()
    is_wanted = True
    with only_while(lambda: is_wanted):
        context = copy_context()
    with ThreadPoolExecutor(cores) as threads:
        try:
            for part in chain(first, parts):
                pending.append(threads.submit(context.copy().run, work, part))
                if len(pending) > 2 * cores:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            is_wanted = False


def in_parts(
    work: Callable[[list[Item]], Iterable[ResultT]],
    items: Iterable[Item],
    size: int,
    cores: int | None,
) -> Iterator[ResultT]:
    """Each item's result, from parts of about `size` atoms."""
    return chain.from_iterable(on_cores(work, in_chunks(items, size), cores))


def _usable_cores() -> int:
    """Within any quota of a container, or allocation of a cluster."""
    from joblib import cpu_count  # slow to import

    return int(cpu_count())
