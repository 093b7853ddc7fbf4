"""Loss curves, and the weighting function."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from glove_jax.errors import GloveError
from glove_jax.files import PathLike
from glove_jax.plots.canvas import add_legend, blank, colour
from glove_jax.runs import Run

DASHES = ("-", "--", "-.", ":")
AnyRun = Run | PathLike


def loss(runs: AnyRun | Iterable[AnyRun] | Mapping[str, AnyRun]) -> Figure:
    """Draw the loss by epoch, for one run, several, or several by name."""
    sources = (
        [runs]
        if isinstance(runs, str | os.PathLike | Run)
        else runs.values()
        if isinstance(runs, Mapping)
        else runs
    )
    loaded = [run if isinstance(run, Run) else Run.load(run) for run in sources]
    names = [str(run.path or f"run {i}") for i, run in enumerate(loaded, 1)]
    names = list(map(str, runs)) if isinstance(runs, Mapping) else names
    figure, axes = blank("epoch", "loss")
    lines = []
    for name, run in zip(names, loaded, strict=True):
        if not run.metrics:
            raise GloveError(f"{name} has no finished epoch to plot")
        epochs, losses = ([record[key] for record in run.metrics] for key in ("epoch", "loss"))
        lines.append(_line(axes, epochs, losses, marker="."))
    if axes.dataLim.ymax > 10 * axes.dataLim.ymin > 0:
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(axes, lines, names)
    return figure


def weighting(x_max: float | Sequence[float] = 100, alpha: float | Sequence[float] = 0.75) -> Figure:
    """Draw f(x) = min(1, (x / x_max)^alpha), the paper's Figure 1, for each pair of settings."""
    from glove_jax.model.loss import weight

    cutoffs, powers = np.atleast_1d(x_max), np.atleast_1d(alpha)
    if not (np.isfinite([*cutoffs, *powers]).all() and (cutoffs > 0).all() and (powers >= 0).all()):
        raise GloveError("x_max must be above 0, alpha at least 0, and both finite")
    figure, axes = blank("co-occurrence count X", "weight f(X)")
    counts = np.union1d(np.linspace(0, 1.5 * cutoffs.max(), 1000)[1:], cutoffs)
    settings = list(product(cutoffs.tolist(), powers.tolist()))
    lines = [_line(axes, counts, weight(counts, cutoff, power)) for cutoff, power in settings]
    axes.set(xlim=(0, counts[-1]), ylim=(0, 1.05))
    add_legend(axes, lines, [f"x_max {cutoff:g}, alpha {power:g}" for cutoff, power in settings])
    return figure


def _line(axes: Axes, x: ArrayLike, y: ArrayLike, marker: str = "") -> Line2D:
    series = len(axes.lines)
    return axes.plot(x, y, color=colour(series), linestyle=DASHES[series % len(DASHES)], marker=marker)[0]
