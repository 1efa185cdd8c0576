"""Compressed files and archives. The limits are checked as they are unpacked."""

import bz2
import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import REQUEST, Limits

_CHUNK_BYTES = 1024**2


class Allowance:
    """The bytes that all the archives of one request may unpack to."""

    def __init__(self, limits: Limits = REQUEST) -> None:
        self.limits = limits
        self._unpacked = 0

    def read(self, stream: IO[bytes] | io.BufferedIOBase) -> bytes:
        chunks = []
        while chunk := stream.read(_CHUNK_BYTES):
            self._unpacked += len(chunk)
            subject, remedy = "Once unpacked, the input", "Send it in parts."
            check_limit(self._unpacked, self.limits.bytes, subject, "bytes or more", remedy)
            chunks.append(chunk)
        return b"".join(chunks)

    @property
    def is_spent(self) -> bool:
        return self._unpacked > self.limits.bytes


class Member(NamedTuple):
    """A file in a folder or an archive."""

    name: str
    size: int
    read: Callable[[], bytes]


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_archive(content: bytes) -> bool:
    return is_zip(content) or content[257:262] == b"ustar"


def decompressed(content: bytes, allowance: Allowance | None = None) -> bytes:
    """Content that neither gzip nor bzip2 wrote comes back as it is."""
    is_gzip = content.startswith(b"\x1f\x8b")
    if not (is_gzip or (content.startswith(b"BZh") and content[4:10] == b"1AY&SY")):
        return content
    with _unpacking(), (gzip if is_gzip else bz2).open(io.BytesIO(content)) as stream:
        return (allowance or Allowance()).read(stream)


def members_of(content: bytes, allowance: Allowance) -> Iterator[Member]:
    """A link in a tar is never followed, and reads as an error."""
    if is_zip(content):
        archive = open_zip(content, allowance)
        for entry in archive.infolist():
            if not entry.is_dir():
                read = partial(zip_member, archive, entry, allowance)
                yield Member(entry.filename, entry.file_size, read)
        return
    check_limit(
        content.count(b"ustar"), allowance.limits.files, "The tar", "files", "Send it in parts."
    )
    with _unpacking(), tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
        files = [file for file in tar if not file.isdir()]
    for file in files:
        yield Member(file.name, file.size, partial(_tar_member, content, file))


def _tar_member(content: bytes, file: tarfile.TarInfo) -> bytes:
    if not file.isfile() or file.issparse():
        raise InputError("invalid_file", "In the archive it is a link, or no plain file.")
    return content[file.offset_data : file.offset_data + file.size]


def open_zip(content: bytes, allowance: Allowance) -> zipfile.ZipFile:
    # Each file has this mark once, and listing a million of them would take seconds.
    check_limit(
        content.count(b"PK\x01\x02"),
        allowance.limits.files,
        "The zip",
        "files",
        "Send it in parts.",
    )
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
    except (
        OSError,
        EOFError,
        ValueError,
        NotImplementedError,
        zlib.error,
        zipfile.BadZipFile,
        tarfile.TarError,
    ):
        raise InputError("invalid_file", "The archive is damaged, or was cut short.") from None
