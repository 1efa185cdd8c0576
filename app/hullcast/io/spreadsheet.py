"""Flat rows as CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hullcast.core.errors import check_limit
from hullcast.core.interruption import checkpoint
from hullcast.core.limits import BLANK_CELLS
from hullcast.io.structure_cells import is_structure_value

if TYPE_CHECKING:
    from pandas import DataFrame

FlatRow = Mapping[str, object]

# A spreadsheet runs a cell that starts with one of these, unless it is just a number.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A line or a piece between semicolons, with the apostrophe that keeps it text.
_ESCAPED = re.compile(
    f"""(?m)(?:^|(?<=;))'([ "]*[{re.escape("".join(_FORMULA_STARTS))}][^;\\n]*)"""
)
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")


class Tabular:
    """An answer that can be had as a table."""

    @property
    def file_name(self) -> str:
        """For its downloads, without a suffix."""
        raise NotImplementedError

    def flat_rows(self) -> tuple[Sequence[FlatRow], list[Any]]:
        """The rows, and the headings of them all."""
        raise NotImplementedError

    def to_dataframe(self) -> "DataFrame":
        """The answer's table, with a flat row for each of its parts."""
        from pandas import DataFrame  # slow to import

        rows, headings = self.flat_rows()
        return DataFrame(rows, columns=headings)

    def to_csv(self) -> str:
        """The same table, as the text of a CSV file."""
        return to_csv(*self.flat_rows())


def headings_of(rows: Sequence[FlatRow]) -> list[str]:
    """Failed rows have few columns, so the order comes from the fullest row."""
    headings = {name: None for row in sorted(rows, key=len, reverse=True) for name in row}
    return list(headings) or ["formula"]


def to_csv(rows: Sequence[FlatRow], headings: Sequence[str]) -> str:
    """A row needs only the cells that it has, and the others are left blank."""
    blanks, remedy = len(rows) * len(headings) - sum(map(len, rows)), "Send them one at a time."
    check_limit(blanks, BLANK_CELLS, "Joined into one, the tables' answer", "blank cells", remedy)
    places = {name: place for place, name in enumerate(headings)}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, headings))
    for row in rows:
        checkpoint()
        cells: list[object] = [""] * len(headings)
        for name, value in row.items():
            cells[places[name]] = _inert(value)
        writer.writerow(cells)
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
