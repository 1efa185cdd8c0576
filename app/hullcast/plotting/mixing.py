"""The mixing energies of partial substitutions."""

from collections import defaultdict

from hullcast.core.errors import InputError
from hullcast.discovery.substitution import Substitutions
from hullcast.io.typography import with_subscripts
from hullcast.plotting.figures import ImageFormat, image_of, new_figure


def draw_mixing(answer: Substitutions, image_format: ImageFormat) -> bytes:
    """A line through each substitution's lowest orderings, with the other orderings as dots."""
    curves = defaultdict(list)
    for result in sorted(answer.results, key=lambda result: (result.label, result.fraction)):
        if (mixing := result.mixing_energy_per_atom) is not None:
            rises = [energy - result.ordering_energies[0] for energy in result.ordering_energies]
            curves[result.label].append((result.fraction, [1000 * (mixing + r) for r in rises]))
    if not curves:
        raise InputError("invalid_request", "A mixing curve needs `fractions` between 0 and 1.")
    figure = new_figure(6.4, 4.4)
    axes = figure.subplots()
    axes.axhline(0, color="grey", linewidth=0.8)
    for label, points in curves.items():
        lowest = [(0, 0), *((x, energies[0]) for x, energies in points), (1, 0)]
        (line,) = axes.plot(*zip(*lowest, strict=True), marker="o", label=label)
        xs, ys = zip(*((x, e) for x, energies in points for e in energies), strict=True)
        axes.scatter(xs, ys, s=10, color=line.get_color(), alpha=0.5)
    axes.set(
        title=f"Mixing in {with_subscripts(answer.host.formula)}, at 0 K",
        xlabel="Fraction replaced",
        ylabel="Mixing energy, meV/atom",
    )
    axes.legend(fontsize="small", ncols=1 + len(curves) // 10)
    figure.tight_layout()
    return image_of(figure, image_format)
