"""Tells what a file is, by its name or its start, and finds those of a folder."""

import re
from pathlib import Path, PurePath
from typing import Literal

from hullcast.core.errors import InputError
from hullcast.core.limits import STRUCTURE_FILE_BYTES
from hullcast.io.structures.poscar import looks_like_poscar

FileKind = Literal["cif", "poscar", "xyz", "json", "vasprun", "table", "zip"]

_KIND_OF_SUFFIX: dict[str, FileKind] = {
    ".cif": "cif",
    ".mcif": "cif",
    ".vasp": "poscar",
    ".poscar": "poscar",
    ".xyz": "xyz",
    ".extxyz": "xyz",
    ".json": "json",
    ".csv": "table",
    ".tsv": "table",
    ".xlsx": "zip",
    ".xlsm": "zip",
    ".zip": "zip",
}
_CIF_CONTENT = re.compile(r"_atom_site[._]|_cell[._]length", re.I)
# CIFs in quotes, under a header.
_TABLE_OF_CIFS = re.compile(r'(?i)\s*[^\n#_]{0,2000}\bcif\b[^\n]*\n[^\n]*"(?:data_|#)')
_GLANCE_BYTES = 65_536


def kind_by_name(name: str) -> FileKind | None:
    path = PurePath(name.lower().removesuffix(".gz"))
    if path.suffix in _KIND_OF_SUFFIX:
        return _KIND_OF_SUFFIX[path.suffix]
    if path.name.startswith(("poscar", "contcar")):
        return "poscar"
    return "vasprun" if "vasprun" in path.name and ".xml" in path.suffixes else None


def structure_kind(text: str) -> FileKind | None:
    """By its content."""
    start = text[:_GLANCE_BYTES].lstrip()
    if re.match(r'\{\s*"|\[\s*\{', start):
        return "json"
    if start.startswith(("<?xml", "<modeling")):
        return "vasprun"
    if re.match(r"(?i)[0-9]+[ \t]*\r?\n.*\blattice\s*=", start):
        return "xyz"
    if _CIF_CONTENT.search(text, 0, STRUCTURE_FILE_BYTES) and not _TABLE_OF_CIFS.match(start):
        return "cif"
    return "poscar" if looks_like_poscar(text) else None


def is_worth_opening(path: PurePath) -> bool:
    """Of the files in a folder or a zip. `holds_crystals` has the last word."""
    is_hidden = any(part.startswith((".", "__MACOSX")) and part != ".." for part in path.parts)
    return kind_by_name(path.name) not in (None, "zip") and not is_hidden


def holds_crystals(name: str, start: bytes) -> bool:
    """JSON and XYZ files often hold other things, and those are passed over."""
    is_in_doubt = kind_by_name(name) in ("json", "xyz") and not name.lower().endswith(".gz")
    return not is_in_doubt or b"lattice" in start[:_GLANCE_BYTES].lower()


def files_in(folder: Path) -> list[Path]:
    """The files that hullcast reads, at any depth, less hidden ones."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if is_worth_opening(file.relative_to(folder))
        and file.is_file()
        and holds_crystals(file.name, _start_of(file))
    ]
    if not files:
        raise InputError("invalid_file", f"The folder {folder} has no structure files or tables.")
    return files


def _start_of(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(_GLANCE_BYTES)
    except OSError:
        return b""
