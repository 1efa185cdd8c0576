"""Binary and ternary phase diagrams, with a screen's candidates on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hullcast.io.typography import with_subscripts
from hullcast.plotting.diagram_data import Diagram, Point
from hullcast.plotting.figures import ImageFormat, image_of, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CAVEATS = {
    "no_references": "Learned hull. For known phases and tie lines, run: hullcast references fetch",
    "references_unreadable": "Learned hull, since the references can't be read",
    "reference_gap": "The references seem to lack phases here",
    "suspect_reference": "A suspect row of the public table is left out",
}
_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])
_COLOUR_RANGE = (0.0, 0.3)  # eV/atom
# Where a label may go, in points from its phase, best first.
_LABEL_OFFSETS = [
    (r * np.cos(a), r * np.sin(a)) for r in (9, 24, 42) for a in np.radians(range(0, 360, 30))
]


def draw_phase_diagram(diagram: Diagram, image_format: ImageFormat) -> bytes:
    figure = new_figure(9, 7.2)
    axes = figure.add_axes((0.09, 0.08, 0.77, 0.84))
    _frame(axes, diagram.elements, "Gibbs" if diagram.conditions else "Formation")
    shown = sorted(diagram.candidates, key=lambda candidate: -candidate.hull_distance)
    x, y = _positions(shown).T
    distances, (lowest, highest) = [c.hull_distance for c in shown], _COLOUR_RANGE
    dots = axes.scatter(
        x, y, c=distances, cmap="viridis", vmin=lowest, vmax=highest, s=24, linewidths=0
    )
    # An outline, since any colour of the scale would claim a hull distance.
    hollow: dict[str, Any] = {"facecolors": "none", "edgecolors": "0.3", "s": 24}
    axes.scatter([], [], label="Candidate, coloured by hull distance", **hollow)
    scale = figure.add_axes((0.89, 0.2, 0.02, 0.6))
    figure.colorbar(dots, scale, label="Hull distance, eV/atom", extend="both")
    _draw_known_phases(axes, diagram)
    axes.legend(loc="upper left" if len(diagram.elements) > 2 else "lower left", frameon=False)
    caveats = [_CAVEATS[notice.code] for notice in diagram.warnings if notice.code in _CAVEATS]
    if diagram.outside:
        caveats.append(
            "The atmosphere also forms " + with_subscripts(", ".join(diagram.outside[:5]))
        )
    where = f" at {diagram.conditions.plain}" if diagram.conditions else ""
    axes.set_title("\n".join([diagram.system + where, *caveats[:1]]))
    return image_of(figure, image_format)


def _frame(axes: "Axes", elements: Sequence[str], energy: str) -> None:
    if len(elements) == 2:
        axes.set(xlabel=f"Atomic fraction of {elements[1]}", ylabel=f"{energy} energy, eV/atom")
        axes.margins(0.08)
        return
    axes.fill(*_CORNERS.T, fill=False, edgecolor="black", linewidth=1)
    axes.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.06, 0.93))
    axes.set_axis_off()


def _positions(points: Sequence[Point]) -> np.ndarray:
    fractions = np.array([point.fractions for point in points])
    if fractions.shape[1] == 2:
        pairs = ((p.formation_energy_per_atom, p.gibbs_energy_per_atom) for p in points)
        return np.column_stack(
            [fractions[:, 1], [cold if hot is None else hot for cold, hot in pairs]]
        )
    return np.asarray(fractions @ _CORNERS)


def _draw_known_phases(axes: "Axes", diagram: Diagram) -> None:
    for pair in diagram.tie_lines:
        ends = _positions([diagram.phases[place] for place in pair])
        axes.plot(*ends.T, color="0.25", linewidth=0.7, zorder=2)
    stable = [phase for phase in diagram.phases if phase.is_stable]
    metastable = [phase for phase in diagram.phases if not phase.is_stable]
    for phases, label, face in (
        ([phase for phase in stable if not phase.estimated], "Known stable phase", "crimson"),
        ([phase for phase in stable if phase.estimated], "Stable, energy estimated", "orange"),
        (metastable, "Known phase, above the hull", "white"),
    ):
        if phases:
            style: dict[str, Any] = {"markeredgecolor": "black", "markerfacecolor": face}
            axes.plot(*_positions(phases).T, "D", markersize=6, zorder=3, label=label, **style)
    # An atmosphere may leave an element unstable, and its corner still needs a name.
    named = stable + [phase for phase in metastable if max(phase.fractions) == 1]
    _label(axes, named, _positions(named))


def _label(axes: "Axes", phases: Sequence[Point], positions: np.ndarray) -> None:
    """Name each phase on its outer side, or wherever else its label covers no other."""
    from matplotlib.transforms import Bbox

    axes.autoscale_view()
    axes.apply_aspect()
    pixels = axes.transData.transform(positions)
    centre = axes.transAxes.transform((0.5, 0.4 if axes.get_aspect() == 1 else 1.0))
    taken = [Bbox.from_bounds(x - 6, y - 6, 12, 12) for x, y in pixels]
    for phase, position, pixel in zip(phases, positions, pixels, strict=True):
        outward = (pixel - centre) / (np.linalg.norm(pixel - centre) or 1)
        text = with_subscripts(phase.formula)
        box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.85}
        label = axes.annotate(
            text, position, (0, 0), textcoords="offset points", fontsize=9, bbox=box, va="center"
        )
        for x, y in sorted(
            _LABEL_OFFSETS, key=lambda o: np.hypot(*o) - 8 * np.dot(o, outward) / np.hypot(*o)
        ):
            label.set(
                position=(x, y),
                horizontalalignment="left" if x > 2 else "right" if x < -2 else "center",
            )
            if not label.get_window_extent().count_overlaps(taken):
                break
        taken.append(label.get_window_extent())
        if np.hypot(x, y) > 10:
            line = {"arrowstyle": "-", "linewidth": 0.4, "color": "crimson"}
            axes.annotate("", position, (x, y), textcoords="offset points", arrowprops=line)
