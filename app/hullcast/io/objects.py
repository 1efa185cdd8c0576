"""The items in whatever a Python caller passes: formulas, objects, paths and DataFrames."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

from pymatgen.core import Composition, IStructure

from hullcast.core.errors import InputError
from hullcast.core.notation import subscript
from hullcast.io.file_kinds import files_in, kind_by_name
from hullcast.io.files import Options, energy_field, file_items, path_items, row_item
from hullcast.io.items import Item, request_item
from hullcast.io.requests import MaterialRequest
from hullcast.io.structures.objects import StructureObject
from hullcast.io.tables import FILE_HEADINGS, Row, find_columns, plain_heading

if TYPE_CHECKING:
    from ase import Atoms
    from pandas import DataFrame

# Text is a formula, a file's name or a structure file's content. A mapping has a request's fields.
MaterialLike: TypeAlias = (
    "str | Composition | IStructure | Atoms | PathLike[str] | Mapping[str, Any]"
)


def is_material(value: object) -> bool:
    """Many of these can be iterated over, but none is a list of materials."""
    return isinstance(value, str | Composition | PathLike | Mapping) or _is_structure(value)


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


def object_items(material: object, kind: type[MaterialRequest], options: Options) -> Iterator[Item]:
    """One item, or for a file or a folder perhaps many. `options` are further request fields."""
    if isinstance(material, Composition):
        material = _formula_of(material)
    if _is_structure(material):
        yield request_item(dict(options), kind, StructureObject(material))
    elif isinstance(material, str) and "\n" in material.strip():
        for item in file_items("", material.encode(errors="replace"), kind, options):
            yield replace(item, source=None)
    elif isinstance(material, PathLike) or (isinstance(material, str) and _is_path(material)):
        yield from _path_items(Path(material).expanduser(), kind, options)
    elif isinstance(material, str):
        yield request_item({**options, "formula": material}, kind)
    elif isinstance(material, Mapping):
        yield from _mapping_items({**options, **material}, kind)
    else:
        detail = (
            "A material is a formula, a pymatgen Structure or Composition, ASE Atoms or a path, "
            f"and this is of the type {type(material).__name__}."
        )
        yield Item(InputError("invalid_request", detail))


def frame_items(
    frame: "DataFrame", kind: type[MaterialRequest], options: Options
) -> Iterator[Item]:
    """An item for each row. A row's structure, where it has one, counts before its formula."""
    headings = [str(heading) for heading in frame.columns]
    known = find_columns(headings)
    structure_column = _structure_column(frame)
    if structure_column is None and "formula" not in known:
        detail = "The DataFrame needs a column named formula, or a column of structures or files."
        raise InputError("invalid_request", detail)
    for values, row in frame_rows(frame):
        structure = None if structure_column is None else values[structure_column]
        if is_material(structure) and not (isinstance(structure, str) and not structure.strip()):
            item = _structure_item(structure, row, kind, options)
        else:
            item = row_item(row, kind, options)
        yield replace(item, columns=dict(zip(frame.columns, values, strict=True)))


def frame_rows(frame: "DataFrame") -> Iterator[tuple[tuple[Any, ...], Row]]:
    """Each row's values, and the row as a table file would give it."""
    if not frame.columns.is_unique:
        raise InputError("invalid_request", "Two columns of the DataFrame have the same name.")
    known = find_columns([str(heading) for heading in frame.columns])
    rows = zip(frame.itertuples(index=False, name=None), frame.isna().to_numpy(), strict=True)
    for number, (values, is_missing) in enumerate(rows, 1):
        cells = {name: cell_text(values[at]) for name, at in known.items() if not is_missing[at]}
        yield values, Row(number, cells)


def _structure_item(
    structure: object, row: Row, kind: type[MaterialRequest], options: Options
) -> Item:
    try:
        if isinstance(structure, str) and "\n" not in structure.strip():
            structure = Path(structure)
        item, *others = object_items(structure, kind, energy_field(row, kind) | dict(options))
    except InputError as error:
        return Item(error)
    if others:
        detail = f"The row names {len(others) + 1} materials, and may name only one."
        return Item(InputError("invalid_structure", detail))
    return item


def _structure_column(frame: "DataFrame") -> int | None:
    """The one that holds structure objects or else, by its heading, files or their text."""
    with_objects = [
        at
        for at, (_, column) in enumerate(frame.items())
        if column.dtype == object and any(map(_is_structure, column))
    ]
    columns = with_objects or [
        at
        for at, (heading, column) in enumerate(frame.items())
        if plain_heading(str(heading)) in (*FILE_HEADINGS.split(), "atoms")
        and any(map(_is_structure_file, column))
    ]
    if len(columns) > 1:
        names = " and ".join(str(frame.columns[at]) for at in columns)
        raise InputError("invalid_request", f"The columns {names} each hold structures. Keep one.")
    return columns[0] if columns else None


def _is_structure_file(value: object) -> bool:
    return isinstance(value, PathLike | Mapping) or (
        isinstance(value, str) and ("\n" in value.strip() or kind_by_name(value) is not None)
    )


def _mapping_items(fields: dict[str, object], kind: type[MaterialRequest]) -> Iterator[Item]:
    if "structure" in fields:
        yield from object_items(fields.pop("structure"), kind, fields)
    elif is_material(formula := fields.get("formula")) and not isinstance(formula, str):
        yield from object_items(formula, kind, fields | {"formula": None})
    elif "@class" in fields:
        detail = "This is a pymatgen object's dictionary. Pass `Structure.from_dict` of it."
        yield Item(InputError("invalid_request", detail))
    else:
        yield request_item(fields, kind)


def _path_items(path: Path, kind: type[MaterialRequest], options: Options) -> Iterator[Item]:
    try:
        files = files_in(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path may raise)
    except InputError as error:
        yield Item(error)
    else:
        for file in files:
            yield from path_items(file, kind, options)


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
