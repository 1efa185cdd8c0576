"""Markdown pages whose tables and plots are written by commands, and whose prose is not."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from tabulate import tabulate


def write_sections(page: Path, title: str, sections: Mapping[str, str]) -> None:
    """Replace each marked section of the page, or append it."""
    page.parent.mkdir(parents=True, exist_ok=True)
    text = page.read_text(encoding="utf-8") if page.exists() else f"# {title}\n"
    for name, content in sections.items():
        section = f"<!-- {name} -->\n{content}\n<!-- /{name} -->"
        marked = re.search(f"<!-- {name} -->.*?<!-- /{name} -->", text, re.S)
        text = text.replace(marked[0], section) if marked else f"{text}\n{section}\n"
    page.write_text(text, encoding="utf-8")


def save_image(page: Path, name: str, figure: Figure, description: str = "") -> str:
    """Saves it beside the page, and gives the Markdown that shows it."""
    (page.parent / "images").mkdir(parents=True, exist_ok=True)
    figure.savefig(page.parent / f"images/{name}.png", dpi=100)
    return f"![{description}](images/{name}.png)"


def markdown_table(headings: Sequence[str], cells: Iterable[Sequence[object]]) -> str:
    return tabulate(list(cells), headings, tablefmt="github", disable_numparse=True)


def draw_parity(
    axes: Axes, truth: np.ndarray, predicted: np.ndarray, limits: tuple[float, float]
) -> None:
    axes.hexbin(truth, predicted, gridsize=70, extent=limits * 2, norm=LogNorm(), linewidths=0)
    axes.plot(limits, limits, color="grey", linewidth=0.6)
    axes.set(xlabel="DFT, eV/atom", ylabel="Predicted, eV/atom", aspect="equal")
