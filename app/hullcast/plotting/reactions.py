"""Plots of an interface's reactions, and of a stability window."""

from collections.abc import Sequence

from hullcast.io.typography import with_subscripts
from hullcast.plotting.figures import ImageFormat, axes_with_key, image_of
from hullcast.plotting.oxygen_map import draw_oxygen_map
from hullcast.prediction.results import Product, StatedConditions
from hullcast.prediction.wording import conditions_in_words
from hullcast.reactions.results import Reactant, Reactions, Window

_BLUE, _ORANGE = "#0072b2", "#d55e00"
_OPEN_END = 1.0  # eV drawn past the last step


def draw_reactions(answer: Reactions, image_format: ImageFormat) -> bytes:
    first, second = (with_subscripts(reactant.formula) for reactant in answer.reactants)
    key = [f"{r.energy_per_atom:.3f}   {_names(r.products)}" for r in answer.reactions]
    axes = axes_with_key(key, _note(answer.conditions, answer.reactants))
    points = [(r.fraction, r.energy_per_atom) for r in answer.reactions]
    axes.plot(*zip((0, 0), *points, (1, 0), strict=True), marker="o", color=_BLUE)
    for number, point in enumerate(points, 1):
        axes.annotate(str(number), point, (0, 7), textcoords="offset points", ha="center")
    outcome = f"{answer.reaction_energy:.3f} eV/atom" if points else "no reaction"
    axes.set(
        title=f"{first} with {second}: {outcome}",
        xlabel=f"Share of the atoms from {first}",
        ylabel="Reaction energy, eV/atom",
    )
    return image_of(axes.get_figure(root=True), image_format)  # type: ignore[arg-type]


def draw_window(answer: Window, image_format: ImageFormat) -> bytes:
    if answer.oxygen_map and answer.conditions:
        return draw_oxygen_map(
            answer.formula, answer.oxygen_map, answer.conditions.temperature, image_format
        )
    formula, element = with_subscripts(answer.formula), answer.element
    key = [f"from {step.range[0]:.2f}   {_names(step.products)}" for step in answer.steps]
    axes = axes_with_key(key, _note(answer.conditions, [answer.material]))
    edges = [step.range[0] for step in answer.steps]
    edges.append(edges[-1] + _OPEN_END)
    axes.stairs([s.uptake for s in answer.steps], edges, baseline=None, color=_BLUE, linewidth=2)
    for number, step in enumerate(answer.steps, 1):
        middle = (edges[number - 1] + edges[number]) / 2, step.uptake
        axes.annotate(str(number), middle, (0, 5), textcoords="offset points", ha="center")
    outcome = "no window"
    if answer.window:
        low, high = answer.window
        axes.axvspan(low, edges[-1] if high is None else high, color=_ORANGE, alpha=0.2, lw=0)
        outcome = f"holds from {low:.2f}" + ("" if high is None else f" to {high:.2f}")
    axes.margins(x=0, y=0.1)
    axes.set(
        title=f"{formula} against {element}: {outcome}",
        xlabel=f"eV below the chemical potential of {element}"
        + (" (volts)" if element in ("Li", "Na", "K") else ""),
        ylabel=f"{element} taken up by each {formula}",
    )
    return image_of(axes.get_figure(root=True), image_format)  # type: ignore[arg-type]


def _note(conditions: StatedConditions | None, materials: Sequence[Reactant]) -> str:
    return " ".join([conditions_in_words(conditions), *map(_caveat, materials)])


def _caveat(material: Reactant) -> str:
    facts = ["predicted"] * (material.energy_source == "predicted")
    facts += ["moved down to the hull"] * (material.treatment == "moved_to_hull")
    return f"{with_subscripts(material.formula)}: {', '.join(facts)}." if facts else ""


def _names(products: Sequence[Product]) -> str:
    return " + ".join(with_subscripts(product.formula) for product in products)
