"""What a material forms with another, and where it survives an element."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from hullcast.discovery.stability_task import StabilityTask
from hullcast.io.objects import MaterialLike
from hullcast.io.requests import Request, StabilityRequest
from hullcast.operations.context import Context, one_item
from hullcast.operations.declaration import Report, operation
from hullcast.plotting.reactions import draw_reactions, draw_window
from hullcast.prediction.results import Stability
from hullcast.reactions import windows
from hullcast.reactions.interfaces import interface_reactions
from hullcast.reactions.results import Reactions, Window

_CONDITIONS = "This is at 0 K, with no entropy or kinetics."
_OWN_ENERGY = {"formula": "MnNiO2", "formation_energy_per_atom": -1.55}


def _from_formula(value: object) -> object:
    return {"formula": value} if isinstance(value, str) else value


class ReactionRequest(Request):
    """Two materials that touch."""

    reactants: list[
        Annotated[StabilityRequest, BeforeValidator(_from_formula, str | StabilityRequest)]
    ] = Field(min_length=2, max_length=2, description="Formulas, or as /predict/ehull takes them")


class WindowRequest(StabilityRequest):
    """A material, and the element whose chemical potential varies."""

    element: str = Field(description="The element whose chemical potential varies, such as Li")


def stability_of(context: Context, material: object) -> Stability:
    """An earlier answer stands for itself."""
    if isinstance(material, Stability):
        return material
    return context.answer(StabilityTask, one_item(material, StabilityRequest, {}))


def _reaction_report(found: Reactions) -> Report:
    first, second = (reactant.formula for reactant in found.reactants)
    rows = [
        {
            f"share of {first}": f"{reaction.fraction:.3f}",
            "eV/atom": f"{reaction.energy_per_atom:.3f}",
            "reaction": reaction.equation,
        }
        for reaction in found.reactions
    ]
    outcome = f"react, down to {found.reaction_energy:.3f} eV/atom" if rows else "don't react"
    return Report(rows, _CONDITIONS, f"{first} and {second} {outcome}.")


@operation(
    "/reaction",
    ReactionRequest,
    lane="diagrams",
    tag="react",
    examples={
        "Two oxides": {"reactants": ["MnO2", "NiO"]},
        "An electrolyte and a cathode": {"reactants": ["Li3PS4", "LiCoO2"]},
        "With your own DFT energy": {"reactants": [_OWN_ENERGY, "O2"]},
    },
    materials=("first", "second"),
    material_request=StabilityRequest,
    draw=draw_reactions,
    command="react",
    report=_reaction_report,
)
def react(
    context: Context, first: "MaterialLike | Stability", second: "MaterialLike | Stability"
) -> Reactions:
    """Find what two materials form at an interface.

    It gives balanced equations with their energies in eV/atom, at 0 K and with no entropy or
    kinetics. It needs reference phases.

    >>> import hullcast
    >>> known = {"MgO": -3.05, "Al2O3": -3.43, "MgAl2O4": -3.37}
    >>> answer = hullcast.Predictor(references=known).react("MgO", "Al2O3")
    >>> answer.reactions[0].equation, round(answer.reaction_energy, 3)
    ('MgO + Al2O3 -> MgAl2O4', -0.049)
    """
    reactants = stability_of(context, first), stability_of(context, second)
    return interface_reactions(context.models, context.hull_references(), *reactants)


def _span(span: tuple[float, float | None]) -> str:
    low, high = span
    return f"{low:.2f} " + ("upwards" if high is None else f"to {high:.2f}")


def _window_report(found: Window) -> Report:
    rows = [
        {"range": _span(step.range), "uptake": f"{step.uptake:+z.3g}", "reaction": step.equation}
        for step in found.steps
    ]
    outcome = f"holds from {_span(found.window)}" if found.window else "has no window"
    if found.voltage_window:
        outcome += f" eV, which is {_span(found.voltage_window)} V"
    units = (
        f"Ranges are in eV below the chemical potential of {found.element}: volts, for Li or Na."
    )
    return Report(
        rows, f"{units} {_CONDITIONS}", f"Against {found.element}, {found.formula} {outcome}."
    )


@operation(
    "/stability-window",
    WindowRequest,
    lane="diagrams",
    tag="react",
    examples={
        "An oxide against oxygen": {"formula": "Mn3O4", "element": "O"},
        "An electrolyte's voltage window": {"formula": "Li3PS4", "element": "Li"},
    },
    materials=("material",),
    material_request=StabilityRequest,
    draw=draw_window,
    command="window",
    report=_window_report,
)
def stability_window(
    context: Context, material: "MaterialLike | Stability", element: object
) -> Window:
    """Find where a compound survives an element's chemical potential.

    The range is in eV below the element's own, at 0 K and with no entropy or kinetics. For Li or Na
    that is the electrochemical window, in volts. It needs reference phases.

    >>> import hullcast
    >>> hullcast.Predictor(references={"LiF": -3.17}).stability_window("LiF", "Li").window
    (0.0, 6.34)
    """
    found = stability_of(context, material)
    return windows.stability_window(context.models, context.hull_references(), found, str(element))
