"""Tells a structure file's format by its content, and lists its structures."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import STRUCTURE_FILE_BYTES
from hullcast.io.structures import aims, ase_formats, castep, espresso, lammps, shelx
from hullcast.io.structures.cell import refusal, refusing_failures
from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.deferred import reading
from hullcast.io.structures.json_formats import list_dictionary, list_json
from hullcast.io.structures.objects import StructureObject
from hullcast.io.structures.poscar import list_poscar, looks_like_poscar
from hullcast.io.structures.sites import ListedStructure

if TYPE_CHECKING:
    from ase import Atoms

_GLANCE = 65_536
_CIF_CONTENT = re.compile(r"_atom_site[._]|_cell[._]length", re.I)
_COMMENT = re.compile(r"[#!].*|\nREM.*")
# CIFs in quotes, under a header.
_TABLE_OF_CIFS = re.compile(r'(?i)\s*[^\n#]{0,2000}\n[^\n]*"(?:data_|#)')


class Format(NamedTuple):
    # Given the start of the text.
    fits: Callable[[str], object]
    lister: Callable[[str], Iterable[ListedStructure]]
    # Whether a file often holds many structures or much else, and so may be of any size.
    is_long: bool = False


def _refuse_printed(_: str) -> Iterable[ListedStructure]:
    raise refusal("This is a structure as Python prints it, which is rounded. Save it as a CIF.")


def _single(
    kind: str, atoms_of: Callable[[str], "Atoms"]
) -> Callable[[str], list[ListedStructure]]:
    def listed(text: str) -> list[ListedStructure]:
        with reading(kind):
            return [StructureObject(atoms_of(text))]

    return listed


def _is_cif(text: str) -> bool:
    is_named = _CIF_CONTENT.search(text) and _CIF_CONTENT.search(_COMMENT.sub("", text))
    return bool(is_named) and not _TABLE_OF_CIFS.match(text)


def _pattern(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).search


# The first that fits counts.
FORMATS = {
    "json": Format(_pattern(r'\A(?:\{\s*"|\[\s*\{\s*")'), list_json, is_long=True),
    "dictionary": Format(_pattern(r"\A\[?\s*\{\s*'"), list_dictionary),
    "vasprun": Format(_pattern(r"\A(?:<\?xml|<modeling)"), ase_formats.list_vasprun, is_long=True),
    "xyz": Format(
        _pattern(r"(?i)\A[0-9]+[ \t]*\r?\n.*\blattice\s*="), ase_formats.list_xyz, is_long=True
    ),
    "printed": Format(
        _pattern(r"\A(?:Full Formula \(|Structure Summary|\w*Atoms\()"), _refuse_printed
    ),
    "cif": Format(_is_cif, list_cif),
    "espresso": Format(
        _pattern(r"(?im)^[ \t]*&system\b"), _single(espresso.KIND, espresso.espresso_atoms)
    ),
    "castep": Format(
        _pattern(r"(?im)^[ \t]*%block[ \t]+lattice_"), _single(castep.KIND, castep.castep_atoms)
    ),
    "aims": Format(
        _pattern(r"(?m)^[ \t]*lattice_vector[ \t]"), _single(aims.KIND, aims.aims_atoms)
    ),
    "lammps": Format(
        _pattern(r"(?m)^[^#!\n]*[0-9.][ \t]+(?:xlo[ \t]+xhi|avec)\b"),
        _single(lammps.KIND, lammps.lammps_atoms),
    ),
    "res": Format(
        _pattern(r"(?im)^[ \t]*CELL(?:[ \t]+[-+0-9.e]+){7}"), shelx.list_res, is_long=True
    ),
    "xdatcar": Format(_pattern(r"(?m)^Direct configuration ?="), list_poscar, is_long=True),
    "poscar": Format(lambda text: looks_like_poscar(f"\n{text}"), list_poscar),
}
# By the bytes that they start with.
BINARY_FORMATS = {b"- of Ulm": ase_formats.list_trajectory, b"SQLite f": ase_formats.list_database}


def format_of(text: str) -> str | None:
    start = _with_line_feeds(text[:_GLANCE]).lstrip()
    found = next((name for name, kind in FORMATS.items() if kind.fits(start)), None)
    # A CIF's atoms may follow pages of other things.
    return found or ("cif" if FORMATS["cif"].fits(text[:STRUCTURE_FILE_BYTES]) else None)


def list_structures(format_name: str, text: str) -> Iterator[ListedStructure]:
    if not FORMATS[format_name].is_long:
        check_structure_size(len(text))
    structure = None
    with refusing_failures("file"):
        for structure in FORMATS[format_name].lister(_with_line_feeds(text)):
            yield structure
    if structure is None:
        raise InputError("invalid_file", "The file is empty.")


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_structure_size(size: int) -> None:
    remedy = "Leave out reflection lists and other data that are not the structure."
    check_limit(size, STRUCTURE_FILE_BYTES, "The structure file", "bytes", remedy)
