"""What a material forms with another, and where it survives an element."""

from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError
from hullcast.discovery.stability_task import StabilityTask
from hullcast.io.items import Item
from hullcast.io.objects import MaterialLike
from hullcast.io.requests import ConditionsRequest, StabilityRequest, conditions_of, request_from
from hullcast.operations.context import Context, one_item
from hullcast.operations.declaration import Report, operation
from hullcast.plotting.reactions import draw_reactions, draw_window
from hullcast.prediction.results import Interval, Stability, StatedConditions
from hullcast.prediction.wording import conditions_in_words, pressures_in_words, with_interval
from hullcast.reactions import windows
from hullcast.reactions.interfaces import interface_reactions
from hullcast.reactions.results import Reactions, Window

_OWN_ENERGY = {"formula": "MnNiO2", "formation_energy_per_atom": -1.55}


def _from_formula(value: object) -> object:
    return {"formula": value} if isinstance(value, str) else value


FormulaOrMaterial = Annotated[
    StabilityRequest, BeforeValidator(_from_formula, str | StabilityRequest)
]


class ReactionRequest(ConditionsRequest):
    """Two materials that touch."""

    reactants: list[FormulaOrMaterial] = Field(
        min_length=2, max_length=2, description="Formulas, or as /predict/ehull takes them"
    )


class WindowRequest(StabilityRequest):
    """A material, and the element whose chemical potential varies."""

    element: str = Field(description="The element whose chemical potential varies, such as Li")


def read_once(material: object, **fields: object) -> Item | Stability:
    """An upload can be read only once. An earlier answer stands for itself."""
    if isinstance(material, Item | Stability):
        return material
    return _with_fields(one_item(material, StabilityRequest, {}), fields)


def stability_of(context: Context, material: object, conditions: Conditions | None) -> Stability:
    stated, found = StatedConditions.of(conditions), read_once(material)
    if isinstance(found, Item):
        fields = stated.model_dump(exclude={"pressures"}) if stated else {}
        found = context.answer(StabilityTask, _with_fields(found, fields))
    if found.conditions not in (None, stated):
        detail = f"{found.formula} has conditions of its own. Give them once, for the whole call."
        raise InputError("invalid_request", detail)
    return found


def _with_fields(item: Item, fields: dict[str, object]) -> Item:
    """Those that the item sets itself stay."""
    if isinstance(request := item.request, InputError):
        return item
    unset = {name: value for name, value in fields.items() if getattr(request, name) is None}
    return replace(item, request=request.model_copy(update=unset))


def _reaction_report(found: Reactions) -> Report:
    first, second = (reactant.formula for reactant in found.reactants)
    rows = [
        {
            f"share of {first}": f"{reaction.fraction:.3f}",
            "eV/atom": with_interval(reaction.energy_per_atom, reaction.energy_interval),
            "reaction": reaction.equation,
        }
        for reaction in found.reactions
    ]
    outcome = f"react, down to {found.reaction_energy:.3f} eV/atom" if rows else "don't react"
    if found.conditions and any(one.treatment == "moved_to_hull" for one in found.reactants):
        outcome += ", once each has turned into what it would alone. See the warnings"
    return Report(rows, conditions_in_words(found.conditions), f"{first} and {second} {outcome}.")


@operation(
    "/reaction",
    ReactionRequest,
    lane="diagrams",
    tag="react",
    examples={
        "Two oxides": {"reactants": ["MnO2", "NiO"]},
        "An electrolyte and a cathode": {"reactants": ["Li3PS4", "LiCoO2"]},
        "With your own DFT energy": {"reactants": [_OWN_ENERGY, "O2"]},
        "In a furnace": {"reactants": ["BaCO3", "TiO2"], "temperature": 1273, "atmosphere": "air"},
    },
    materials=("first", "second"),
    material_request=StabilityRequest,
    draw=draw_reactions,
    command="react",
    report=_reaction_report,
)
def react(
    context: Context,
    first: "MaterialLike | Stability",
    second: "MaterialLike | Stability",
    *,
    temperature: float | str | None = None,
    atmosphere: str | dict[str, float] | None = None,
) -> Reactions:
    """Find what two materials form at an interface.

    It gives balanced equations with their energies in eV/atom, with no kinetics. They are for
    0 K, unless a `temperature` is given. It needs reference phases.

    >>> import hullcast
    >>> known = {"MgO": -3.05, "Al2O3": -3.43, "MgAl2O4": -3.37}
    >>> answer = hullcast.Predictor(references=known).react("MgO", "Al2O3")
    >>> answer.reactions[0].equation, round(answer.reaction_energy, 3)
    ('MgO + Al2O3 -> MgAl2O4', -0.049)
    """
    conditions = conditions_of(request_from(ConditionsRequest, locals()))
    one, other = (stability_of(context, material, conditions) for material in (first, second))
    return interface_reactions(context.models, context.hull_references(), one, other, conditions)


def _span(span: tuple[float, float | None]) -> str:
    low, high = span
    return f"{low:.2f} " + ("upwards" if high is None else f"to {high:.2f}")


def _doubt(bounds: Interval | None) -> str:
    return f"{(bounds[1] - bounds[0]) / 2:.2f}" if bounds else ""


def _window_report(found: Window) -> Report:
    rows = [
        {
            "range": _span(step.range),
            **({"bar of O2": pressures_in_words(step.oxygen_range)} if step.oxygen_range else {}),
            **({"start ±": _doubt(step.start_interval)} if found.conditions else {}),
            "uptake": f"{step.uptake:+z.3g}",
            "reaction": step.equation,
        }
        for step in found.steps
    ]
    outcome = f"holds from {_span(found.window)}" if found.window else "has no window"
    if found.voltage_window:
        outcome += f" eV, which is {_span(found.voltage_window)} V"
    if found.oxygen_range:
        outcome += f" eV, which is {pressures_in_words(found.oxygen_range)} bar of O2"
    units = (
        f"Ranges are in eV below the chemical potential of {found.element}: volts, for Li or Na."
    )
    remark = f"{units} {conditions_in_words(found.conditions)}"
    return Report(rows, remark, f"Against {found.element}, {found.formula} {outcome}.")


@operation(
    "/stability-window",
    WindowRequest,
    lane="diagrams",
    tag="react",
    examples={
        "An oxide against oxygen": {"formula": "Mn3O4", "element": "O"},
        "An electrolyte's voltage window": {"formula": "Li3PS4", "element": "Li"},
        "Oxygen pressures in a furnace": {"formula": "Mn3O4", "element": "O", "temperature": 1273},
    },
    materials=("material",),
    material_request=StabilityRequest,
    draw=draw_window,
    command="window",
    report=_window_report,
)
def stability_window(
    context: Context,
    material: "MaterialLike | Stability",
    element: object,
    *,
    temperature: float | str | None = None,
    atmosphere: str | dict[str, float] | None = None,
) -> Window:
    """Find where a compound survives an element's chemical potential.

    The range is in eV below the element's own. For Li or Na that is the electrochemical window, in
    volts, and for O at a `temperature` it is given in bar too. It needs reference phases.

    >>> import hullcast
    >>> hullcast.Predictor(references={"LiF": -3.17}).stability_window("LiF", "Li").window
    (0.0, 6.34)
    """
    conditions = conditions_of(request_from(ConditionsRequest, locals()))
    found, references = stability_of(context, material, conditions), context.hull_references()
    return windows.stability_window(context.models, references, found, str(element), conditions)
