"""The items in CIF, POSCAR and CSV files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Literal

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import REQUEST_BYTES, STRUCTURE_FILE_BYTES
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.io.items import Item, Source, check_structure_size, request_item
from hullcast.io.requests import MaterialRequest, StabilityRequest
from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.poscar import list_poscar, looks_like_poscar
from hullcast.io.tables import Row, decode, read_table

FileKind = Literal["cif", "poscar", "table"]
# Fields of a request that hold for every material in a file, such as `model`.
Options = Mapping[str, object]

_KIND_OF_SUFFIX: dict[str, FileKind] = {
    ".cif": "cif",
    ".mcif": "cif",
    ".vasp": "poscar",
    ".poscar": "poscar",
    ".csv": "table",
    ".tsv": "table",
}
_CIF_CONTENT = re.compile(r"_atom_site[._]|_cell[._]length", re.I)


def file_items(
    name: str, content: bytes, kind: type[MaterialRequest], options: Options
) -> Iterator[Item]:
    """An item for each structure or row in a file, or one for what is wrong with the file."""
    name = encodable(name)
    try:
        text = decode(content)
        file_kind = kind_by_name(name) or _kind_by_content(text)
        if file_kind == "table":
            row = None
            for row in read_table(text):
                item = row_item(row, kind, options)
                yield replace(item, source=Source(file=name, row=row.number), columns=row.whole)
            if row is None:
                raise InputError("invalid_file", "The table has a header but no rows.")
        else:
            check_structure_size(len(content))
            for structure in list_cif(text) if file_kind == "cif" else list_poscar(text):
                item = request_item(dict(options), kind, structure)
                yield replace(item, source=Source(file=name, block=structure.block))
    except InputError as error:
        yield Item(error, source=Source(file=name))


def path_items(path: Path, kind: type[MaterialRequest], options: Options) -> Iterator[Item]:
    try:
        check_limit(path.stat().st_size, REQUEST_BYTES, "The file", "bytes", "Split it.")
        content = path.read_bytes()
    except OSError as error:
        failure = InputError("invalid_file", f"The file can't be opened: {error.strerror}.")
        yield Item(failure, source=Source(file=encodable(str(path))))
    except InputError as error:
        yield Item(error, source=Source(file=encodable(str(path))))
    else:
        yield from file_items(str(path), content, kind, options)


def files_in(folder: Path) -> list[Path]:
    """The files that hullcast reads, at any depth, less hidden ones."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if kind_by_name(file.name)
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError("invalid_file", f"The folder {folder} has no CIF, POSCAR or CSV files.")
    return files


def row_item(row: Row, kind: type[MaterialRequest], options: Options) -> Item:
    try:
        fields: dict[str, object] = {"formula": row.formula()}
        fields |= {name: row.optional(name) for name in LEVELS_FINEST_FIRST}
        return request_item(fields | energy_field(row, kind) | dict(options), kind)
    except InputError as error:
        return Item(error)


def energy_field(row: Row, kind: type[MaterialRequest]) -> dict[str, object]:
    """A row's energy replaces the prediction only where the question is stability."""
    return {"formation_energy_per_atom": row.energy()} if issubclass(kind, StabilityRequest) else {}


def kind_by_name(name: str) -> FileKind | None:
    path = PurePath(name.lower())
    if path.suffix not in _KIND_OF_SUFFIX and path.name.startswith(("poscar", "contcar")):
        return "poscar"
    return _KIND_OF_SUFFIX.get(path.suffix)


def encodable(name: str) -> str:
    """Undecodable bytes in a file's name could not be written out again."""
    return name.encode(errors="replace").decode()


def _kind_by_content(text: str) -> FileKind:
    if _CIF_CONTENT.search(text, 0, STRUCTURE_FILE_BYTES):
        return "cif"
    return "poscar" if looks_like_poscar(text) else "table"
