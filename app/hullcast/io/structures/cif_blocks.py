"""A CIF's data blocks, cut down to the items that describe structures."""

import re
from dataclasses import dataclass
from typing import cast

import gemmi

from hullcast.core.errors import quote
from hullcast.io.structures.cell import refusal
from hullcast.io.structures.cif_syntax import STRUCTURAL_TAG, parse_cif

UNKNOWN = ("", "?", ".")

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?0*\d{1,2})?)(?:\(\d*\)?)?")
_LONGEST_NUMBER = 40
# Two values for one of these leave it open which structure is meant.
_ONCE_ONLY = re.compile("_cell_(?:length|angle)|_atom_site_(?:fract|cartn)")


@dataclass(frozen=True)
class Block:
    """Tags are in lower case, with `_` for `.`."""

    name: str
    _items: dict[str, list[str]]  # as written, with any quotes

    @property
    def listed_atoms(self) -> int:
        """0 for a placeholder, such as SpringerMaterials writes for each cell without atoms."""
        rows = max((self._items.get(f"_atom_site_{x}_x", []) for x in ("fract", "cartn")), key=len)
        return 0 if rows == ["?"] else len(rows)

    def column(self, *tags: str) -> list[str]:
        """The values of the first of these tags that is present."""
        for tag in tags:
            if written := self._items.get(tag):
                return [_unquoted(value) if value[:1] in "'\";" else value for value in written]
        return []

    def value(self, *tags: str) -> str | None:
        """The first value of these tags that is not blank or unknown."""
        for tag in tags:
            if (written := self._items.get(tag)) and (
                value := _unquoted(written[0])
            ) not in UNKNOWN:
                return value
        return None

    def has_tag_like(self, pattern: str) -> bool:
        return bool(re.search(pattern, " ".join(self._items)))


def number(text: str, subject: str, label: str | None = None) -> float:
    """A CIF number, without its uncertainty: 5.4307(2) is 5.4307. `label` is its site's."""
    if len(text) <= _LONGEST_NUMBER and (match := _NUMBER.fullmatch(text)):
        return float(match[1].lower().replace("d", "e"))
    hint = " Write decimals with a point." if "," in text else ""
    subject += "" if label is None else f" of site {quote(label)}"
    raise refusal(f"{subject} is {quote(text)}, which is not a number.{hint}")


def _unquoted(value: str) -> str:
    return value if value in UNKNOWN else " ".join(gemmi.cif.as_string(value).split())


def split_blocks(text: str) -> list[Block]:
    return [Block(block.name.strip(), _structural_items(block)) for block in parse_cif(text)]


def _structural_items(block: gemmi.cif.Block) -> dict[str, list[str]]:
    items: dict[str, list[str]] = {}
    for item in block:
        if pair := item.pair:
            tag, value = cast("tuple[str, str]", pair)
            tags, values = [tag], [value]
        elif (loop := item.loop) is not None and any(map(STRUCTURAL_TAG.match, tags := loop.tags)):
            values = loop.values
        else:
            continue
        for place, tag in enumerate(tags):
            if STRUCTURAL_TAG.match(tag):
                _add(items, tag.lower().replace(".", "_").rstrip("_"), values[place :: len(tags)])
    return items


def _add(items: dict[str, list[str]], tag: str, column: list[str]) -> None:
    if tag not in items or {*items[tag]} <= {"", "?"}:
        items[tag] = column
    elif not {*column} <= {"", "?"} and column != items[tag]:
        if _ONCE_ONLY.match(tag):
            raise refusal(f"The CIF gives {tag} twice. Each structure needs its own data_ line.")
        items[tag] = column
