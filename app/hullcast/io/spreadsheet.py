"""Flat rows as CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from hullcast.io.structure_cells import is_structure_value

FlatRow = Mapping[str, object]

# A spreadsheet runs a cell that starts with one of these, unless it is just a number.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A line or a piece between semicolons, with the apostrophe that keeps it text.
_ESCAPED = re.compile(
    f"""(?m)(?:^|(?<=;))'([ "]*[{re.escape("".join(_FORMULA_STARTS))}][^;\\n]*)"""
)
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")


def headings_of(rows: Sequence[FlatRow]) -> list[str]:
    """Failed rows have few columns, so the order comes from the fullest row."""
    headings = {name: None for row in sorted(rows, key=len, reverse=True) for name in row}
    return list(headings) or ["formula"]


def to_csv(rows: Sequence[FlatRow]) -> str:
    headings = headings_of(rows)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, headings))
    writer.writerows([_inert(row.get(name)) for name in headings] for row in rows)
    return text.getvalue()


def unescaped(cell: str) -> str:
    """What `to_csv` was given. A CIF's quotes, as in '-x, y, z', come in pairs and stay.

    >>> unescaped("'-3m"), unescaped("'-x, y, z'")
    ('-3m', "'-x, y, z'")
    """
    return _ESCAPED.sub(lambda piece: piece[piece[0].count("'") % 2], cell) if "'" in cell else cell


def _inert(value: object) -> object:
    if not isinstance(value, str) or _NEGATIVE_NUMBER.fullmatch(value):
        return value
    if "\n" in value and is_structure_value(value):
        lines = [_CONTROL_CHARACTERS.sub(" ", line) for line in value.splitlines()]
    else:
        lines = [" ".join(_CONTROL_CHARACTERS.sub(" ", value).split())]
    # Where semicolons or tabs divide cells, a new one starts after each, and on each line.
    return "\n".join(
        ";".join("'" * p.lstrip(' "').startswith(_FORMULA_STARTS) + p for p in line.split(";"))
        for line in lines
    )
