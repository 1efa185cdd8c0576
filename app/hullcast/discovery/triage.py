"""What a triage answers: whether each cell is stable, unique and new, and how many are."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

from pydantic import Field, computed_field

from hullcast.discovery.bundles import Bundle, WithCells
from hullcast.discovery.joint_hull import Competitor
from hullcast.io.requests import TriageOptions
from hullcast.prediction.results import (
    Batch,
    Failure,
    Ordering,
    RelaxedStructure,
    Result,
    Results,
    TableRow,
    ordering_columns,
)
from hullcast.thermo.hull import ON_HULL
from hullcast.thermo.stability import FAVOURABLE

Novelty = Literal["new_composition", "new_space_group", "known"]

# In kelvin. Most solids are made at about this, and keep the order that they had there.
SYNTHESIS_TEMPERATURE = 1000


class Marks(NamedTuple):
    """The yes-or-no facts about a cell that a summary counts. All are None for one that failed."""

    is_stable: bool | None = None
    is_unique: bool | None = None
    is_new: bool | None = None  # None without the list of computed phases
    survives: bool | None = None
    is_likely_stable: bool | None = None
    is_on_hull: bool | None = None
    stays_ordered: bool | None = None


class Triaged(RelaxedStructure, Competitor):
    """A relaxed cell, with whether it is stable, unique and new."""

    place: int = Field(description="Its index among the results, from 0")
    duplicate_of: int | None = Field(
        description="The `place` of the lowest cell with the same structure. Null for that cell"
    )
    novelty: Novelty | None = Field(
        description="`known` where DFT has computed its formula and space group, or it matches one "
        "of the caller's `known` structures. Else null without the list of computed phases"
    )
    matches_known: int | None = Field(
        description="The index of the same structure among the caller's `known` ones, if any"
    )
    is_stable: bool = Field(
        description="Whether it lies within `max_hull_distance` of the hull, and its verdict isn't "
        "withheld. That is usually looser than the verdict's 0.025 eV/atom"
    )
    ordering: Ordering | None = Field(
        default=None,
        description="How easily its sites would disorder. Null unless it is stable and unique, and "
        "two elements could share sites",
    )

    @property
    def is_new(self) -> bool:
        return self.novelty in ("new_composition", "new_space_group")

    @property
    def survives(self) -> bool:
        """Whether it is stable and unique, and its `novelty` is anything but `known`."""
        return self.is_stable and self.duplicate_of is None and self.novelty != "known"

    @property
    def stays_ordered(self) -> bool:
        """False for a disordered cell, and for one whose elements would mix by 1000 K."""
        is_mixed = self.ordering and self.ordering.temperature <= SYNTHESIS_TEMPERATURE
        return self.basis != "disordered" and not is_mixed

    @property
    def rank(self) -> tuple[float, ...]:
        """Compounds come before mere orderings of a solid solution."""
        is_withheld, *rest = super().rank
        return is_withheld, not self.stays_ordered, *rest

    @property
    def marks(self) -> Marks:
        return Marks(
            self.is_stable,
            self.duplicate_of is None,
            None if self.computed is None else self.is_new,
            self.survives,
            self.verdict in FAVOURABLE,
            self.is_usable and self.hull_distance <= ON_HULL,
            self.stays_ordered,
        )

    def _values(self) -> TableRow:
        names = ("place", "is_stable", "duplicate_of", "novelty", "matches_known", "survives")
        return super()._values() | self._pick(*names) | ordering_columns(self.ordering)


class Summary(Result):
    """Counts of cells. Those of new cells are null without the list of computed phases."""

    total: int
    failed: int = Field(description="Cells that couldn't be read or used")
    unique: int = Field(description="Cells that are the lowest of their structure")
    new: int | None = Field(description="Cells of a new composition or space group")
    max_hull_distance: float = Field(
        description="In eV/atom, how far above the hull a `stable` cell may lie"
    )
    stable: int = Field(description="Cells within `max_hull_distance`, often called metastable")
    stable_unique_new: int | None = Field(description="The survivors: cells that are all three")
    likely_stable: int | None = Field(
        description="Cells whose verdict puts them within 0.025 eV/atom of the hull"
    )
    likely_stable_unique_new: int | None
    on_hull: int | None = Field(description="Cells with a hull distance of 0 or less")
    on_hull_unique_new: int | None
    ordered_survivors: int | None = Field(
        description="Survivors that would still be ordered at 1000 K. Null without `ordering`"
    )

    @classmethod
    def of(cls, counts: Mapping[Marks, int], options: TriageOptions) -> Self:
        """From the number of cells that have each set of marks."""
        judged = {marks: n for marks, n in counts.items() if marks.is_stable is not None}

        def count(*names: str) -> int | None:
            values = {marks: [getattr(marks, name) for name in names] for marks in judged}
            if any(None in own for own in values.values()):
                return None
            return sum(judged[marks] for marks, own in values.items() if all(own))

        unique_new, total = ("is_unique", "is_new"), sum(counts.values())
        ordered = count("is_stable", *unique_new, "stays_ordered")
        return cls(
            total=total,
            failed=total - sum(judged.values()),
            unique=count("is_unique") or 0,
            new=count("is_new"),
            max_hull_distance=options.max_hull_distance,
            stable=count("is_stable") or 0,
            stable_unique_new=count("is_stable", *unique_new),
            likely_stable=count("is_likely_stable"),
            likely_stable_unique_new=count("is_likely_stable", *unique_new),
            on_hull=count("is_on_hull"),
            on_hull_unique_new=count("is_on_hull", *unique_new),
            ordered_survivors=ordered if options.ordering else None,
        )


class Triage(Batch, WithCells):
    """A result for each cell, in the order given, and their counts."""

    results: list[Triaged | Failure]
    summary: Summary

    @computed_field(description="The places of the survivors among these results, best first")  # type: ignore[prop-decorator]
    @property
    def survivor_places(self) -> list[int]:
        return [row.place for row in self.survivors]

    @property
    def survivors(self) -> Results[Triaged]:
        """The stable, unique and new ones, most promising first."""
        kept = (row for row in self.results if isinstance(row, Triaged) and row.survives)
        return Results(sorted(kept, key=lambda row: row.rank))

    @property
    def file_name(self) -> str:
        return "triage"

    @property
    def rows(self) -> list[Triaged | Failure]:
        return self.results

    def bundle(self) -> Bundle:
        """Of the survivors alone."""
        return Bundle.of("survivors", self.survivors)

    def to_json(self, *, with_columns: bool = False) -> str:
        rest = self.model_dump(mode="json", exclude={"results"})
        return Results(self.results).to_json(with_columns=with_columns, **rest)
