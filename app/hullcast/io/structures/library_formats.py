"""Extended XYZ and vasprun.xml, which ASE reads, and pymatgen's JSON."""

import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from pymatgen.core import Lattice, Structure

from hullcast.core.errors import InputError
from hullcast.core.limits import REQUEST_ATOMS
from hullcast.core.quiet import quietly
from hullcast.io.json_size import has_more_values
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.objects import StructureObject
from hullcast.io.structures.sites import ListedStructure, Sites

if TYPE_CHECKING:
    from ase import Atoms

_JSON_VALUES_PER_ATOM = 8
_DEEPEST_STRUCTURE = 6  # in a JSON document
_LONGEST_XYZ_COMMENT = 100_000


@dataclass(frozen=True)
class _Deferred:
    """A `ListedStructure` that a library makes once the request is known to be small enough."""

    kind: str
    listed_atoms: int
    make: Callable[[], "Structure | Atoms"]
    block: str | None = None

    @property
    def cell_atoms(self) -> int:
        check_atom_count(self.listed_atoms)
        return self.listed_atoms

    def read(self) -> Sites:
        check_atom_count(self.listed_atoms)
        try:
            with quietly():
                structure = self.make()
        except InputError:
            raise
        except Exception:  # on a damaged file, these readers raise errors of every kind
            raise refusal(f"The {self.kind} is damaged, or was cut short.") from None
        return StructureObject(structure).read()


def list_xyz(text: str) -> Iterator[ListedStructure]:
    """One for each frame, so that a bad frame spoils no other."""
    lines = iter(io.StringIO(text, newline=None))
    for line in filter(str.strip, lines):
        if not re.fullmatch("[0-9]{1,9}", count := line.strip()):
            raise refusal("Each frame of an XYZ file must start with its number of atoms.")
        frame = list(islice(lines, int(count) + 1))
        if len(frame) <= int(count):
            raise refusal("The XYZ file is cut short in its last frame.")
        yield _Deferred("XYZ frame", int(count), partial(_xyz_atoms, [line, *frame]))


def list_vasprun(text: str) -> Iterator[ListedStructure]:
    """The run's last structure."""
    count = re.search(r"<atoms>\s*([0-9]{1,9})\s*</atoms>", text)
    if count is None or "<!DOCTYPE" in text:
        raise refusal("The XML file is no vasprun.xml.")
    yield _Deferred("vasprun.xml", int(count[1]), partial(_read_by_ase, text, "vasp-xml"))


def list_json(text: str) -> Iterator[ListedStructure]:
    """Every structure in the document, such as a list of them, an entry, or a search's results."""
    if has_more_values(text.encode(errors="replace"), _JSON_VALUES_PER_ATOM * REQUEST_ATOMS):
        raise InputError("too_large", "The JSON holds too many values. Send it in parts.")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(
            "invalid_file", "The file is not valid JSON. It may be cut short."
        ) from None
    if not (found := list(_structures_in(document, ()))):
        raise refusal("The JSON holds no pymatgen structure, with a `lattice` and `sites`.")
    for path, fields in found:
        place = "/".join(path).encode(errors="replace").decode()[:200] or None
        yield _Deferred("JSON structure", len(fields["sites"]), partial(_structure, fields), place)


def _xyz_atoms(lines: list[str]) -> "Atoms":
    comment = lines[1]
    if not re.search(r"(?i)\blattice\s*=", comment):
        raise refusal('The XYZ frame has no cell. Its second line needs Lattice="…".')
    # ASE would make room for as many columns as the line claims.
    if len(comment) > _LONGEST_XYZ_COMMENT or re.search(r":[RISL]:\W*[0-9_]{4}", comment):
        raise refusal("The XYZ frame's second line describes far too much.")
    return _read_by_ase("".join(lines), "extxyz")


def _read_by_ase(text: str, ase_format: str) -> "Atoms":
    from ase.io import iread  # slow to import

    return next(iter(iread(io.StringIO(text), index=-1, format=ase_format)))


def _structures_in(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and "lattice" in value and isinstance(value.get("sites"), list):
        yield path, value
    elif isinstance(value, dict | list) and len(path) < _DEEPEST_STRUCTURE:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, dict | list):
                yield from _structures_in(inner, (*path, str(key)))


def _structure(fields: dict[str, Any]) -> Structure:
    """Only the geometry goes in: pymatgen would import any module that a property names."""
    lattice = Lattice(fields["lattice"]["matrix"], tuple(fields["lattice"].get("pbc", [True] * 3)))
    sites = [{"species": site["species"], "abc": site["abc"]} for site in fields["sites"]]
    return Structure.from_dict({"lattice": lattice.as_dict(), "sites": sites})
