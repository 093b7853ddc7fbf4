"""Loss curves, and the weighting function."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.parallel import claim_cpu_devices
from glove_jax.plots.canvas import VERBATIM, add_axes, add_legend, blank, colour
from glove_jax.runs import Run

DASHES = ("-", "--", "-.", ":")
AnyRun = Run | PathLike
Runs = AnyRun | Iterable[AnyRun] | Mapping[str, AnyRun]


def _loaded(run: AnyRun) -> Run:
    return run if isinstance(run, Run) else Run.load(run)


def _by_name(runs: Runs) -> dict[str, Run]:
    if isinstance(runs, Mapping):
        return {str(name): _loaded(run) for name, run in runs.items()}
    sources = [runs] if isinstance(runs, str | os.PathLike | Run) else runs
    return {str(run.path or f"run {k}"): run for k, run in enumerate(map(_loaded, sources), 1)}


def loss(runs: Runs) -> Figure:
    """Draw the loss by epoch, for one run, several, or several by name."""
    figure, axes = blank("epoch", "loss")
    named = _by_name(runs)
    for name, run in named.items():
        if not (points := [(record["epoch"], record["loss"]) for record in run.history if "loss" in record]):
            raise GloveError(f"{name} has no finished epoch with a loss to plot")
        _line(axes, *np.transpose(points), marker=".")
    if axes.dataLim.ymax > 10 * axes.dataLim.ymin > 0:
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(axes, axes.lines, list(named))
    return figure


def learning(runs: Runs | Mapping[str, Sequence[Run]], benchmark: str | None = None) -> Figure:
    """Draw a benchmark's score against epochs and against training time. By default, the first scored.

    A name may stand for a list of runs, such as seeds. Its line is their mean, in a band from least to most.
    """
    given: Any = runs
    groups = given if isinstance(runs, Mapping) else _by_name(given)
    named = {
        str(name): list(map(_loaded, group if isinstance(group, list | tuple) else [group]))
        for name, group in groups.items()
    }
    records = (record for group in named.values() for run in group for record in run.history)
    benchmark = benchmark or next((name for r in records for name in r.get("scores", ())), "any benchmark")
    figure, by_epoch = blank("epoch", "", (11, 4), columns=2)
    by_time = add_axes(figure, "seconds of training", "", 2, sharey=by_epoch)
    by_epoch.set_ylabel(f"{benchmark} (x 100)", **VERBATIM)
    by_epoch.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for name, group in named.items():
        points = np.array([point for run in group for point in run.scores_by_epoch(benchmark)])
        if not len(points):
            raise GloveError(f"{name} has no scores for {benchmark}: train with a benchmark and --eval-every")
        alike = [points[points[:, 0] == epoch] * (1, 1, 100) for epoch in np.unique(points[:, 0])]
        mean, least, most = (np.array([f(own, 0) for own in alike]).T for f in (np.mean, np.min, np.max))
        for axes, x in (by_epoch, mean[0]), (by_time, mean[1]):
            line = _line(axes, x, mean[2], marker=".")
            if len(group) > 1:
                axes.fill_between(x, least[2], most[2], color=line.get_color(), alpha=0.2, linewidth=0)
    add_legend(by_time, by_time.lines, list(named), loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return figure


def weighting(x_max: float | Sequence[float] = 100, alpha: float | Sequence[float] = 0.75) -> Figure:
    """Draw f(x) = min(1, (x / x_max)^alpha), the paper's Figure 1, for each pair of settings."""
    from glove_jax.model.loss import weight

    claim_cpu_devices()  # or later training would find JAX started with one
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
