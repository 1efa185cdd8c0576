"""What all plots share. Matplotlib is slow to import, so only a plot imports it."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ImageFormat = Literal["svg", "png"]

_KEY_LINE_INCHES = 0.2


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=120)
    FigureCanvasAgg(figure)
    return figure


def axes_with_key(key: Sequence[str], note: str) -> "Axes":
    """The key is numbered below the plot, where long names can't overlap."""
    lines = [*(f"{number}.  {text}" for number, text in enumerate(key, 1)), "", note]
    below = 0.8 + _KEY_LINE_INCHES * len(lines)
    figure = new_figure(8, height := 4.6 + below)
    for row, line in enumerate(reversed(lines)):
        figure.text(0.04, (0.15 + _KEY_LINE_INCHES * row) / height, line, fontsize=8.5)
    return figure.add_axes((0.11, below / height, 0.85, 4.1 / height))


def image_of(figure: "Figure", image_format: ImageFormat) -> bytes:
    image = io.BytesIO()
    metadata = {"Date": None} if image_format == "svg" else None
    figure.savefig(image, format=image_format, metadata=metadata)
    return image.getvalue()
