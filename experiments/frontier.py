"""Score against time: the best that each tool reaches within any number of seconds."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from glove_jax.plots.canvas import VERBATIM, add_axes, blank, colour

OURS = "glove-jax"
MARKERS = "osD^v"


class Point(NamedTuple):
    tool: str
    seconds: float
    score: float


def best_within(points: list[Point], seconds: float) -> float:
    return max((point.score for point in points if point.seconds <= seconds), default=-math.inf)


def verdict(points: list[Point], unit: str) -> str:
    """From when on no peer is above the best that we reach in the same time."""
    ours = [point for point in points if point.tool == OURS]
    above = [point for point in points if point.score > best_within(ours, point.seconds)]
    if not above:
        return "no peer is above ours at any time"
    best = max(above, key=lambda point: point.score)
    passed = [point.seconds for point in ours if point.score >= best.score]
    ending = f"from {min(passed):.0f} {unit} on, no peer is above ours" if passed else "we never pass it"
    return f"{best.tool} has {best.score:.1f} at {best.seconds:.0f} {unit}; {ending}"


def plot(panels: dict[str, list[Point]], x_label: str) -> Figure:
    """A panel for each score. A mark is a run, and a line is a tool's best so far."""
    figure, first = blank(x_label, "", (5.5 * len(panels), 4.4), len(panels))
    row = [first, *(add_axes(figure, x_label, "", len(panels)) for _ in range(len(panels) - 1))]
    for axes, (score, points) in zip(row, panels.items(), strict=True):
        end = 1.2 * max(point.seconds for point in points)
        for k, tool in enumerate(sorted({point.tool for point in points}, key=lambda t: (t != OURS, t))):
            seconds, scores = np.transpose(sorted(point[1:] for point in points if point.tool == tool))
            best = np.maximum.accumulate(scores)
            axes.step([*seconds, end], [*best, best[-1]], where="post", color=colour(k))
            axes.plot(seconds, scores, MARKERS[k], color=colour(k), markersize=5, label=tool)
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5)), major_formatter=ScalarFormatter())
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_ylabel(f"{score} (x 100)", **VERBATIM)
        axes.grid(alpha=0.25)
    figure.legend(*first.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    return figure
