"""What every figure shares: its frame, its colours, and saving."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from glove_jax._support.checks import check_choice
from glove_jax._support.files import PathLike, staged

# Okabe and Ito's colours, which colour-blind readers can tell apart, less the yellow that white hides.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}  # a word such as "$5$" is not mathematics


class NotebookFigure(Figure):
    """A Figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def blank(
    x_label: str, y_label: str, size: tuple[float, float] = (6.4, 4.2), columns: int = 1
) -> tuple[Figure, Axes]:
    figure = NotebookFigure(size, layout="constrained")
    FigureCanvasAgg(figure)
    return figure, add_axes(figure, x_label, y_label, columns)


def add_axes(figure: Figure, x_label: str, y_label: str, columns: int, **options: Any) -> Axes:
    """Fill the next of a figure's columns."""
    axes = figure.add_subplot(1, columns, len(figure.axes) + 1, xlabel=x_label, ylabel=y_label, **options)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def add_legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str], **place: Any) -> None:
    # Labels are set afterwards: matplotlib would drop one that starts with an underscore.
    legend = axes.legend(handles, ["-"] * len(labels), frameon=False, **place)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **VERBATIM)


def save(figure: Figure, path: PathLike, force: bool = False) -> None:
    """Write a figure in the format of the suffix, whole or not at all. `force` replaces a file."""
    suffixes = [f".{kind}" for kind in figure.canvas.get_supported_filetypes() if kind != "pgf"]  # needs TeX
    check_choice(f"the suffix of {path}", Path(path).suffix.lower(), suffixes)
    with staged(path, force) as new:
        figure.savefig(new, dpi=150)
