"""The names by which crystallographers know the common structure types."""

import csv
from collections.abc import Sequence
from importlib.resources import files

from hullcast_training.data import Rows, composition_of
from hullcast_training.structure_types.grouping import Family


def common_names(train: Rows, families: Sequence[Family]) -> dict[int, str]:
    """By family. A name goes to those that hold one of its textbook examples."""
    family_of = {
        (train.materials[row].composition, family.first.space_group): number
        for number, family in enumerate(families)
        for row in family.rows
    }
    table = (files(__package__) / "names.csv").read_text(encoding="utf-8").splitlines()
    names: dict[int, str] = {}
    for name, space_group, examples in csv.reader(table[1:]):
        for formula in examples.split():
            if (number := family_of.get((composition_of(formula), int(space_group)))) is not None:
                names.setdefault(number, name)
    return names
