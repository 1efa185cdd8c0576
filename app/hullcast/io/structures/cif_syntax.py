"""Has gemmi parse a CIF, which may be laid out in any legal way.

Real files also have broken powder patterns and unbalanced quotes in their metadata, which must not
stand between a user and the atoms. So where gemmi finds a fault, that one place is mended.
"""

import re

import gemmi

from hullcast.core.errors import InputError
from hullcast.io.structures.cell import refusal
from hullcast.io.typography import PLAIN_CHARACTERS

STRUCTURAL_TAG = re.compile(
    r"_(?:cell|symmetry|space_group|chemical_formula[._]sum|atom_sites?[._](?!aniso|moment))", re.I
)

# Each mending parses the file again, so these bound the work.
_MOST_MENDINGS, _MOST_PARSED_BYTES = 200, 16 * 1024**2
_LOOKED_BACK = 100_000  # characters in which the tag before a fault is sought
_PLACE = re.compile(r"string:(\d+):(\d+)")
_TAG = re.compile(r"(?<!\S)_\S+")
_LOOP_HEADER = re.compile(r"loop_(?:(?:\s|#.*)++_\S+)*+", re.I)
_NAMED_LOOP = re.compile(r"^loop_\S+", re.I)
_NEXT_ITEM = re.compile(r"^[ \t]*(?:_|loop_|data_)", re.I | re.M)
_PHRASE_END = re.compile(r"\s(?:[_#]|loop_|data_)|$", re.I | re.M)


def parse_cif(text: str) -> gemmi.cif.Document:
    # A typographic minus must keep its sign, and gemmi takes only printable ASCII.
    text = text.translate(PLAIN_CHARACTERS).encode("ascii", "replace").decode()
    text = re.sub("\r\n?", "\n", re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]", " ", text)) + "\n"
    for _ in range(min(_MOST_MENDINGS, 1 + _MOST_PARSED_BYTES // len(text))):
        try:
            return gemmi.cif.read_string(text, check_level=0)
        except (ValueError, RuntimeError) as error:
            text = _mended(text, str(error))
    raise refusal("The CIF has too many faults of syntax. Export it again.")


def _mended(text: str, fault: str) -> str:
    if "expected block header" in fault:
        return "data_\n" + text
    if not (place := _PLACE.match(fault)):
        raise refusal("The CIF can't be read. Export it again.")
    start = len(text) - len(text.split("\n", int(place[1]) - 1)[-1])
    at = start + int(place[2])
    if "Wrong number of values" in fault:
        return _without_loop(text, at)
    line = text[start:].partition("\n")[0]
    if "text field" in fault or not line.strip():
        raise refusal("The CIF ends inside a text field, so it may be cut short.")
    if named := _NAMED_LOOP.search(line):  # as CrysPy writes them
        return text[:start] + text[start:].replace(named[0], "loop_", 1)
    if tags := list(_TAG.finditer(text, start, at)):
        # Such as P 21/c or Fe2 O3 without quotes, or a title whose quote is never closed.
        end = _PHRASE_END.search(text, at + 1)
        assert end
        phrase = text[tags[-1].end() : end.start()].strip().strip("'\"")
        if phrase:
            return f"{text[: tags[-1].end()]}\n;{phrase}\n;\n{text[end.start() :]}"
    earlier = _TAG.findall(text, max(start - _LOOKED_BACK, 0), start)
    if "unterminated" in fault and earlier and STRUCTURAL_TAG.match(earlier[-1]):
        raise _broken_loop()
    if STRUCTURAL_TAG.search(line) or re.search(r"(?i)(?<!\S)(?:loop|data)_", line[at - start :]):
        raise refusal(f"The CIF can't be read near {line.strip()[:60]!r}.")
    return text[:at] + text[start + len(line) :]


def _without_loop(text: str, at: int) -> str:
    header = _LOOP_HEADER.match(text, at)
    if header is None:
        raise _broken_loop()
    following = _NEXT_ITEM.search(text, header.end())
    end = following.start() if following else len(text)
    if any(map(STRUCTURAL_TAG.match, _TAG.findall(text, at, end))):
        raise _broken_loop()
    return f"{text[:at]}\n{text[end:]}"


def _broken_loop() -> InputError:
    return refusal(
        "A loop of atoms or symmetry operators has a row with too few or too many values. "
        "The file may be cut short, or a value with spaces may lack its quotes."
    )
