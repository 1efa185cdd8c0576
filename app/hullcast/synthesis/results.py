"""What a synthesis answers."""

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.io.spreadsheet import FlatRow, Tabular
from hullcast.prediction.results import Interval, Result, Stability, StatedConditions
from hullcast.reactions.results import Isotherm


class Route(Result):
    """One set of precursors. Its energies are in eV for each atom of the target."""

    precursors: list[str]
    equation: str
    reaction_energy: float = Field(description="Of that equation. It runs downhill if negative")
    reaction_energy_interval: Interval = Field(description="Its 90% interval")
    last_step_energy: float | None = Field(
        description="The driving force that is left to form the target, once the precursors have "
        "decomposed and reacted in pairs. Null where they lose a gas that the target needs"
    )
    onset_temperature: float | None = Field(
        description="In K, from which the equation runs downhill. 300 means that it does at "
        "300 K, and null not by 2000. Atoms may need more heat to move"
    )
    onset_temperature_interval: Interval | None = Field(
        description="Its 90% interval, within 300 to 2000 K"
    )
    competing: list[str] = Field(description="Solids that may form instead, or on the way")
    masses: dict[str, float] = Field(description="Grams of each precursor for a gram of target")


class Synthesis(Result, Tabular):
    """Where a target is stable, and the routes to it. Melting and kinetics are left out."""

    target: Stability
    conditions: StatedConditions = Field(description="As given, or else as they were chosen")
    stable_range: Interval | None = Field(
        description="In K, within 300 to 2000, where it is stable in this atmosphere"
    )
    stable_range_intervals: tuple[Interval, Interval] | None = Field(
        description="The 90% intervals of the two ends, if it is stable at all"
    )
    oxygen_range: Interval | None = Field(
        description="In bar of O2, within 0 to 100, where it keeps its oxygen at this temperature"
    )
    oxygen_range_intervals: tuple[Interval, Interval] | None = Field(
        description="The 90% intervals of the two ends"
    )
    oxygen_map: list[Isotherm] = Field(description="Its phases at each 100 K", repr=False)
    routes: list[Route] = Field(description="Best first")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return f"{self.target.formula}-routes"

    def flat_rows(self) -> tuple[list[FlatRow], list[str]]:
        """Without a route, one row says why."""
        own = {
            "formula": self.target.formula,
            **self.conditions.columns(),
            "verdict": self.target.verdict,
        }
        last = {"warning_codes": " ".join(notice.code for notice in self.warnings)}
        routes = [dict(zip(_COLUMNS, _cells(route), strict=True)) for route in self.routes]
        return [own | route | last for route in routes or [{}]], [*own, *_COLUMNS, *last]


_COLUMNS = (
    *("precursors", "equation", "reaction_energy", "reaction_energy_low", "reaction_energy_high"),
    *("last_step_energy", "onset_temperature", "onset_low", "onset_high", "competing", "masses"),
)


def _cells(route: Route) -> tuple[object, ...]:
    return (
        " + ".join(route.precursors),
        route.equation,
        route.reaction_energy,
        *route.reaction_energy_interval,
        route.last_step_energy,
        route.onset_temperature,
        *(route.onset_temperature_interval or (None, None)),
        ", ".join(route.competing),
        " + ".join(f"{grams:.4f} g {formula}" for formula, grams in route.masses.items()),
    )
