"""The candidates and the phase diagram of a chemical system."""

from collections.abc import Iterable

from hullcast.discovery.results import Screen
from hullcast.discovery.screen import screen_system
from hullcast.io.objects import system_of
from hullcast.io.requests import ScreenRequest, request_from
from hullcast.operations.context import Context
from hullcast.operations.declaration import Report, operation
from hullcast.plotting.diagram_data import Diagram, diagram_of
from hullcast.plotting.phase_diagram import draw_phase_diagram

_NEW_AND_NEUTRAL = {"in_references": False, "charge_neutral": True}


def _report(found: Screen) -> Report:
    counts = f"the best {len(found.candidates)} of {found.evaluated:,} compositions"
    return Report(found.candidates, f"{found.system}: {counts}, after {found.searched} searches.")


@operation(
    "/screen",
    ScreenRequest,
    lane="screens",
    examples={
        "The most promising ten": {"system": "Mn-Ni-O", "limit": 10},
        "Neutral, and not in the references": {"system": ["Li", "Fe", "O"], **_NEW_AND_NEUTRAL},
    },
    command="screen",
    report=_report,
)
def screen(
    context: Context,
    system: str | Iterable[object],
    *,
    max_subscript: int | None = None,
    max_atoms: int | None = None,
    include_subsystems: bool = False,
    max_hull_distance: float | None = None,
    min_probability: float | None = None,
    in_references: bool | None = None,
    computed: bool | None = None,
    charge_neutral: bool | None = None,
    limit: int = 50,
    structures: int = 10,
    temperature: float | str | None = None,
    atmosphere: str | dict[str, float] | None = None,
) -> Screen:
    """Rank the compounds of a chemical system by their chance of being stable.

    The best candidates that nobody has computed get a structure search.

    >>> import hullcast
    >>> hullcast.screen("Mn-Ni-O", max_subscript=8, limit=5, structures=1).evaluated
    439
    """
    request = request_from(ScreenRequest, locals(), system=system_of(system))
    return screen_system(context.models, context.hull_references(), request)


@operation("/phase-diagram/{system:path}", ScreenRequest, lane="diagrams", draw=draw_phase_diagram)
def diagram(context: Context, **fields: object) -> Diagram:
    """Draw a binary or ternary phase diagram.

    It has the known phases and their tie lines, and the candidates coloured by hull distance.
    """
    request = request_from(ScreenRequest, fields)
    return diagram_of(context.models, context.hull_references(), request)
