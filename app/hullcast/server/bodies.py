"""Request bodies, read only as far and for as long as the limits allow."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import Request
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from hullcast.core.errors import InputError, UnavailableError, check_limit
from hullcast.core.limits import REQUEST_BYTES, REQUEST_MATERIALS, Limits
from hullcast.io.items import check_material_count
from hullcast.io.json_size import has_more_values

# A body gets this long for each piece, and in all this long plus the time that a slow line needs.
STALL_SECONDS = 15.0
_SLOWEST_BYTES_PER_SECOND = 20_000
# In all the requests of one process. A small body is let in regardless.
_HELD_BYTES, _SMALL_BODY_BYTES = 2 * REQUEST_BYTES + 1024**2, 256 * 1024
_JSON_VALUES_PER_MATERIAL = 12  # more than a request for one has
_TAIL_BYTES = 4096
# What Swagger UI and browsers send for a slot in which no file was chosen.
_EMPTY_SLOTS = ("", "string")


class BodyBudget:
    """The bytes of the bodies that are being read or answered."""

    held = 0


class LimitedRequest(Request):
    def __init__(self, request: Request, limits: Limits) -> None:
        super().__init__(request.scope, request.receive)
        self._limits = limits
        self.is_read = False
        self._budget: BodyBudget = request.app.state.body_budget
        self._size, self._tail = 0, b""

    def release(self) -> None:
        self._budget.held -= self._size

    async def stream(self) -> AsyncGenerator[bytes, None]:
        declared = self.headers.get("content-length", "")
        self._check_size(int(declared[:30]) if declared.isdecimal() else 0)
        loop, chunks = asyncio.get_running_loop(), super().stream()
        start = loop.time()
        while True:
            deadline = min(loop.time(), start + self._size / _SLOWEST_BYTES_PER_SECOND)
            try:
                async with asyncio.timeout_at(deadline + STALL_SECONDS):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                raise InputError("request_timeout", "The upload stalled. Send it again.") from None
            if chunk is None:
                self._check_whole()
                self.is_read = True
                return
            self._count(chunk)
            yield chunk

    async def json(self) -> Any:
        most = self._limits.materials
        if has_more_values(await self.body(), _JSON_VALUES_PER_MATERIAL * most):
            detail = f"The request holds far more than the limit of {most:,} materials."
            raise InputError("too_large", detail)
        return await super().json()

    async def form(self, **_: Any) -> Any:  # type: ignore[override]
        try:
            form = await super().form(max_files=REQUEST_MATERIALS)
        except HTTPException as error:
            if "Too many files" in error.detail:
                check_material_count(REQUEST_MATERIALS + 1)
            raise
        try:
            return _without_empty_slots(form)
        except InputError:
            await form.close()
            raise

    def _count(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._budget.held += len(chunk)
        self._tail = (self._tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        self._check_size(self._size)
        most_held = _HELD_BYTES + self._limits.bytes - REQUEST_BYTES
        if self._size > _SMALL_BODY_BYTES and self._budget.held > most_held:
            detail = "The service is busy with other large requests. Try again in 10 s."
            raise UnavailableError("overloaded", detail, retry_seconds=10)

    def _check_size(self, size: int) -> None:
        check_limit(size, self._limits.bytes, "The request", "bytes or more", "Send it in parts.")

    def _check_whole(self) -> None:
        """The parser drops, without a word, a last file whose end never came."""
        boundary = parse_options_header(self.headers.get("content-type"))[1].get(b"boundary")
        if boundary and b"--" + boundary + b"--" not in self._tail:
            raise InputError("invalid_request", "The upload was cut off. Send it again.")


def _without_empty_slots(form: FormData) -> FormData:
    def is_empty(value: UploadFile | str) -> bool:
        return (
            value in _EMPTY_SLOTS if isinstance(value, str) else not (value.filename or value.size)
        )

    kept = FormData([(name, value) for name, value in form.multi_items() if not is_empty(value)])
    files = kept.getlist("files")
    if not files or any(isinstance(file, str) for file in files):
        detail = "Choose one or more files. With curl, write -F files=@my.cif, with the @."
        raise InputError("invalid_request", detail)
    return kept
