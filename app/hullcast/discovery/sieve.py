"""Works out which of a generator's cells are stable, unique and new."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from hullcast.core.errors import InputError
from hullcast.discovery.duplicates import KnownStructures, Placed, duplicates, matching_order
from hullcast.discovery.joint_hull import finds_among, with_joint_hull
from hullcast.discovery.ordering import orderings_of
from hullcast.discovery.triage import Marks, Novelty, Summary, Triage, Triaged
from hullcast.io.requests import TriageOptions
from hullcast.models.registry import Registry
from hullcast.prediction.cores import on_cores
from hullcast.prediction.results import Failure, RelaxedStructure
from hullcast.thermo.hull import STABILITY_THRESHOLD, Hull
from hullcast.thermo.references import References
from hullcast.thermo.stability import FAVOURABLE

_AT_ONCE = 200


@dataclass(frozen=True)
class Sieve:
    """Triages relaxed cells. The known structures are relaxed too, for a fair comparison."""

    models: Registry
    references: References
    options: TriageOptions
    cores: int | None = 1

    def triage(
        self,
        results: Iterable[RelaxedStructure | Failure],
        known: Iterable[RelaxedStructure | Failure],
        passed_over: Sequence[str] = (),
    ) -> Triage:
        own = KnownStructures((place, checked_known(place, r)) for place, r in enumerate(known))
        answers = dict(enumerate(results))
        relaxed = {p: r for p, r in answers.items() if isinstance(r, RelaxedStructure)}
        in_order = sorted(relaxed.items(), key=lambda placed: matching_order(placed[1]))
        sieved = self.sieved(lambda: in_order, own, finds_among(relaxed.values()))
        rows = (answers | {row.place: row for row in sieved}).values()
        marks = Counter(row.marks if isinstance(row, Triaged) else Marks() for row in rows)
        summary = Summary.of(marks, self.options)
        return Triage(results=list(rows), summary=summary, passed_over=list(passed_over))

    def sieved(
        self, results: Callable[[], Iterable[Placed]], known: KnownStructures, finds: Hull
    ) -> Iterator[Triaged]:
        """`results` gives cells in `matching_order`, and is called twice so that none is held.

        Cells of different compositions may be sieved apart.
        """
        lowest: dict[int, int] = {}
        # The structures that aren't new, by their lowest cell's place, with any index in `known`.
        matches: dict[int, int | None] = {}
        for place, result, other in duplicates(results()):
            own = lowest[place] = place if other is None else other
            if matches.get(own) is None:
                match = known.find(result)
                if match is not None or _novelty(result) == "known":
                    matches[own] = match
        rows = (self._marked(place, result, lowest[place], matches) for place, result in results())
        parts = iter(lambda: list(islice(rows, _AT_ONCE)), [])

        def finished(part: list[Triaged]) -> list[Triaged]:
            return self._with_orderings(with_joint_hull(part, self.references, finds))

        return chain.from_iterable(on_cores(finished, parts, self.cores))

    def _marked(
        self, place: int, result: RelaxedStructure, lowest: int, matches: Mapping[int, int | None]
    ) -> Triaged:
        furthest = self.options.max_hull_distance
        # A verdict may follow DFT, where the predicted energy is known to lie too high.
        is_vouched_for = result.verdict in FAVOURABLE and furthest >= STABILITY_THRESHOLD
        return result.recast(
            Triaged,
            place=place,
            duplicate_of=None if lowest == place else lowest,
            novelty="known" if lowest in matches else _novelty(result),
            matches_known=matches.get(lowest),
            is_stable=result.is_usable and (result.hull_distance <= furthest or is_vouched_for),
        )

    def _with_orderings(self, rows: list[Triaged]) -> list[Triaged]:
        due = {
            at: row.crystal()
            for at, row in enumerate(rows if self.options.ordering else ())
            if row.is_stable and row.duplicate_of is None and row.basis != "disordered"
        }
        found = dict(zip(due, orderings_of(list(due.values()), self.models.potential), strict=True))
        return [row.model_copy(update={"ordering": found.get(at)}) for at, row in enumerate(rows)]


def checked_known(place: int, result: RelaxedStructure | Failure) -> RelaxedStructure:
    """Refuses a known structure that failed, since its copies would otherwise pass for new."""
    if isinstance(result, Failure):
        where = f" ({result.source.file})" if result.source else ""
        detail = f"The known structure at place {place}{where} can't be used. {result.error.detail}"
        raise InputError(result.error.code, detail)
    return result


def _novelty(result: RelaxedStructure) -> Novelty | None:
    if result.computed is None:
        return None
    # Where only the references hold its formula, it may well be their phase.
    if result.is_computed is not False:
        return "known"
    return "new_space_group" if result.computed else "new_composition"
