"""The conventional cell of a structure, which the web page draws."""

from pydantic import Field

from hullcast.core import space_group
from hullcast.io.items import ordered_crystal
from hullcast.io.objects import MaterialLike
from hullcast.io.requests import MaterialRequest, Request
from hullcast.io.structures.cell import cell_parameters
from hullcast.io.structures.writers import write_poscar
from hullcast.operations.context import Context, one_item
from hullcast.operations.declaration import operation
from hullcast.operations.examples import ROCK_SALT_CIF
from hullcast.prediction.results import Result


class CellRequest(Request):
    cif: str


class ConventionalCell(Result):
    poscar: str
    atoms: int
    lengths: list[float] = Field(description="In Å")
    angles: list[float] = Field(description="In degrees")


@operation(
    "/conventional-cell",
    CellRequest,
    lane="diagrams",
    tag="relax",
    examples={"Rock salt": {"cif": ROCK_SALT_CIF}},
    materials=("structure",),
)
def conventional_cell(context: Context, structure: MaterialLike) -> ConventionalCell:
    """Put a structure on its conventional cell.

    It gets the symmetry that it has to within 0.1 Å. Nothing is relaxed.
    """
    crystal = ordered_crystal(one_item(structure, MaterialRequest, {}))
    primitive = space_group.primitive_cell(crystal, space_group.LOOSE_SYMPREC)
    cell, *_ = space_group.conventional_cell(primitive)
    sizes = [round(value, 4) for value in cell_parameters(cell.lattice)]
    return ConventionalCell(
        poscar=write_poscar(cell), atoms=len(cell.numbers), lengths=sizes[:3], angles=sizes[3:]
    )
