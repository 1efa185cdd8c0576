"""A powder pattern, as a line for each peak."""

from collections.abc import Sequence

from hullcast.io.typography import with_subscripts
from hullcast.plotting.figures import ImageFormat, image_of, new_figure

_LABELLED_PEAKS = 12
_LABEL_ROOM = 0.02  # as a share of the last peak's angle


def draw_peaks(
    peaks: Sequence[tuple[float, float, Sequence[int]]],
    formula: str,
    wavelength: float,
    caveat: str,
    image_format: ImageFormat,
) -> bytes:
    """Each peak has its 2θ in degrees, its intensity and its Miller indices."""
    figure = new_figure(8, 4.2)
    axes = figure.subplots()
    angles, intensities, _ = zip(*peaks, strict=True)
    axes.vlines(angles, 0, intensities, color="#0072b2")
    labelled: list[float] = []
    for angle, intensity, indices in sorted(peaks, key=lambda peak: -peak[1])[:_LABELLED_PEAKS]:
        if all(abs(angle - other) > _LABEL_ROOM * angles[-1] for other in labelled):
            label = " ".join(map(str, indices)).replace("-", "−")
            axes.text(angle, intensity + 2, label, rotation=90, ha="center", fontsize=8)
            labelled.append(angle)
    axes.set(
        title=with_subscripts(formula) + caveat,
        xlabel=f"2θ in degrees, at a wavelength of {wavelength:g} Å",
        ylabel="Intensity",
        ylim=(0, 118),
    )
    figure.tight_layout()
    return image_of(figure, image_format)
