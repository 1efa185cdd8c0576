"""Space groups, point groups and crystal systems, and how they nest."""

from dataclasses import dataclass
from typing import Literal

import gemmi

SymmetryLevel = Literal["crystal_system", "point_group", "space_group"]
LEVELS_FINEST_FIRST: tuple[SymmetryLevel, ...] = ("space_group", "point_group", "crystal_system")

SPACE_GROUPS = range(1, 231)
_GROUPS = {number: gemmi.find_spacegroup_by_number(number) for number in SPACE_GROUPS}
POINT_GROUPS = tuple(dict.fromkeys(group.point_group_hm() for group in _GROUPS.values()))
CRYSTAL_SYSTEMS = tuple(dict.fromkeys(group.crystal_system_str() for group in _GROUPS.values()))
CLASS_COUNTS: dict[SymmetryLevel, int] = {
    "crystal_system": len(CRYSTAL_SYSTEMS),
    "point_group": len(POINT_GROUPS),
    "space_group": len(SPACE_GROUPS),
}


@dataclass(frozen=True, slots=True)
class Symmetry:
    """What is known of a crystal's symmetry. A finer level always comes with the coarser ones."""

    crystal_system: str | None = None
    point_group: str | None = None
    space_group: int | None = None

    def class_at(self, level: SymmetryLevel) -> int:
        """The class's number at this level, counted from 1, or 0 where it is not known."""
        if level == "space_group":
            return self.space_group or 0
        if level == "point_group":
            return POINT_GROUPS.index(self.point_group) + 1 if self.point_group else 0
        return CRYSTAL_SYSTEMS.index(self.crystal_system) + 1 if self.crystal_system else 0

    def allows(self, space_group: int) -> bool:
        """Whether a crystal of that space group has this symmetry."""
        whole = SYMMETRY_OF_SPACE_GROUP[space_group]
        return all(getattr(self, lv) in (None, getattr(whole, lv)) for lv in LEVELS_FINEST_FIRST)

    def coarsened_to(self, level: SymmetryLevel | None) -> "Symmetry":
        """Forget everything finer than `level`."""
        return Symmetry(
            self.crystal_system if level else None,
            self.point_group if level in ("point_group", "space_group") else None,
            self.space_group if level == "space_group" else None,
        )


UNKNOWN_SYMMETRY = Symmetry()
SYMMETRY_OF_SPACE_GROUP = {
    number: Symmetry(group.crystal_system_str(), group.point_group_hm(), number)
    for number, group in _GROUPS.items()
}

# Today's symbols for the five groups with a double glide plane; gemmi keeps the older ones.
_DOUBLE_GLIDE_SYMBOLS = {39: "Aem2", 41: "Aea2", 64: "Cmce", 67: "Cmme", 68: "Ccce"}


def space_group_symbol(number: int) -> str:
    """The short Hermann-Mauguin symbol of the standard setting, such as P21/c or R-3c."""
    group = _GROUPS[number]
    if group.crystal_system_str() == "monoclinic":
        return group.short_name()
    return _DOUBLE_GLIDE_SYMBOLS.get(number, group.hm.replace(" ", ""))
