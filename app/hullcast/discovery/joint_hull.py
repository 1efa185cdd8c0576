"""The joint hull: that of the reference phases together with all that one request has found."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from pydantic import Field

from hullcast.core.conditions import Conditions
from hullcast.core.errors import Notice
from hullcast.prediction.results import Product, Stability, TableRow, in_words
from hullcast.thermo.hull import ON_HULL, Hull, HullPoint, Phase
from hullcast.thermo.references import References
from hullcast.thermo.stability import UNFAVOURABLE, is_within_threshold


class Competitor(Stability):
    """A result that is also measured against the request's others. Its verdict ignores them."""

    joint_hull_distance: float | None = Field(
        default=None,
        description="In eV/atom above the hull of the references and of all that this request "
        "found. Never negative. Null without a structure, or where the verdict is withheld",
    )
    joint_decomposition: list[Product] | None = Field(
        default=None,
        description="The phases on that joint hull at this composition. Null where the learned "
        "hull lies lower",
    )

    @property
    def is_outcompeted(self) -> bool:
        """Whether it could be stable on its own, but other results of the request lie lower."""
        return any(notice.code == "outcompeted" for notice in self.warnings)

    @property
    def rank(self) -> tuple[float, ...]:
        """A key for `sorted`, which puts outcompeted results after the others."""
        return self.verdict == "withheld", self.is_outcompeted, *super().rank

    def _values(self) -> TableRow:
        products = {"joint_decomposition": in_words(self.joint_decomposition)}
        return super()._values() | self._pick("joint_hull_distance") | products


CompetitorT = TypeVar("CompetitorT", bound=Competitor)


def finds_among(results: Iterable[Stability]) -> Hull:
    """A hull of the results that lie below the known hull, since no others can change it."""
    return Hull(
        result.phase
        for result in results
        if result.hull_distance < 0 and len(result.composition) > 1 and result.is_usable
    )


def with_joint_hull(
    results: Sequence[CompetitorT],
    references: References,
    finds: Hull | None = None,
    conditions: Conditions | None = None,
) -> list[CompetitorT]:
    """Each result with its joint hull distance. The `finds` are by default among these results."""
    phases = [result.phase for result in results]
    compositions = [phase.composition for phase in phases]
    finds = finds or finds_among(results)
    hull = references.hull_at(conditions).extended(finds, (c.numbers for c in compositions))
    return list(map(_with_joint, results, phases, hull.at(compositions)))


def _with_joint(result: CompetitorT, phase: Phase, point: HullPoint) -> CompetitorT:
    if result.verdict == "withheld":
        return result
    own, joint = result.energy_above_hull, phase.energy - point.energy
    # A learned hull has no phases to mix with the finds, and may lie lower than they do.
    is_lower = joint > own - ON_HULL or result.hull_method == "convex-hull"
    distance, products = round(max(own, joint), 9), Product.all_of(point) if is_lower else None
    warnings = [notice for notice in result.warnings if notice.code != "outcompeted"]
    # Where it lay above the threshold already, only the further rise counts against it.
    lost = distance if is_within_threshold(own) else distance - own
    if result.verdict not in UNFAVOURABLE and not is_within_threshold(lost):
        names = " + ".join(product.formula for product in products or ())
        message = (
            f"Beside the other finds it lies {distance:.3f} eV/atom above the hull, and would turn "
            f"into {names}. Its own verdict leaves those finds out."
        )
        warnings.append(Notice(code="outcompeted", message=message))
    joined = {"joint_hull_distance": distance, "joint_decomposition": products}
    return result.model_copy(update=joined | {"warnings": warnings})
