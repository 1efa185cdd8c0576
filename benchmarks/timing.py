"""Times two ways to do the same work, in turns, so that both meet the same machine."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

ROUNDS = 3


class Comparison(NamedTuple):
    work: str
    against: str
    our_seconds: float
    their_seconds: float
    target: float | None


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*timers: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """Each timer does its work once, and says how long that took."""
    return [
        median(times) for times in zip(*([t() for t in timers] for _ in range(rounds)), strict=True)
    ]
