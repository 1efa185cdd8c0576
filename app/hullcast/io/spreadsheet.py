"""Flat rows as CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

FlatRow = Mapping[str, object]

# A spreadsheet runs a cell that starts with one of these, unless it is just a number.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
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


def _inert(value: object) -> object:
    if not isinstance(value, str) or _NEGATIVE_NUMBER.fullmatch(value):
        return value
    # Where semicolons or tabs divide cells, a new one starts after each.
    parts = " ".join(_CONTROL_CHARACTERS.sub(" ", value).split()).split(";")
    return ";".join(
        "'" + part if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts
    )
