"""A heat map of a sweep's scores."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from glove_jax.plots.canvas import VERBATIM, blank

Axis = tuple[str, Sequence[str]]  # its name, and a label for each row or column


def heat_map(
    cells: Sequence[Sequence[tuple[float | None, str]]], down: Axis, across: Axis, title: str
) -> Figure:
    """Each cell is a value, or None if there is none, and the text to write on it."""
    values = np.array([[value for value, _ in row] for row in cells], float)
    rows, columns = values.shape
    margin = 0.08 * max(map(len, down[1]))
    figure, axes = blank(
        across[0], down[0], (min(40, 2.2 + margin + 1.1 * columns), min(40, 1.6 + 0.6 * rows))
    )
    image = axes.imshow(values, "cividis", aspect="auto")
    axes.set_xticks(range(columns), across[1], **VERBATIM)
    axes.set_yticks(range(rows), down[1], **VERBATIM)
    axes.set_title(title, **VERBATIM)
    axes.spines[:].set_visible(False)
    if np.isfinite(values).any():
        figure.colorbar(image)
    for (row, column), value in np.ndenumerate(values):
        shade = "white" if np.isfinite(value) and np.less(image.norm(value), 0.55) else "black"
        axes.text(column, row, cells[row][column][1], color=shade, ha="center", va="center")
    return figure
