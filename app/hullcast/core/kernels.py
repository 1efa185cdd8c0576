"""Loops over flat arrays, compiled by Numba when they are first called.

Formulas need none of them, and so never pay for importing Numba. A kernel is compiled again for an
array of another type or layout, so callers pass fresh, contiguous ones.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

_T = TypeVar("_T")


def kernel(loops: Callable[..., _T]) -> Callable[..., _T]:
    """The compiled code is kept on disk, and lets other threads run."""

    @cache
    def compiled() -> Any:
        from numba import njit

        options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
        try:
            return njit(cache=True, **options)(loops)
        except RuntimeError:  # neither the install nor the user's cache folder can be written
            return njit(**options)(loops)

    @wraps(loops)
    def call(*arguments: object) -> _T:
        result: _T = compiled()(*arguments)
        return result

    return call
