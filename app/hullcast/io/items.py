"""Items: the materials of a request or a file as they were given, before the work of reading them.

Reading a structure is slow, so the items of a request are all listed and counted first.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.interruption import checkpoint
from hullcast.core.limits import (
    REQUEST,
    REQUEST_ATOMS,
    REQUEST_MATERIALS,
    SEARCHES,
    TABLE_CELLS,
    Limits,
)
from hullcast.core.material import Crystal, Material, Reading
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.io.formulas.reader import read_formula
from hullcast.io.requests import MaterialRequest, validated
from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.formats import check_structure_size
from hullcast.io.structures.sites import ListedStructure, examine
from hullcast.io.symmetry_names import read_symmetry

# When work is shared out, a structure search counts as a cell of so many atoms.
SEARCH_ATOMS = 400


class Source(BaseModel):
    """Where in a file the material came from."""

    model_config = ConfigDict(frozen=True)

    file: str
    block: str | None = Field(
        default=None,
        description="The data block of a CIF, a workbook's sheet, or the place in JSON",
    )
    frame: int | None = Field(
        default=None,
        description="In a file of many, from 1",
        exclude_if=lambda frame: frame is None,
    )
    row: int | None = Field(default=None, description="The row of a table, as a spreadsheet counts")


@dataclass(frozen=True)
class Item:
    """One material and what is asked of it, or the reason why that can't be made out."""

    request: MaterialRequest | InputError
    structure: ListedStructure | None = None
    source: Source | None = None
    # The cells of a table's row by their headings, which go back with its result.
    columns: Mapping[str, object] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()

    @property
    def is_searched(self) -> bool:
        return isinstance(self.request, MaterialRequest) and self.request.is_searched

    @property
    def heading_characters(self) -> int:
        return sum(map(len, self.columns))


def request_item(
    fields: object, kind: type[MaterialRequest], structure: ListedStructure | None = None
) -> Item:
    """From a request, or a mapping of its fields."""
    try:
        request = validated(kind, fields)
        if [request.formula, request.cif, structure].count(None) != 2:
            is_empty = request.formula is None and request.cif is None
            detail = "A material needs either a formula or a cif" + (
                "." if is_empty else ", not both."
            )
            raise InputError("invalid_request", detail)
        if request.formula is None:
            _check_no_symmetry(request)
        return Item(request, structure if request.cif is None else _only_structure(request.cif))
    except InputError as error:
        return Item(error)


def request_items(
    materials: Iterable[object],
    kind: type[MaterialRequest],
    options: Mapping[str, object] | None = None,
) -> Iterator[Item]:
    """The `options` hold for each material that doesn't set them itself."""
    for material in materials:
        fields = {"formula": material} if isinstance(material, str) else material
        yield request_item(
            {**options, **fields} if options and isinstance(fields, dict) else fields, kind
        )


def read_material(request: MaterialRequest, structure: ListedStructure | None) -> Reading:
    if structure:
        return examine(structure.read())
    composition, notices = read_formula(request.formula or "")
    symmetry = read_symmetry(request.space_group, request.point_group, request.crystal_system)
    return Reading(Material(composition, symmetry), symmetry.space_group, notices)


def ordered_crystal(item: Item) -> Crystal:
    if not isinstance(item.request, MaterialRequest):
        raise item.request
    if item.structure is None:
        raise InputError("invalid_request", "This needs a structure, not a formula.")
    if (crystal := read_material(item.request, item.structure).material.crystal) is None:
        detail = "This needs a structure in which every atom has a fully occupied site."
        raise InputError("invalid_structure", detail)
    return crystal


def only_item(items: Iterable[Item], remedy: str = "Give one.") -> Item:
    item, *others = islice(items, 2)
    if others:
        raise InputError("invalid_request", f"That holds several materials. {remedy}")
    return item


def within_limits(items: Iterable[Item]) -> list[Item]:
    """The items, once the request is known to be small enough. The cheaper counts come first."""
    accepted = []
    listed_atoms = cells = headings = searches = 0
    for item in items:
        checkpoint()
        accepted.append(item)
        check_material_count(len(accepted))
        cells += len(item.columns)
        check_limit(cells, TABLE_CELLS, "The request", "cells or more", "Leave out some columns.")
        check_headings(headings := headings + item.heading_characters, REQUEST)
        listed_atoms += item.structure.listed_atoms if item.structure else 0
        _check_atom_count(listed_atoms)
        searches += item.is_searched
        check_limit(searches, SEARCHES, "The request", "searches or more", "Send it in parts.")
    cell_atoms = 0
    for position, item in enumerate(accepted):
        try:
            cell_atoms += item.structure.cell_atoms if item.structure else 0
        except InputError as error:
            accepted[position] = replace(item, request=error)
        _check_atom_count(cell_atoms)
    return accepted


def in_chunks(items: Iterable[Item], most: int) -> Iterator[list[Item]]:
    """Any number of items, in parts of about so many formulas and atoms."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += 1 + (item.structure.listed_atoms if item.structure else 0)
        size += SEARCH_ATOMS * item.is_searched
        if size >= most:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def check_material_count(count: int, most: int = REQUEST_MATERIALS) -> None:
    check_limit(count, most, "The request", "materials or more", "Send it in parts.")


def check_headings(characters: int, limits: Limits) -> None:
    """Every row carries its table's headings, so a small file can stand for gigabytes of them."""
    subject, remedy = "Counted once for each row, the header", "Shorten it, or leave out columns."
    check_limit(characters, 2 * limits.bytes, subject, "characters or more", remedy)


def _check_atom_count(atoms: int) -> None:
    check_limit(atoms, REQUEST_ATOMS, "The request", "atoms or more", "Send it in parts.")


def _check_no_symmetry(request: MaterialRequest) -> None:
    if given := [name for name in LEVELS_FINEST_FIRST if getattr(request, name) is not None]:
        detail = f"A structure has its own symmetry. Leave out {given[0]}."
        raise InputError("invalid_request", detail)


def _only_structure(cif: str) -> ListedStructure:
    check_structure_size(len(cif))
    structure, *others = list_cif(cif)
    if others:
        detail = f"The CIF holds {len(others) + 1} structures. Send one, or upload it to /files."
        raise InputError("invalid_structure", detail)
    return structure
