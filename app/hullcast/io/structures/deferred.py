"""Structures that another library reads."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hullcast.core.quiet import quietly
from hullcast.io.structures.cell import check_atom_count, refusing_failures
from hullcast.io.structures.objects import StructureObject
from hullcast.io.structures.sites import Sites

if TYPE_CHECKING:
    from ase import Atoms
    from pymatgen.core import Structure

# A DFT result: the text of a vasprun.xml, or the fields of one of pymatgen's computed entries.
Calculation = str | Mapping[str, Any]


@dataclass(frozen=True)
class Deferred:
    """A `ListedStructure` that a library makes once the request is known to be small enough."""

    kind: str
    listed_atoms: int
    make: Callable[[], "Structure | Atoms | Sites"]
    block: str | None = None
    calculation: Calculation | None = None

    @property
    def cell_atoms(self) -> int:
        check_atom_count(self.listed_atoms)
        return self.listed_atoms

    def read(self) -> Sites:
        check_atom_count(self.listed_atoms)
        with reading(self.kind):
            structure = self.make()
        return structure if isinstance(structure, Sites) else StructureObject(structure).read()


@contextmanager
def reading(kind: str) -> Iterator[None]:
    with refusing_failures(kind), quietly():
        yield
