"""Binary and ternary phase diagrams, with a screen's candidates on them."""

import io
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError, check_limit
from hullcast.core.material import Material
from hullcast.core.notation import in_writing_order
from hullcast.discovery.screen import bounded_candidates, formula_distances
from hullcast.io.requests import ScreenRequest
from hullcast.io.systems import read_system, system_name
from hullcast.io.typography import with_subscripts
from hullcast.models.registry import Registry
from hullcast.prediction.hull_distances import HullDistances
from hullcast.thermo.phases import Phase
from hullcast.thermo.references import References

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ImageFormat = Literal["svg", "png"]

_MOST_CANDIDATES = 10_000
_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])
_COLOUR_RANGE = (0.0, 0.3)  # eV/atom
# Where a label may go, in points from its phase, best first.
_LABEL_OFFSETS = [
    (r * np.cos(a), r * np.sin(a)) for r in (9, 24, 42) for a in np.radians(range(0, 360, 30))
]


def draw_phase_diagram(
    models: Registry, references: References, request: ScreenRequest, image_format: ImageFormat
) -> bytes:
    """Draws every candidate within the request's bounds, whatever its filters."""
    # Matplotlib is slow to import, and few requests need it.
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    system = read_system(request.system)
    if len(system) > len(_CORNERS):
        raise InputError("invalid_system", "A phase diagram can be drawn for 2 or 3 elements.")
    models.composition.card.check_elements(system)
    candidates = bounded_candidates(system, request)
    check_limit(
        candidates.count(), _MOST_CANDIDATES, "The diagram", "candidates", "Lower max_subscript."
    )
    if not candidates.count():
        raise InputError("invalid_request", "No composition has so few atoms. Raise max_atoms.")
    table = formula_distances(models, references, list(map(Material, candidates)))

    figure = Figure(figsize=(9, 7.2), dpi=120)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0.09, 0.08, 0.77, 0.84))
    elements = in_writing_order(system)
    _frame(axes, elements)
    rows = np.argsort(-table.verdicts.distances)
    shown = [Phase(table.materials[row].composition, table.energies.values[row]) for row in rows]
    x, y = _positions(shown, elements).T
    dots = axes.scatter(
        x,
        y,
        c=table.verdicts.distances[rows],
        cmap="viridis",
        vmin=_COLOUR_RANGE[0],
        vmax=_COLOUR_RANGE[1],
        s=24,
        linewidths=0,
        label="Screened candidate",
    )
    scale = figure.add_axes((0.89, 0.2, 0.02, 0.6))
    figure.colorbar(dots, scale, label="Hull distance, eV/atom", extend="both")
    _draw_known_phases(axes, references, elements, draw_hull=not table.verdicts.has_gap.all())
    axes.legend(loc="upper left" if len(system) > 2 else "lower left", frameon=False)
    axes.set_title(system_name(system) + _caveat(references, table))
    image = io.BytesIO()
    figure.savefig(
        image, format=image_format, metadata={"Date": None} if image_format == "svg" else None
    )
    return image.getvalue()


def tie_lines(references: References, stable: Sequence[Phase]) -> list[tuple[Phase, Phase]]:
    """Pairs of phases whose mixture lies on the hull."""
    pairs = list(combinations(stable, 2))
    points = references.table.hull_at([_mixture(a.composition, b.composition) for a, b in pairs])
    return [
        pair
        for pair, point in zip(pairs, points, strict=True)
        if {phase for phase, _ in point.products} == set(pair)
    ]


def _mixture(first: Composition, second: Composition) -> Composition:
    amounts = dict(zip(first.numbers, first.counts, strict=True))
    for z, count in zip(second.numbers, second.counts, strict=True):
        amounts[z] = amounts.get(z, 0) + count
    return Composition.of(amounts)


def _caveat(references: References, table: HullDistances) -> str:
    if not references.versions:
        return "\nLearned hull. For known phases and tie lines, run: hullcast references fetch"
    return "\nThe references seem to lack phases here" if table.verdicts.has_gap.any() else ""


def _frame(axes: "Axes", elements: Sequence[int]) -> None:
    if len(elements) == 2:
        axes.set(
            xlabel=f"Atomic fraction of {SYMBOLS[elements[1]]}", ylabel="Formation energy, eV/atom"
        )
        axes.margins(0.08)
        return
    axes.fill(*_CORNERS.T, fill=False, edgecolor="black", linewidth=1)
    axes.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.06, 0.93))
    axes.set_axis_off()


def _positions(phases: Sequence[Phase], elements: Sequence[int]) -> np.ndarray:
    shares = [
        dict(zip(p.composition.numbers, p.composition.fractions, strict=True)) for p in phases
    ]
    fractions = np.array([[share.get(z, 0.0) for z in elements] for share in shares])
    if len(elements) == 2:
        return np.column_stack([fractions[:, 1], [phase.formation_energy for phase in phases]])
    return np.asarray(fractions @ _CORNERS)


def _draw_known_phases(
    axes: "Axes", references: References, elements: Sequence[int], *, draw_hull: bool
) -> None:
    known = references.table.phases_in(elements)
    hull = references.table.hull_at([phase.composition for phase in known])
    stable = [
        p for p, point in zip(known, hull, strict=True) if p.formation_energy <= point.energy + 1e-9
    ]
    if references.versions and draw_hull:
        for pair in tie_lines(references, stable):
            axes.plot(*_positions(pair, elements).T, color="0.25", linewidth=0.7, zorder=2)
    metastable = [phase for phase in known if phase not in stable]
    for phases, label, face in (
        (stable, "Known stable phase", "crimson"),
        (metastable, "Known metastable phase", "white"),
    ):
        if phases:
            style: dict[str, Any] = {
                "marker": "D",
                "markersize": 6,
                "markeredgecolor": "black",
                "markerfacecolor": face,
            }
            axes.plot(*_positions(phases, elements).T, linestyle="", zorder=3, label=label, **style)
    _label(axes, stable, _positions(stable, elements))


def _label(axes: "Axes", phases: Sequence[Phase], positions: np.ndarray) -> None:
    """Name each phase on its outer side, or wherever else its label covers no other."""
    from matplotlib.transforms import Bbox

    axes.autoscale_view()
    axes.apply_aspect()
    pixels = axes.transData.transform(positions)
    centre = axes.transAxes.transform((0.5, 0.4 if axes.get_aspect() == 1 else 1.0))
    taken = [Bbox.from_bounds(x - 6, y - 6, 12, 12) for x, y in pixels]
    for phase, position, pixel in zip(phases, positions, pixels, strict=True):
        outward = (pixel - centre) / (np.linalg.norm(pixel - centre) or 1)
        text = with_subscripts(phase.composition.as_written)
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
