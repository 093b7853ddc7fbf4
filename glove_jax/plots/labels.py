"""Labels for points, placed so that they cover neither each other nor the points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glove_jax.plots.canvas import VERBATIM
from glove_jax.vectors.geometry import Floats

GAPS = (4, 8, 14, 22, 32, 45, 60, 80)  # from a point to its label, in typographic points
LONGEST_WITHOUT_A_LINE = 8
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def label_points(
    figure: Figure, axes: Axes, points: Floats, labels: Sequence[str], avoid: Floats | None = None
) -> None:
    """Give each label in turn the closest free place. `avoid` holds more points to keep clear of.

    Call this last: it fixes the layout, since it measures on the page.
    """
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    scale = 72 / figure.dpi
    marks = axes.transData.transform(points if avoid is None else np.vstack([points, avoid])) * scale
    frame = axes.get_window_extent().get_points() * scale
    centres, halves = marks, np.full_like(marks, 2.5)  # of the boxes that are taken
    gaps = np.repeat(GAPS, len(_DIRECTIONS))[:, None]
    directions = np.tile(_DIRECTIONS, (len(GAPS), 1))
    outward = directions / abs(directions).max(1, keepdims=True)
    for point, mark, label in zip(points, marks, labels, strict=False):
        text = axes.annotate(
            label, tuple(point), (0, 0), textcoords="offset points", ha="center", va="center", size=9
        )
        text.set(**VERBATIM)
        half = np.array(text.get_window_extent().size) * scale / 2 + 0.5
        places = mark + directions * gaps + outward * half
        overlap = np.maximum(0, halves + half - abs(places[:, None] - centres)).prod(2).sum(1)
        outside = ((places - half < frame[0]) | (places + half > frame[1])).any(1)
        best = np.argmin(overlap + 1e6 * outside)
        text.set_position(places[best] - mark)
        centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
        if gaps[best] > LONGEST_WITHOUT_A_LINE:
            end = axes.transData.inverted().transform((mark + directions[best] * gaps[best]) / scale)
            axes.plot(*zip(point, end, strict=True), c="0.6", lw=0.5, zorder=0, scalex=False, scaley=False)
