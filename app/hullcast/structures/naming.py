"""Names the structure type that a cell really has, whatever it was built as."""

from collections.abc import Sequence
from itertools import islice

from hullcast.core.material import Crystal
from hullcast.core.space_group import pearson_symbol
from hullcast.models.assignments import Assignment, stoichiometry, type_label
from hullcast.models.type_library import TypeLibrary
from hullcast.structures.matching import Comparable

_MOST_COMPARED = 4


def type_name(
    cell: Crystal,
    space_group: int,
    library: TypeLibrary,
    ranked: Sequence[tuple[Assignment, float]],
    built_as: int | None,
) -> str:
    """The name of a primitive cell's structure type, or else a label such as `AB2C4 oP28 (62)`."""
    alike = [
        assignment
        for assignment, _ in ranked
        if library.space_groups[assignment.kind] == space_group
        and not assignment.is_derived
        and assignment.atoms == len(cell.numbers)
    ]
    if any(assignment.kind == built_as for assignment in alike):
        return str(library.names[built_as])
    found = Comparable(cell)
    for assignment in islice(alike, _MOST_COMPARED):
        if found.matches(Comparable(library.build(assignment.kind, assignment.site_numbers))):
            return str(library.names[assignment.kind])
    pearson = pearson_symbol(space_group, len(cell.numbers))
    return type_label(stoichiometry(cell.composition.counts), pearson, space_group)
