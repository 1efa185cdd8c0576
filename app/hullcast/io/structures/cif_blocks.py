"""Cuts a CIF down to the items that describe its structures, for pymatgen to parse.

Real files have broken powder patterns and unbalanced quotes in their metadata. Those must not
stand between a user and the atoms.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property

from hullcast.core.errors import quote
from hullcast.core.quiet import quietly
from hullcast.io.structures.cell import refusal
from hullcast.io.typography import PLAIN_CHARACTERS

_WANTED = re.compile(
    r"(?<!\S)_(?:cell|symmetry|space_group|chemical_formula[._]sum|atom_site[._](?!aniso|moment))",
    re.I,
)
_COORDINATES = re.compile(r"_atom_site[._](?:fract|cartn)_x", re.I)
_UNQUOTED_PHRASE = re.compile(r"(_\S+)\s+([^'\"\s#][^'\"#]*+)")
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)(?:\(\d*\)?)?")
# pymatgen's time grows with the square of the number of quotes on a line.
_MOST_QUOTES = 40
_LONGEST_NUMBER = 40


@dataclass
class Block:
    """A data block's structural items. Tags are in lower case, with `_` for `.`."""

    name: str
    lines: list[str] = field(default_factory=list)
    listed_atoms: int = 0

    def column(self, *tags: str) -> list[str]:
        """The values of the first of these tags that is present."""
        return next((self._items[tag] for tag in tags if tag in self._items), [])

    def value(self, *tags: str) -> str | None:
        """The first value of these tags that is not blank or unknown."""
        values = (value.strip() for tag in tags for value in self.column(tag)[:1])
        return next((value for value in values if value not in ("", "?", ".")), None)

    def has_tag_like(self, pattern: str) -> bool:
        return any(re.search(pattern, tag) for tag in self._items)

    @cached_property
    def _items(self) -> dict[str, list[str]]:
        from pymatgen.io.cif import CifBlock  # takes a second, which formulas need not wait for

        if any(line.count("'") + line.count('"') > _MOST_QUOTES for line in self.lines):
            raise refusal("The CIF has lost its line breaks, or has a line full of quotes.")
        try:
            with quietly():
                data = CifBlock.from_str("\n".join(["data_block", *self.lines])).data
        except (ValueError, ZeroDivisionError):
            raise refusal(
                "A loop of atoms or symmetry operators has a row with too few or too many values. "
                "The file may be cut short, or a value with spaces may lack its quotes."
            ) from None
        return {
            tag.lower().replace(".", "_").rstrip("_"): [value] if isinstance(value, str) else value
            for tag, value in data.items()
        }


def number(text: str, subject: str) -> float:
    """A CIF number, without its uncertainty: 5.4307(2) is 5.4307."""
    if len(text) <= _LONGEST_NUMBER and (match := _NUMBER.fullmatch(text)):
        return float(match[1])
    hint = " Write decimals with a point." if "," in text else ""
    raise refusal(f"{subject} is {quote(text)}, which is not a number.{hint}")


def split_blocks(text: str) -> list[Block]:
    if not text.isascii():
        # pymatgen would drop other characters without a word, and with them a coordinate's sign.
        text = text.translate(PLAIN_CHARACTERS).encode("ascii", "replace").decode()
    block = Block("")
    blocks = [block]
    header: list[str] | None = None  # of a loop whose rows have not begun
    is_wanted = in_text_field = in_atom_loop = False
    for raw in text.splitlines():
        line = raw.strip()
        if in_text_field and raw[:1] != ";":
            if is_wanted and line:
                block.lines.append(" " + line)
        elif not line or line[0] == "#":
            continue
        elif line[0] in "dD" and line[:5].lower() == "data_":
            block = Block(line[5:].split("#")[0].strip())
            blocks.append(block)
            header, is_wanted, in_atom_loop = None, False, False
        elif line[0] in "lL" and line[:5].lower() == "loop_":
            header = ["loop_" + line[5:]]
        elif line[0] == "_" and header is not None:
            header.append(line)
        elif line[0] == "_":
            is_wanted, in_atom_loop = bool(_WANTED.search(line)), False
            block.listed_atoms += bool(_COORDINATES.match(line))
            if is_wanted:
                block.lines.append(_with_quotes(line))
        else:
            if header is not None:
                tags, header = " ".join(header), None
                is_wanted, in_atom_loop = (
                    bool(_WANTED.search(tags)),
                    bool(_COORDINATES.search(tags)),
                )
                block.lines += [tags] * is_wanted
            in_text_field ^= raw[0] == ";"
            block.listed_atoms += in_atom_loop
            if is_wanted:
                block.lines.append(line)
    return blocks


def _with_quotes(line: str) -> str:
    """Without quotes, `P 21/c` would be read as `P`, and `Fe2 O3` as `Fe2`."""
    item = _UNQUOTED_PHRASE.fullmatch(line)
    return f"{item[1]} '{item[2]}'" if item and " _" not in item[2] else line
