"""Keeps work off the event loop, in lanes, so that slow kinds can't hold up quick ones."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from hullcast.core.errors import UnavailableError
from hullcast.core.interruption import only_while

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

LONGEST_WAIT_SECONDS = 30.0


class Lane:
    """A few threads, with a bounded number of places to work or wait in."""

    def __init__(self, *, threads: int, places: int) -> None:
        self._threads = ThreadPoolExecutor(threads)
        self._free_places = places

    async def run(self, work: Callable[[], ResultT]) -> ResultT:
        """If the caller is cancelled, the work stops at its next checkpoint."""
        if not self._free_places:
            raise _overloaded(retry_seconds=5)
        self._free_places -= 1
        is_wanted = True
        with only_while(lambda: is_wanted):
            task = self._threads.submit(contextvars.copy_context().run, work)
        outcome = asyncio.wrap_future(task)
        try:
            await asyncio.wait([outcome], timeout=LONGEST_WAIT_SECONDS)
            if task.cancel():  # only if it has not begun
                raise _overloaded(retry_seconds=5)
            return await outcome
        finally:
            is_wanted = False
            outcome.cancel()
            self._free_places += 1

    def close(self) -> None:
        self._threads.shutdown()


class SharedLane(Generic[ItemT, ResultT]):
    """Items that arrive during one run share the next. A lone item starts at once."""

    def __init__(
        self, work: Callable[[Sequence[ItemT]], Sequence[ResultT]], *, run_size: int, places: int
    ) -> None:
        self._work = work
        self._run_size = run_size
        self._places = places
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[ItemT, asyncio.Future[ResultT]]] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def run(self, item: ItemT) -> ResultT:
        if len(self._waiting) >= self._places:
            raise _overloaded(retry_seconds=1)
        outcome = asyncio.get_running_loop().create_future()
        self._waiting.append((item, outcome))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        result: ResultT = await outcome
        return result

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        count = self._run_size
        while self._waiting:
            # A run takes half of the callers, counting the last run's. The model then works on one
            # half while the event loop replies to the other. If a run took every caller, the
            # model and the event loop would each stand idle while the other worked.
            half = (len(self._waiting) + count + 1) // 2
            count = min(len(self._waiting), half, self._run_size)
            await self._answer([self._waiting.popleft() for _ in range(count)])

    async def _answer(self, run: Sequence[tuple[ItemT, asyncio.Future[ResultT]]]) -> None:
        # A caller that was cancelled has cancelled its future.
        if not (run := [waiting for waiting in run if not waiting[1].done()]):
            return

        def work() -> Sequence[ResultT]:
            with only_while(lambda: not all(outcome.done() for _, outcome in run)):
                return self._work([item for item, _ in run])

        try:
            results = await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except Exception as error:
            if len(run) > 1:
                # One item's fault must not become its neighbours'.
                for alone in run:
                    await self._answer([alone])
            elif not run[0][1].done():
                run[0][1].set_exception(error)
            return
        for (_, outcome), result in zip(run, results, strict=True):
            if not outcome.done():
                outcome.set_result(result)


def _overloaded(*, retry_seconds: int) -> UnavailableError:
    detail = f"The service is busy with other requests. Try again in {retry_seconds} s."
    return UnavailableError("overloaded", detail, retry_seconds)
