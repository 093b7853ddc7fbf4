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

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.parallel import claim_cpu_devices
from glove_jax.plots.canvas import VERBATIM, add_axes, add_legend, blank, colour
from glove_jax.runs import Run

DASHES = ("-", "--", "-.", ":")
AnyRun = Run | PathLike
Runs = AnyRun | Iterable[AnyRun] | Mapping[str, AnyRun]


def _by_name(runs: Runs) -> dict[str, Run]:
    if isinstance(runs, Mapping):
        return {str(name): run if isinstance(run, Run) else Run.load(run) for name, run in runs.items()}
    sources = [runs] if isinstance(runs, str | os.PathLike | Run) else runs
    loaded = [run if isinstance(run, Run) else Run.load(run) for run in sources]
    return {str(run.path or f"run {k}"): run for k, run in enumerate(loaded, 1)}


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


def learning(runs: Runs, benchmark: str | None = None) -> Figure:
    """Draw a benchmark's score against epochs and against training time. By default, the first scored."""
    named = _by_name(runs)
    scored = (name for run in named.values() for record in run.history for name in record.get("scores", ()))
    benchmark = benchmark or next(scored, "any benchmark")
    figure, by_epoch = blank("epoch", "", (11, 4), columns=2)
    by_time = add_axes(figure, "seconds of training", "", 2, sharey=by_epoch)
    by_epoch.set_ylabel(f"{benchmark} (x 100)", **VERBATIM)
    by_epoch.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for name, run in named.items():
        if not (points := run.scores_by_epoch(benchmark)):
            raise GloveError(f"{name} has no scores for {benchmark}: train with a benchmark and --eval-every")
        epochs, seconds, scores = np.transpose(points)
        _line(by_epoch, epochs, 100 * scores, marker=".")
        _line(by_time, seconds, 100 * scores, marker=".")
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
