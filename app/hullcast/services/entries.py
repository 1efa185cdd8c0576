"""The items of a request, from JSON or from files, before the work of reading them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import REQUEST_BYTES, REQUEST_MATERIALS, STRUCTURE_FILE_BYTES
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.poscar import list_poscar, looks_like_poscar
from hullcast.io.structures.sites import ListedStructure
from hullcast.io.tables import Row, decode, read_table
from hullcast.services.requests import MaterialRequest, StabilityRequest, validated
from hullcast.services.results import Source

FileKind = Literal["cif", "poscar", "table"]

_KIND_OF_SUFFIX: dict[str, FileKind] = {
    ".cif": "cif",
    ".mcif": "cif",
    ".vasp": "poscar",
    ".poscar": "poscar",
    ".csv": "table",
    ".tsv": "table",
}
_CIF_CONTENT = re.compile(r"_atom_site[._]|_cell[._]length", re.I)


@dataclass(frozen=True)
class Entry:
    request: MaterialRequest | InputError
    structure: ListedStructure | None = None
    source: Source | None = None


def check_material_count(count: int) -> None:
    check_limit(count, REQUEST_MATERIALS, "The request", "materials or more", "Send it in parts.")


def material_entries(materials: Iterable[object], kind: type[MaterialRequest]) -> Iterator[Entry]:
    """An entry for each request, mapping of its fields, or bare formula."""
    for material in materials:
        try:
            request = validated(
                kind, {"formula": material} if isinstance(material, str) else material
            )
            yield Entry(request, _structure_in(request))
        except InputError as error:
            yield Entry(error)


def file_entries(
    name: str, content: bytes, kind: type[MaterialRequest], model: str | None = None
) -> Iterator[Entry]:
    """An entry for each structure or row in a file, or one for what is wrong with the file."""
    name = encodable(name)
    try:
        text = decode(content)
        file_kind = kind_by_name(name) or _kind_by_content(text)
        if file_kind == "table":
            row = None
            for row in read_table(text):
                yield Entry(
                    _row_request(row, kind, model), source=Source(file=name, row=row.number)
                )
            if row is None:
                raise InputError("invalid_file", "The table has a header but no rows.")
        else:
            _check_structure_size(len(content))
            for structure in list_cif(text) if file_kind == "cif" else list_poscar(text):
                yield Entry(kind(model=model), structure, Source(file=name, block=structure.block))
    except InputError as error:
        yield Entry(error, source=Source(file=name))


def path_entries(
    path: Path, kind: type[MaterialRequest], model: str | None = None
) -> Iterator[Entry]:
    try:
        size = path.stat().st_size
        check_limit(size, REQUEST_BYTES, "The file", "bytes", "Split it.")
        content = path.read_bytes()
    except OSError as error:
        failure = InputError("invalid_file", f"The file can't be opened: {error.strerror}.")
        yield Entry(failure, source=Source(file=encodable(str(path))))
    except InputError as error:
        yield Entry(error, source=Source(file=encodable(str(path))))
    else:
        yield from file_entries(str(path), content, kind, model)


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


def _check_structure_size(size: int) -> None:
    remedy = "Leave out reflection lists and other data that are not the structure."
    check_limit(size, STRUCTURE_FILE_BYTES, "The structure file", "bytes", remedy)


def _structure_in(request: MaterialRequest) -> ListedStructure | None:
    if (request.formula is None) == (request.cif is None):
        raise InputError("invalid_request", "A material needs either a formula or a cif, not both.")
    if request.cif is None:
        return None
    if given := [name for name in LEVELS_FINEST_FIRST if getattr(request, name) is not None]:
        raise InputError("invalid_request", f"A CIF has its own symmetry. Leave out {given[0]}.")
    _check_structure_size(len(request.cif))
    structure, *others = list_cif(request.cif)
    if others:
        detail = f"The CIF holds {len(others) + 1} structures. Send one, or upload it to /files."
        raise InputError("invalid_structure", detail)
    return structure


def _row_request(
    row: Row, kind: type[MaterialRequest], model: str | None
) -> MaterialRequest | InputError:
    try:
        fields: dict[str, object] = {"formula": row.formula(), "model": model}
        fields |= {name: row.optional(name) for name in LEVELS_FINEST_FIRST}
        if kind is StabilityRequest:
            fields["formation_energy_per_atom"] = row.energy()
        return validated(kind, fields)
    except InputError as error:
        return error
