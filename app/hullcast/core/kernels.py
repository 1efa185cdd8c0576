"""Loops over flat arrays, compiled by Numba when they are first called.

Formulas need none of them, and so never pay for importing Numba. A kernel is compiled again for an
array of another type or layout, so callers pass fresh, contiguous ones.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

_T = TypeVar("_T")


def kernel(loops: Callable[..., _T]) -> Callable[..., _T]:
    """The compiled code lets other threads run, and is kept on disk where that works."""

    def compile_loops(*, on_disk: bool) -> Any:
        from numba import njit

        return njit(cache=on_disk, nogil=True, error_model="numpy")(loops)

    compiled, on_disk = cache(compile_loops), True

    @wraps(loops)
    def call(*arguments: object) -> _T:
        nonlocal on_disk
        if on_disk:
            try:
                return cast("_T", compiled(on_disk=True)(*arguments))
            except MemoryError:
                raise
            except Exception:
                # A kernel raises nothing else itself, so the cache is damaged, full or read-only.
                on_disk = False
                with suppress(Exception):
                    compile_loops(on_disk=True).recompile()  # empties it, for the next process
        return cast("_T", compiled(on_disk=False)(*arguments))

    return call
