"""Space groups, point groups and crystal systems as people type them."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

import gemmi
import moyopy

from hullcast.core.errors import InputError, quote
from hullcast.core.symmetry import (
    CRYSTAL_SYSTEMS,
    POINT_GROUPS,
    SPACE_GROUPS,
    SYMMETRY_OF_SPACE_GROUP,
    UNKNOWN_SYMMETRY,
    Symmetry,
    SymmetryLevel,
)
from hullcast.io.typography import PLAIN_CHARACTERS

_LONGEST_NAME = 100
_HALL_NUMBERS = range(1, 531)
# What follows a symbol to choose an origin or axes: the CIF's :1, :2, :H, :R, or ICSD's S and Z.
_SETTING_SUFFIXES = {"1": ":1 s", "2": ":2 z", "H": ":h h", "R": ":r r"}

_SCHOENFLIES = (
    "c1 ci c2 cs c2h d2 c2v d2h c4 s4 c4h d4 c4v d2d d4h c3 c3i d3 c3v d3d "
    "c6 c3h c6h d6 c6v d3h d6h t th o td oh"
)
_OTHER_POINT_GROUP_NAMES = {
    "mm2": "2mm m2m",
    "mmm": "2/m2/m2/m",
    "-42m": "-4m2",
    "4/mmm": "4/m2/m2/m",
    "-3": "s6",
    "32": "321 312",
    "3m": "3m1 31m",
    "-3m": "-3m1 -31m -32/m",
    "-62m": "-6m2",
    "6/mmm": "6/m2/m2/m",
    "m-3": "m3 2/m-3",
    "m-3m": "m3m 4/m-32/m",
}
_POINT_GROUP_NAMES = (
    dict(zip(_SCHOENFLIES.split(), POINT_GROUPS, strict=True))
    | {name: group for group, names in _OTHER_POINT_GROUP_NAMES.items() for name in names.split()}
    | {group: group for group in POINT_GROUPS}
)
_SYMMETRY_OF_POINT_GROUP = {
    symmetry.point_group: symmetry.coarsened_to("point_group")
    for symmetry in SYMMETRY_OF_SPACE_GROUP.values()
}


def read_symmetry(
    space_group: int | str | None, point_group: int | str | None, crystal_system: str | None
) -> Symmetry:
    """The finest of those given. The others must agree with it."""
    given: dict[SymmetryLevel, Symmetry] = {}
    if space_group is not None:
        given["space_group"] = SYMMETRY_OF_SPACE_GROUP[read_space_group(space_group)]
    if point_group is not None:
        given["point_group"] = _read_point_group(str(point_group))
    if crystal_system is not None:
        given["crystal_system"] = _read_crystal_system(crystal_system)
    finest = next(iter(given.values()), UNKNOWN_SYMMETRY)
    for level, symmetry in given.items():
        if finest.coarsened_to(level) != symmetry:
            detail = (
                f"The {level.replace('_', ' ')} {getattr(symmetry, level)} contradicts the finer "
                f"symmetry given, which implies {getattr(finest, level)}. Give just one of them."
            )
            raise InputError("invalid_symmetry", detail)
    return finest


def read_space_group(typed: int | str) -> int:
    """The number for a number, a Hermann-Mauguin symbol in any setting, or `Fm-3m (225)`."""
    text = str(typed).strip()[:_LONGEST_NAME]
    number_pattern = r"(?:no\.?|#)?\s*([0-9]{1,3})(?:[.,]0+)?"
    if (number := re.fullmatch(number_pattern, text, re.I)) and int(number[1]) in SPACE_GROUPS:
        return int(number[1])
    if settings := settings_named(text):
        return settings[0].number
    both = re.fullmatch(rf"(.+?)\s*\({number_pattern}\)", text, re.I)
    if both and (settings := settings_named(both[1])):
        if settings[0].number == int(both[2]):
            return settings[0].number
        detail = f"In {quote(typed)}, the symbol is that of space group {settings[0].number}."
    else:
        detail = (
            f"{quote(typed)} is not a space group. Give a number from 1 to 230, "
            "or a Hermann-Mauguin symbol such as Fm-3m or P21/c."
        )
    raise InputError("invalid_symmetry", detail)


def settings_named(symbol: str) -> list[gemmi.SpaceGroup]:
    """Every choice of axes and origin that the symbol can stand for, the standard one first."""
    return _settings_by_name().get(_compact(symbol), [])


def _read_point_group(typed: str) -> Symmetry:
    if group := _POINT_GROUP_NAMES.get(_compact(typed)):
        return _SYMMETRY_OF_POINT_GROUP[group]
    detail = (
        f"{quote(typed)} is not a crystal's point group. Choose from {', '.join(POINT_GROUPS)}."
    )
    raise InputError("invalid_symmetry", detail)


def _read_crystal_system(typed: str) -> Symmetry:
    name = typed.strip().lower().replace("rhombohedral", "trigonal")
    if name in CRYSTAL_SYSTEMS:
        return Symmetry(name)
    detail = f"{quote(typed)} is not a crystal system. Choose from {', '.join(CRYSTAL_SYSTEMS)}."
    raise InputError("invalid_symmetry", detail)


@lru_cache(maxsize=1024)
def _compact(symbol: str) -> str:
    """Lower case, with bars as minus signs, and without spaces or markup."""
    text = re.sub(r"\u00af\s?(\d)", r"-\1", symbol[:_LONGEST_NAME].translate(PLAIN_CHARACTERS))
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"\\(?:bar|overline)", "-", text)
    text = re.sub(r"(\d)(?:[\u0304\u0305]|\s?bar)", r"-\1", text)
    text = re.sub(r"(?<=\d)\(([1-5])\)", r"\1", text)
    return re.sub(r"\\(?:mathrm|text|mathit)|</?(?:sub|i)>|[\s_${}~]", "", text)


@cache
def _settings_by_name() -> dict[str, list[gemmi.SpaceGroup]]:
    # gemmi has the most settings; moyopy has the full symbols and those with an e glide.
    other_names: dict[str, set[str]] = defaultdict(set)
    for entry in map(moyopy.HallSymbolEntry, _HALL_NUMBERS):
        setting = gemmi.find_spacegroup_by_ops(
            gemmi.symops_from_hall(entry.hall_symbol.replace("=", '"'))
        )
        other_names[setting.xhm()] |= {entry.hm_full}
        if "e" in entry.hm_full:
            other_names[setting.xhm()].add(re.sub(r"\S+/", "", entry.hm_full))
    table: dict[str, list[gemmi.SpaceGroup]] = defaultdict(list)
    for setting in gemmi.spacegroup_table_itb():
        names = {setting.hm, *other_names[setting.xhm()]}
        if setting.crystal_system_str() == "monoclinic":
            names.add(re.sub(r" 1(?= |$)", "", setting.hm))
        if setting.point_group_hm() in ("m-3", "m-3m"):
            names |= {name.replace("-3", "3") for name in names}
        if setting.ext == "H":
            names.add("H" + setting.hm[1:])
        suffixes = ["", *_SETTING_SUFFIXES.get(setting.ext, "").split()]
        for name in {_compact(name) + suffix for name in names for suffix in suffixes}:
            table[name].append(setting)
    return dict(table)
