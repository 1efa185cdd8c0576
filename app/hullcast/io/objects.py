"""The items in whatever a Python caller passes: formulas, objects, paths and DataFrames."""

import logging
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

from pymatgen.core import Composition, IStructure

from hullcast.core.errors import InputError
from hullcast.core.notation import subscript
from hullcast.io.archives import Allowance
from hullcast.io.file_kinds import kind_by_name
from hullcast.io.files import (
    FileReader,
    energy_field,
    energy_notices,
    passed_over_message,
    row_item,
)
from hullcast.io.items import Item, request_item
from hullcast.io.structure_cells import is_structure_value, unused_notices
from hullcast.io.structures.json_formats import structures_in
from hullcast.io.structures.objects import StructureObject
from hullcast.io.tables import FILE_HEADINGS, Row, find_columns, plain_heading

if TYPE_CHECKING:
    from ase import Atoms
    from pandas import DataFrame

# Text is a formula, a file's name or a structure file's content. A mapping has a request's fields.
MaterialLike: TypeAlias = (
    "str | Composition | IStructure | Atoms | PathLike[str] | Mapping[str, Any]"
)

Materials: TypeAlias = "Iterable[MaterialLike] | DataFrame | MaterialLike"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Given:
    """Materials that came by HTTP or on a command line, each of which has its own way to read them.

    An operation takes this wherever it takes Python objects. A client's text is never a path.
    """

    items: Callable[[FileReader], Iterator[Item]]


def material_items(materials: object, reader: FileReader) -> tuple[Iterator[Item], int | None]:
    """For one material or many. Their number comes too, where it is known before they are read."""
    if is_data_frame(materials):
        return frame_items(materials, reader), len(materials)
    listed = as_list(materials)

    def items() -> Iterator[Item]:
        for material in listed:
            yield from object_items(material, reader)
        if reader.passed_over and not any(isinstance(material, Given) for material in listed):
            logger.warning("%s", passed_over_message(reader.passed_over))

    # A file may hold any number of materials.
    return items(), None if any(isinstance(m, PathLike | Given) for m in listed) else len(listed)


def is_material(value: object) -> bool:
    """Many of these can be iterated over, but none is a list of materials."""
    is_plain = isinstance(value, str | Composition | PathLike | Mapping)
    return is_plain or _is_structure(value) or is_computed_entry(value) or _is_relaxed(value)


def as_list(materials: object) -> list[object]:
    is_many = isinstance(materials, Iterable) and not is_material(materials)
    return list(cast("Iterable[object]", materials)) if is_many else [materials]


def system_of(system: object) -> object:
    """A request's `system`: text as it is, or the symbols of a list's or an object's elements."""
    if isinstance(system, IStructure):
        system = system.composition
    if isinstance(system, Composition):
        return [element.symbol for element in system.element_composition]
    if _is_instance(system, "ase", "Atoms"):
        return list(dict.fromkeys(atom.symbol for atom in cast("Atoms", system)))
    if isinstance(system, Iterable) and not isinstance(system, str):
        return [str(element) for element in system]
    return system


def is_data_frame(value: object) -> "TypeGuard[DataFrame]":
    return _is_instance(value, "pandas", "DataFrame")


def object_items(material: object, reader: FileReader) -> Iterator[Item]:
    """One item, or for a file or a folder perhaps many."""
    kind, options = reader.kind, reader.options
    if isinstance(material, Composition):
        material = _formula_of(material)
    elif is_computed_entry(material):
        material = cast("Any", material).as_dict()
    elif _is_relaxed(material):
        material = cast("Any", material).poscar
    if isinstance(material, Given):
        yield from material.items(reader)
    elif _is_structure(material):
        yield request_item(dict(options), kind, StructureObject(material))
    elif isinstance(material, str) and ("\n" in material.strip() or is_structure_value(material)):
        fresh = replace(reader, allowance=Allowance(reader.allowance.limits))
        for item in fresh.content("", material.encode(errors="replace")):
            yield replace(item, source=None)
    elif isinstance(material, PathLike) or (isinstance(material, str) and _is_path(material)):
        yield from reader.path(Path(material).expanduser())
    elif isinstance(material, str):
        yield request_item({**options, "formula": material}, kind)
    elif isinstance(material, Mapping):
        yield from _mapping_items(material, reader)
    else:
        detail = (
            "A material is a formula, a pymatgen Structure or Composition, ASE Atoms or a path, "
            f"and this is of the type {type(material).__name__}."
        )
        yield Item(InputError("invalid_request", detail))


