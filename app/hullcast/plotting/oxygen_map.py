"""A compound's phases over temperature and oxygen pressure."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.io.conditions import ATMOSPHERES
from hullcast.io.typography import with_subscripts
from hullcast.plotting.figures import ImageFormat, axes_with_key, image_of
from hullcast.reactions.results import Isotherm
from hullcast.reactions.windows import MOST_OXYGEN
from hullcast.synthesis.results import Synthesis

# Where the compound is stable, and where it keeps its oxygen but turns into other solids.
_OWN_COLOUR, _SPLIT_COLOUR = "#e69f00", "#f7dca0"
_COLOURS = ("#dbe9f6", "#b7d3ea", "#e6e6e6", "#cfe8d5", "#c9c9e3", "#f3dfe6", "#a9cfcb")
_LOWEST = -40.0  # the logarithm of the lowest pressure that is shown, in bar
_AIR = np.log10(ATMOSPHERES["air"]["O2"])
# A smaller share of the plot can't hold a field's number.
_LEAST_AREA = 0.003


def draw_synthesis(found: Synthesis, image_format: ImageFormat) -> bytes:
    formula, oxygen_map = found.target.formula, found.oxygen_map
    return draw_oxygen_map(formula, oxygen_map, found.conditions.temperature, image_format)


def draw_oxygen_map(
    formula: str,
    isotherms: Sequence[Isotherm],
    temperature: float,
    image_format: ImageFormat,
) -> bytes:
    known = np.array([isotherm.temperature for isotherm in isotherms])
    kelvin, top = np.linspace(known[0], known[-1], 341), np.log10(MOST_OXYGEN)
    fields = {tuple(f.phases): f for isotherm in isotherms for f in isotherm.fields}
    shown = []
    for phases, field in sorted(fields.items(), key=lambda item: -item[1].uptake):
        # A boundary's chemical potential is nearly straight in T, and its logarithm is not.
        low, high = (
            np.interp(kelvin, known, known * _boundary(isotherms, field.uptake + side)) / kelvin
            for side in (-1e-4, 1e-4)
        )
        is_there = [any(tuple(f.phases) == phases for f in own.fields) for own in isotherms]
        # Where other solids have the same oxygen, the two fields meet halfway.
        is_taken = [
            any(abs(f.uptake - field.uptake) < 1e-4 for f in own.fields) for own in isotherms
        ]
        where = np.interp(kelvin, known, np.array(is_there) | ~np.array(is_taken)) >= 0.5
        where &= np.interp(kelvin, known, is_there) > 0
        low, high = low.clip(_LOWEST, top), high.clip(_LOWEST, top)
        shown.append((field, low, high, where, (high - low) * where / (top - _LOWEST)))

    numbered = [
        field
        for field, *_, heights in shown
        if heights.mean() > _LEAST_AREA or (field.holds and heights.any())
    ]
    key = [" + ".join(map(with_subscripts, field.phases)) for field in numbered]
    note = "Melting, vacancies and kinetics are left out. A line may be off by powers of ten."
    axes = axes_with_key(key, note)
    for (field, low, high, where, heights), colour in zip(shown, cycle(_COLOURS)):
        face = (_SPLIT_COLOUR if field.phases[1:] else _OWN_COLOUR) if field.holds else colour
        axes.fill_between(kelvin, low, high, where=where, facecolor=face, edgecolor="0.4", lw=0.4)
        if field in numbered:
            middle = int(np.searchsorted(heights.cumsum(), heights.sum() / 2))
            place = kelvin[middle], (low[middle] + high[middle]) / 2
            axes.text(*place, str(numbered.index(field) + 1), ha="center", va="center", fontsize=9)
    axes.axhline(_AIR, color="0.2", linestyle=":", linewidth=1)
    axes.annotate("air", (kelvin[0], _AIR), (4, -10), textcoords="offset points", fontsize=8)
    axes.axvline(temperature, color="0.2", linestyle="--", linewidth=1)
    axes.set(
        xlim=(kelvin[0], kelvin[-1]),
        ylim=(_LOWEST, top),
        title=f"What {with_subscripts(formula)} turns into. In orange, its oxygen stays the same",
        xlabel="Temperature, K",
        ylabel="log₁₀ of the O₂ pressure in bar",
    )
    return image_of(axes.get_figure(root=True), image_format)  # type: ignore[arg-type]


def _boundary(isotherms: Sequence[Isotherm], uptake: float) -> Floats:
    """At each temperature, the logarithm of the pressure above which it takes up more than this."""
    pressures = [
        min((f.oxygen_range[0] for f in isotherm.fields if f.uptake > uptake), default=MOST_OXYGEN)
        for isotherm in isotherms
    ]
    return np.asarray(np.log10(np.clip(pressures, 1e-300, None)))
