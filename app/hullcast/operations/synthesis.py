"""Where a target is stable, and how it might be made."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field

from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError
from hullcast.discovery.stability_task import StabilityTask
from hullcast.io.conditions import read_conditions
from hullcast.io.items import request_items
from hullcast.io.objects import MaterialLike, as_list, cell_text
from hullcast.io.requests import ConditionsRequest, StabilityRequest, Words, request_from
from hullcast.operations.context import Context
from hullcast.operations.declaration import Report, operation
from hullcast.operations.reactions import FormulaOrMaterial, read_once, stability_of
from hullcast.plotting.oxygen_map import draw_synthesis
from hullcast.prediction.results import Failure, Interval, Stability
from hullcast.prediction.wording import pressures_in_words, with_interval
from hullcast.synthesis.planning import choose_conditions, plan_synthesis
from hullcast.synthesis.ranges import USUAL_TEMPERATURE
from hullcast.synthesis.results import Route, Synthesis
from hullcast.synthesis.shelf import simple_solids, usual_precursors
from hullcast.thermo.vibrations import gases


def _formulas(words: list[str]) -> list[str]:
    """A space or a decimal comma may be part of a formula, as in `Fe2 O3` or `Li0,5CoO2`."""
    parts = (part.strip() for word in words for part in re.split(r"[;+]|,(?!\d)", word))
    return list(filter(None, parts))


class SynthesisOptions(ConditionsRequest):
    precursors: Annotated[list[str] | None, Words(_formulas, "BaCO3,TiO2")] = Field(
        None,
        min_length=1,
        max_length=12,
        description="The formulas to choose from. By default, those that a laboratory buys",
    )
    temperature: float | str | None = Field(
        None, description="In kelvin, or as in 900C. By default, 1073 K or the nearest that suits"
    )
    atmosphere: str | dict[str, float] | None = Field(
        None,
        description="air, oxygen, inert, closed, or partial pressures in bar, as in O2=1e-15. By "
        "default, the first of those that suits",
    )
    search: bool | None = Field(
        None, description="Finds the target's structure, if it is a formula"
    )
    limit: int = Field(10, ge=1, le=100, description="The most routes to return")


class SynthesisRequest(SynthesisOptions):
    """A target, and perhaps the precursors and conditions to make it with."""

    target: FormulaOrMaterial = Field(
        description="A formula, or as /predict/ehull takes a material"
    )


def _row(route: Route) -> dict[str, str]:
    onset = "none" if route.onset_temperature is None else f"{route.onset_temperature:.0f}"
    return {
        "reaction": route.equation,
        "eV/atom": with_interval(route.reaction_energy, route.reaction_energy_interval),
        "last step": "" if route.last_step_energy is None else f"{route.last_step_energy:z.3f}",
        "onset, K": onset + _span(route.onset_temperature_interval),
        "grams for 1 g": " + ".join(f"{grams:.4f}" for grams in route.masses.values()),
        "competing": ", ".join(route.competing[:3]),
    }


def _span(bounds: Interval | None) -> str:
    return f" ({bounds[0]:.0f} to {bounds[1]:.0f})" if bounds and bounds[0] < bounds[1] else ""


def _report(found: Synthesis) -> Report:
    target = found.target
    distance = with_interval(target.hull_distance, target.hull_distance_interval)
    verdict = f"{target.verdict.replace('_', ' ')}, with a hull distance of {distance} eV/atom"
    lines = [f"At {found.conditions.plain}, {target.formula} is {verdict}."]
    if found.stable_range and (ends := found.stable_range_intervals):
        low, high = (f"{k:.0f}{_span(b)}" for k, b in zip(found.stable_range, ends, strict=True))
        lines.append(f"In this atmosphere it is stable from {low} to {high} K, unless it melts.")
    if found.oxygen_range:
        pressures = pressures_in_words(found.oxygen_range)
        lines.append(f"At this temperature it holds in {pressures} bar of O2.")
    remark = "Energies are for each atom of the target. Intervals hold 90% of the time."
    return Report(list(map(_row, found.routes)), remark, "\n".join(lines))


@operation(
    "/synthesis",
    SynthesisRequest,
    lane="searches",
    tag="react",
    examples={
        "From the usual precursors": {"target": "LiFePO4"},
        "From your own": {
            "target": "BaTiO3",
            "precursors": ["BaCO3", "TiO2"],
            "temperature": 1273,
            "atmosphere": "air",
        },
    },
    materials=("target",),
    material_request=StabilityRequest,
    draw=draw_synthesis,
    command="synthesis",
    report=_report,
)
def synthesis(
    context: Context,
    target: "MaterialLike | Stability",
    precursors: Iterable[object] | None = None,
    *,
    temperature: float | str | None = None,
    atmosphere: str | dict[str, float] | None = None,
    search: bool | None = None,
    limit: int = 10,
) -> Synthesis:
    """Find where a target is stable, and routes to it.

    It gives the range of temperatures in K and of oxygen pressures in bar, and balanced reactions
    with the masses to weigh out. Melting, vacancies and kinetics are left out, and the ranking has
    not been tested against experiments. It needs all that `hullcast references fetch` gets.

    >>> import hullcast
    >>> found = hullcast.synthesis("BaTiO3", ["BaCO3", "TiO2"], temperature=1273, atmosphere="air")
    >>> found.routes[0].equation, round(found.routes[0].masses["TiO2"], 3)  # in grams
    ('BaCO3 + TiO2 -> BaTiO3 + CO2', 0.342)
    """
    typed = None if precursors is None else _formulas(list(map(cell_text, as_list(precursors))))
    request = request_from(SynthesisOptions, locals(), precursors=typed)
    given = read_conditions(
        USUAL_TEMPERATURE if temperature is None else request.temperature, request.atmosphere
    )
    assert given
    references, material = context.hull_references(), read_once(target, search=request.search)
    cold = stability_of(context, material, None)
    kelvin = None if temperature is None else given.temperature
    conditions = choose_conditions(references, cold, kelvin, None if atmosphere is None else given)
    composition = cold.phase.composition
    formulas = typed or usual_precursors(composition, simple_solids(references, composition))
    return plan_synthesis(
        references,
        stability_of(context, material, conditions),
        _precursors(context, formulas, cold, conditions, are_given=bool(typed)),
        conditions,
        limit=request.limit,
        are_given=bool(typed),
    )


def _precursors(
    context: Context,
    formulas: Sequence[str],
    target: Stability,
    conditions: Conditions,
    *,
    are_given: bool,
) -> list[Stability]:
    """Of the usual ones, only those that DFT has computed."""
    answers = context.predict(StabilityTask, list(request_items(formulas, StabilityRequest)))
    solids = {}
    for formula, answer in zip(formulas, answers, strict=True):
        if isinstance(answer, Failure):
            if are_given:
                raise InputError(answer.error.code, f"Among the precursors: {answer.error.detail}")
        elif (composition := answer.phase.composition) == target.phase.composition:
            raise InputError("invalid_request", f"The precursor {formula} is the target itself.")
        elif gas := gases().get(composition):
            if gas.formula not in dict(conditions.supplied):
                raise InputError(
                    "invalid_request", f"{gas.formula} is a gas. Give it in the atmosphere."
                )
        elif are_given or answer.energy_source != "predicted":
            solids[composition] = answer
    context.hull_references().gibbs.check_elements({z for c in solids for z in c.numbers})
    return list(solids.values())
