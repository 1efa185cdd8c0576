"""The file of Nequix-OAM's weights, which its makers publish and hullcast doesn't ship."""

import hashlib
import os
import secrets
from pathlib import Path

from hullcast.core.errors import InputError, SetupError
from hullcast.io.downloads import download

NAME = "nequix-oam-1.nqx"
URL = (
    "https://github.com/atomicarchitects/nequix/raw/"
    f"9c852a9c4cce69ae5e75bc5a2cf670be21ff8c28/models/{NAME}"
)
SHA256 = "6a43475eaeb32a7a049f36c1306d78aa1e7a17e8af37aeda7901c8fec0ca845c"
_BYTES = 2_869_928

REMEDY = "Run `hullcast models fetch`, or offline `hullcast models import FILE`."


def is_in(folder: Path) -> bool:
    return os.path.isfile(folder / NAME)  # noqa: PTH113 (Path raises for an unreadable folder)


def read_from(folder: Path | None) -> bytes:
    if folder is None or not is_in(folder):
        raise SetupError(f"The weights of nequix-oam are not installed. {REMEDY}")
    content = (folder / NAME).read_bytes()
    if not is_genuine(content):
        raise SetupError(f"{folder / NAME} is damaged. {REMEDY}")
    return content


def fetch_into(folder: Path, url: str = URL) -> Path:
    return _store(download(url, SHA256, import_command="hullcast models import"), folder)


def import_into(folder: Path, file: Path) -> Path:
    with file.open("rb") as stream:
        content = stream.read(_BYTES + 1)
    if not is_genuine(content):
        detail = f"{file} is not the published {NAME}: its checksum differs. Get it from {URL}"
        raise InputError("invalid_file", detail)
    return _store(content, folder)


def is_genuine(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def _store(content: bytes, folder: Path) -> Path:
    """All at once, since a running service may look at any moment."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{NAME}.{secrets.token_hex(4)}"
    try:
        partial.write_bytes(content)
        return partial.replace(folder / NAME)
    finally:
        partial.unlink(missing_ok=True)
