"""Gzipped files and zips. The limits apply to what is unpacked, and are checked on the way."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import REQUEST_BYTES, ZIP_FILES

_CHUNK_BYTES = 1024**2


class Allowance:
    """The bytes that all the archives of one request may unpack to."""

    def __init__(self) -> None:
        self._unpacked = 0

    def read(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        chunks = []
        while chunk := stream.read(_CHUNK_BYTES):
            self._unpacked += len(chunk)
            subject, remedy = "Once unpacked, the input", "Send it in parts."
            check_limit(self._unpacked, REQUEST_BYTES, subject, "bytes or more", remedy)
            chunks.append(chunk)
        return b"".join(chunks)

    @property
    def is_spent(self) -> bool:
        return self._unpacked > REQUEST_BYTES


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def gunzipped(content: bytes, allowance: Allowance | None = None) -> bytes:
    """Content that isn't gzipped comes back as it is."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    with _unpacking(), gzip.open(io.BytesIO(content)) as stream:
        return (allowance or Allowance()).read(stream)


def open_zip(content: bytes) -> zipfile.ZipFile:
    # Each file has this mark once, and listing a million of them would take seconds.
    check_limit(content.count(b"PK\x01\x02"), ZIP_FILES, "The zip", "files", "Send it in parts.")
    with _unpacking():
        return zipfile.ZipFile(io.BytesIO(content))


def zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, allowance: Allowance) -> bytes:
    if member.flag_bits & 1:
        raise InputError("invalid_file", "The zip has a password. Send it without one.")
    # Python unpacks the other methods in one go, whatever size that gives.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("invalid_file", "The zip needs the usual compression, called Deflate.")
    with _unpacking(), archive.open(member) as stream:
        return allowance.read(stream)


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, NotImplementedError, zlib.error, zipfile.BadZipFile):
        raise InputError("invalid_file", "The archive is damaged, or was cut short.") from None
