"""Connections to PostgreSQL that give up on a server that has fallen silent.

A suspended server's kernel still acknowledges every packet, so no timeout of TCP or libpq fires.
"""

import time
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen

SILENCE_SECONDS = 10.0


class ImpatientConnection(psycopg.Connection[Any]):
    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, exchange: PQGen[RV]) -> PQGen[RV]:
        heard = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                # psycopg also comes back here, with nothing ready, ten times a second.
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > SILENCE_SECONDS:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer within {SILENCE_SECONDS:g} s")
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: RV = end.value
            return result
