"""The list of every phase that the Materials Project has computed, stable or not."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Annotated, NamedTuple, Self

from pydantic import Field, TypeAdapter

from hullcast.core.composition import Composition
from hullcast.core.errors import quote, references_error
from hullcast.core.limits import FORMULA_CHARACTERS
from hullcast.io.archives import decompressed
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.formulas.markup import FormulaError
from hullcast.thermo.published import read_published

NAME = "computed-phases"
# Release 2023.11.1 (CC BY 4.0), as the dara project publishes it (MIT).
URL = (
    "https://raw.githubusercontent.com/CederGroupHub/dara/621e38a700cb/"
    "src/dara/data/mp_struct_info.json.gz"
)
SHA256 = "ca3e6ca4519edacf637a60d8b0f13c6a6e871eed5d5ff7737432433555ae696e"

_Distance = Annotated[float, Field(ge=-1e-3, allow_inf_nan=False)]
_SpaceGroup = Annotated[int, Field(ge=1, le=230)]
_PublishedList = dict[str, list[tuple[_Distance | None, tuple[str, _SpaceGroup]]]]


class Computed(NamedTuple):
    energy_above_hull: float | None  # eV/atom; the Materials Project has none for a few
    space_group: int


class ComputedPhases:
    """Held as sorted lines, which take a tenth of the memory and time that objects would.

    A line such as `8:3,26:2 167 0.0` has the atomic numbers with their counts, the space group,
    and the energy above the hull or `None`. The database stores this text.
    """

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")

    @classmethod
    def read(cls, content: bytes) -> Self:
        """From the published form: JSON, gzipped or not, with rows for each formula."""
        lines: list[str] = []
        for formula, rows in _parsed(content).items():
            try:
                key = _key(Composition.of(count_atoms(formula[:FORMULA_CHARACTERS])))
            except FormulaError as error:
                raise references_error(
                    f"The formula {quote(formula)} can't be read: {error}."
                ) from None
            lines += (f"{key}{group} {distance}" for distance, (_, group) in rows)
        if not lines:
            raise references_error("The list of computed phases is empty.")
        return cls("\n".join(sorted(lines)))

    @property
    def text(self) -> str:
        return "\n".join(self._lines)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, composition: Composition) -> bool:
        place = bisect_left(self._lines, key := _key(composition))
        return place < len(self._lines) and self._lines[place].startswith(key)

    def stable(self) -> list[Composition]:
        """The compositions that have a phase on the Materials Project's hull."""
        return _compositions(line for line in self._lines if line.endswith(" 0.0"))

    def containing(self, elements: Collection[int]) -> list[Composition]:
        """The compositions that hold all of these elements, and perhaps others."""
        holds_them = re.compile(".*".join(rf"\b{z}:" for z in sorted(elements))).search
        return _compositions(filter(holds_them, self._lines))

    def lowest_distance(self, composition: Composition) -> float | None:
        """The lowest phase's energy above the Materials Project's hull, in eV/atom."""
        return next((phase.energy_above_hull for phase in self.of(composition)), None)

    def of(self, composition: Composition) -> list[Computed]:
        """The composition's phases, lowest first."""
        key = _key(composition)
        lines = self._lines[bisect_left(self._lines, key) : bisect_left(self._lines, key + "~")]
        rows = (line.split()[1:] for line in lines)
        found = [Computed(None if e == "None" else max(float(e), 0.0), int(n)) for n, e in rows]
        return sorted(found, key=lambda row: (row.energy_above_hull is None, row))


def is_computed_list(content: bytes) -> bool:
    """Whether a file is the JSON list of computed phases, and not a table of energies."""
    return decompressed(content)[:100].decode("utf-8-sig", "replace").lstrip().startswith("{")


def _parsed(content: bytes) -> _PublishedList:
    example = '{"Li2O2": [[0.0, ["P6_3/mmc", 194]]]}'
    return read_published(
        content, TypeAdapter(_PublishedList), "a list of computed phases", example
    )


def _key(composition: Composition) -> str:
    pairs = zip(composition.numbers, composition.counts, strict=True)
    return ",".join(f"{z}:{count}" for z, count in pairs) + " "


def _compositions(lines: Iterable[str]) -> list[Composition]:
    keys = dict.fromkeys(line.partition(" ")[0] for line in lines)
    numbers = (tuple(map(int, re.split("[:,]", key))) for key in keys)
    return [Composition(pairs[::2], pairs[1::2]) for pairs in numbers]