def frame_items(frame: "DataFrame", reader: FileReader) -> Iterator[Item]:
    """An item for each row. A row's structure, where it has one, counts before its formula."""
    headings = [str(heading) for heading in frame.columns]
    known = find_columns(headings)
    structure_column = _structure_column(frame)
    if structure_column is None and "formula" not in known:
        detail = "The DataFrame needs a column named formula, or a column of structures or files."
        raise InputError("invalid_request", detail)
    named = next(
        (at for at, name in enumerate(headings) if plain_heading(name) == "structure"), None
    )
    for values, row in frame_rows(frame):
        columns = dict(zip(frame.columns, values, strict=True))
        structure = None if structure_column is None else values[structure_column]
        if is_material(structure) and not (isinstance(structure, str) and not structure.strip()):
            item = _structure_item(structure, row, reader)
        else:
            item, structure = row_item(row, reader.kind, reader.options), None
        unused = unused_notices(columns, structure, None if named is None else values[named])
        yield replace(item, columns=columns, notices=(*unused, *energy_notices(row, reader.kind)))


def frame_rows(frame: "DataFrame") -> Iterator[tuple[tuple[Any, ...], Row]]:
    """Each row's values, and the row as a table file would give it."""
    if not frame.columns.is_unique:
        raise InputError("invalid_request", "Two columns of the DataFrame have the same name.")
    known = find_columns([str(heading) for heading in frame.columns])
    rows = zip(frame.itertuples(index=False, name=None), frame.isna().to_numpy(), strict=True)
    for number, (values, is_missing) in enumerate(rows, 1):
        cells = {name: cell_text(values[at]) for name, at in known.items() if not is_missing[at]}
        yield values, Row(number, cells)


def _structure_item(structure: object, row: Row, reader: FileReader) -> Item:
    try:
        if isinstance(structure, str) and not ("\n" in structure or is_structure_value(structure)):
            structure = Path(structure)
        options = energy_field(row, reader.kind) | dict(reader.options)
        item, *others = object_items(structure, replace(reader, options=options))
    except InputError as error:
        return Item(error)
    if others:
        detail = f"The row names {len(others) + 1} materials, and may name only one."
        return Item(InputError("invalid_structure", detail))
    return item


def _structure_column(frame: "DataFrame") -> int | None:
    """The one that holds structure objects, or else by its heading files, or else their text."""

    def holding(is_wanted: Callable[[object], bool], headings: Collection[str] = ()) -> list[int]:
        return [
            at
            for at, (heading, column) in enumerate(frame.items())
            if column.dtype.kind == "O"
            and (not headings or plain_heading(str(heading)) in headings)
            and any(map(is_wanted, column))
        ]

    columns = (
        holding(lambda value: _is_structure(value) or is_computed_entry(value))
        or holding(_is_structure_file, [*FILE_HEADINGS.split(), "atoms"])
        or holding(is_structure_value)
    )
    if len(columns) > 1:
        names = " and ".join(str(frame.columns[at]) for at in columns)
        raise InputError("invalid_request", f"The columns {names} each hold structures. Keep one.")
    return columns[0] if columns else None


def _is_structure_file(value: object) -> bool:
    if isinstance(value, str):
        return "\n" in value.strip() or kind_by_name(value) is not None or is_structure_value(value)
    return isinstance(value, PathLike | Mapping)


def _mapping_items(material: Mapping[str, Any], reader: FileReader) -> Iterator[Item]:
    """A request's fields, or a structure as pymatgen or ASE write it."""
    fields = {**reader.options, **material}
    if "structure" in fields and "@class" not in fields:
        yield from object_items(fields.pop("structure"), replace(reader, options=fields))
    elif is_material(formula := fields.get("formula")) and not isinstance(formula, str):
        yield from object_items(formula, replace(reader, options=fields | {"formula": None}))
    elif not fields.keys() & {"cif", "formula"} and is_structure_value(material):
        for structure in structures_in(material):
            yield request_item(dict(reader.options), reader.kind, structure)
    else:
        yield request_item(fields, reader.kind)


def is_computed_entry(value: object) -> bool:
    return any(kind.__name__ == "ComputedEntry" for kind in type(value).__mro__)


def _is_relaxed(value: object) -> bool:
    """Whether it is one of hullcast's own answers with a cell."""
    return _is_instance(value, "hullcast.prediction.results", "RelaxedStructure")


def _is_path(text: str) -> bool:
    """By its looks alone, since calculations often live in folders named like Fe2O3."""
    return text.startswith(("./", "../", "/", "~/")) or kind_by_name(text) is not None


def _is_structure(value: object) -> "TypeGuard[IStructure | Atoms]":
    return isinstance(value, IStructure) or _is_instance(value, "ase", "Atoms")


def _is_instance(value: object, module: str, name: str) -> bool:
    """Without the slow import: whoever has such an object has made it already."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _formula_of(composition: Composition) -> str:
    amounts = composition.element_composition.items()
    return "".join(element.symbol + subscript(round(amount, 9)) for element, amount in amounts)


def cell_text(value: object) -> str:
    if isinstance(value, Composition):
        return _formula_of(value)
    # A column of space groups with gaps holds 225.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
