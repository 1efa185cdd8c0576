"""Finds the structure in a table's row by its content, whatever its column is called."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from hullcast.core.errors import InputError, Notice, quote
from hullcast.io.file_kinds import names_a_structure
from hullcast.io.structures.formats import format_of
from hullcast.io.structures.json_formats import structures_in

# No structure is shorter, and no label such as "spinel" is longer.
_LONGEST_LABEL = 60
_GEOMETRY_HEADING = re.compile(r"(?i)(?:frac|cart)\w*coord|positions$|^sites$")
_JSON_STRUCTURE = re.compile(r"""["'](?:sites|species_at_sites|positions)["']""")


def is_structure_value(value: object) -> bool:
    """For the text of a file, or the fields of a structure."""
    if isinstance(value, Mapping):
        return any(structures_in(value))
    if not isinstance(value, str) or len(value) <= _LONGEST_LABEL:
        return False
    found = format_of(value)
    is_json = found in ("json", "dictionary")
    return bool(_JSON_STRUCTURE.search(value) if is_json else found not in (None, "vasprun"))


def structure_text(named: str | None, cells: Mapping[str, str]) -> str | None:
    """A structure's text or a file's name. `named` is the cell under a heading for structures."""
    if named and (len(named) > _LONGEST_LABEL or "\n" in named or names_a_structure(named)):
        return named
    found = {heading: cell for heading, cell in cells.items() if is_structure_value(cell)}
    if len(found) > 1:
        names = " and ".join(map(quote, list(found)[:5]))
        detail = f"The columns {names} each hold a structure. Keep one, or name it `structure`."
        raise InputError("invalid_file", detail)
    return next(iter(found.values()), None)


def unused_notices(cells: Mapping[str, object], used: object, named: object) -> Iterator[Notice]:
    """For each cell that may be a structure, and that the answer is not for."""
    for heading, cell in cells.items():
        if cell is used or not isinstance(cell, str | list) or not cell:
            continue
        if used is not None:
            is_suspect = is_structure_value(cell)
        else:
            is_file = isinstance(cell, str) and "." in cell and names_a_structure(cell)
            is_suspect = is_file or cell == named or _is_geometry(heading)
        if is_suspect:
            instead = "its formula" if used is None else "its other structure"
            message = f"The column {quote(heading)} was not read, so the answer is for {instead}."
            yield Notice(code="input_ignored", message=message)


@lru_cache(maxsize=4096)
def _is_geometry(heading: object) -> bool:
    return bool(_GEOMETRY_HEADING.search(str(heading)))
