"""`glove_jax.sweep`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import flax.linen as nn
import numpy as np
import optax
from jax.sharding import Mesh

from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import Diverged, GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.manifests import COUNTS_FOLDER, RUN_MANIFEST, SWEEP_MANIFEST
from glove_jax._support.parallel import claim_cpu_devices
from glove_jax._support.progress import log
from glove_jax.counts.inputs import CountsSource, Input
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import WINDOWING, CountSettings
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import Sets, read_benchmarks
from glove_jax.model.objective import Function
from glove_jax.model.objectives import Glove
from glove_jax.runs import Run
from glove_jax.runs.folder import claimed, is_complete
from glove_jax.runs.loading import VectorsLike
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.placement import choose_mesh, layout_cache, shard_counts
from glove_jax.sweeps.grid import Point, axis_order, label, points_of, run_name
from glove_jax.sweeps.report import write_report
from glove_jax.sweeps.results import Row, Sweep
from glove_jax.training import format_1, processes
from glove_jax.training.config import Config, config_for
from glove_jax.training.divergence import check_reachable
from glove_jax.training.keywords import COLUMNS, given_options
from glove_jax.training.loop import fit
from glove_jax.training.monitor import Monitor
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.recipe import ObjectiveLike, Recipe, options_of
from glove_jax.training.settings import Execution

Value = TypeVar("Value")
Axis = Value | Iterable[Value]
Named = Value | Mapping[str, Value]

CONFOUNDED = (
    "Each point's init, accumulator and weight decay are fitted to its own loss, and add to its score.\n"
    "To compare the losses alone, use --init random."
)


def sweep(
    source: Input,
    *,
    out: PathLike | None = None,
    dim: Axis[int] | None = None,
    epochs: Axis[int] = 25,
    objective: Axis[ObjectiveLike] | Named[ObjectiveLike] = "glove",
    x_max: Axis[float] | None = None,
    alpha: Axis[float] | None = None,
    target: Axis[str] | None = None,
    negatives: Axis[float] | None = None,
    smoothing: Axis[float] | None = None,
    sample: Axis[float] | None = None,
    optimizer: Named[optax.GradientTransformation | None] = None,
    learning_rate: Axis[float | None] = None,
    updates: Axis[int | None] = None,
    weight_decay: Axis[float | None] = None,
    model: Named[nn.Module | None] = None,
    tied: Axis[bool] = False,
    init: Axis[str] | None = None,
    init_from: VectorsLike | None = None,
    anchor: Axis[float] = 0.0,
    seed: Axis[int] = 0,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    eval_every: int | None = None,
    checkpoint_every: int | None = None,
    mesh: Mesh | None = None,
    devices: int | None = None,
    memory: str | None = None,
    **options: Any,
) -> Sweep:
    """`train` at every point of a grid.

    >>> table = sweep([["a", "b", "c", "b", "a"]], min_count=1, dim=4, epochs=2, x_max=[1, 10])
    >>> list(table.runs)
    ['dim=4_x-max=1_alpha=0.75', 'dim=4_x-max=10_alpha=0.75']

    The arguments are `train`'s. Any that decides a result takes a list, as do an objective's own fields and,
    for a corpus, `window`, `context` and `weighting`. To compare losses, pass `init="random"`.

    Args:
        out: Gets a run folder for each point, results.csv and plots. The same call resumes, and a wider
            grid trains only its new points.
        objective, optimizer, model: One, or a dict of them by name, in which None is the default.
    """
    options = given_options(locals())
    execution, pretrained = Execution.take(options), None if init_from is None else Pretrained(init_from)
    claim_cpu_devices(execution.devices or 0)
    points = points_of(options, objective, optimizer, model, pretrained)
    if processes.several():
        raise GloveError("a sweep runs in one process: give each host its own grid and its own out")
    budget, benchmarks = Budget(Resources.take(options), out), read_benchmarks(analogies, similarity)
    watching = Monitor(benchmarks, execution.eval_every, execution.checkpoint_every)
    result = _empty_result(points, watching.benchmark_names)
    given = CountsSource(
        source, {name: value for name, value in options.items() if name not in WINDOWING}, out
    )

    counted: dict[str, Counts] = {}  # the last counts and layout, which the next point is likely to share
    laid_out: dict[tuple[str, float, int], ShardedCounts] = {}

    def sharded(counts: Counts, recipe: Recipe) -> ShardedCounts:
        key = counts.fingerprint, recipe.sample, recipe.minibatches(len(counts.words), counts.cells)
        if key not in laid_out:
            laid_out.clear()  # before the next is built
            laid_out[key] = shard_counts(counts, *key[1:], footprint, chosen_mesh, budget, cache)
        return laid_out[key]

    def run_point(counts: Counts, recipe: Recipe, config: Config, folder: Path | None) -> Run:
        monitor = replace(watching)
        if folder and is_complete(folder, config):
            return monitor.scored(Run.load(folder))
        check_reachable(folder, config)
        return monitor.scored(fit(sharded(counts, recipe), recipe, config, folder, monitor))

    with claimed(out, SWEEP_MANIFEST) as folder, layout_cache(folder) as cache:
        for point in () if given.is_corpus else points:
            _counts(given, point, None, counted)  # refuse now a window that these counts do not have
        if folder and format_1.began_any_in(folder):
            log.info(f"the first runs in {folder} had no weight decay, so by default no point here has any")
            points = [point._replace(recipe=format_1.without_decay(point.recipe)) for point in points]
        footprint = max(point.recipe.footprint(given.words) for point in points)
        chosen_mesh = choose_mesh(footprint, mesh, execution.devices, budget)
        for number, point in enumerate(points, 1):
            counts = _counts(given, point, folder, counted)
            if folder and not SWEEP_MANIFEST.marks(folder):
                SWEEP_MANIFEST.write(folder, {})
            name = _name(point, options, given.is_corpus, "epochs" in result.axes, folder)
            log.info(f"point {number} of {len(points)}: {name}")
            with claimed(folder and folder / name) as run_folder:
                recipe, config = config_for(point.recipe, counts.summary(), counts.fingerprint, run_folder)
                try:
                    result.runs[name] = run_point(counts, recipe, config, run_folder).unloaded()
                except Diverged as error:
                    log.warning(f"{name}: {error}")
            result.rows.append(_row(name, counts.origin | config["settings"], result))
        if folder:
            write_report(result, folder)
    return result


def _empty_result(points: list[Point], benchmarks: list[str]) -> Sweep:
    fields = [name for point in points for name in options_of(point.recipe.objective)]
    settings = axis_order(fields)
    if clash := set(benchmarks) & {*COLUMNS, *settings}:
        raise GloveError(f"a benchmark cannot be named {clash.pop()!r}, as a column of results.csv is")
    axes = [
        name for name in settings if name != "seed" and len({point.values.get(name) for point in points}) > 1
    ]
    compares_losses = set(axes) & {"objective", *fields} and "init" not in axes
    note = CONFOUNDED if compares_losses and any(point.recipe.init == "fitted" for point in points) else ""
    if note:
        log.info(note)
    return Sweep([], {}, axes, benchmarks, settings, note)


def _counts(source: CountsSource, point: Point, folder: Path | None, counted: dict[str, Counts]) -> Counts:
    changes = {
        name: value for name, value in point.windowing.items() if value != getattr(CountSettings, name)
    }
    name = "_".join(filter(None, [COUNTS_FOLDER, label(changes)]))
    if name not in counted:
        counted.clear()
        counted[name] = source.counts(folder and folder / name, **point.windowing)
    return counted[name]


def _name(
    point: Point, options: dict[str, Any], from_corpus: bool, by_epochs: bool, folder: Path | None
) -> str:
    """Epochs are in the name only if they are swept, so that a larger --epochs continues each run."""
    left_out = () if from_corpus else WINDOWING

    def stored(name: str) -> dict[str, Any] | None:
        return RUN_MANIFEST.read(folder / name) if folder and RUN_MANIFEST.marks(folder / name) else None

    def name_for(point: Point) -> str:
        plain = run_name(point, left_out)
        is_done = (config := stored(plain)) and config["finished"][-1:] == [point.recipe.settings.epochs]
        return run_name(point, left_out, with_epochs=by_epochs and not is_done)

    if isinstance(point.recipe.objective, Function):  # format 1 named its runs as if they were GloVe's
        ignored = {name: options[name] for name in options_of(Glove()) if np.isscalar(options.get(name))}
        glove = Glove().replace(**ignored)
        former = name_for(
            Point(point.values | {"objective": "glove"}, replace(point.recipe, objective=glove))
        )
        if (
            (config := stored(former))
            and format_1.began(config)
            and config["settings"]["objective"] != "glove"
        ):
            return former
    return name_for(point)


def _row(name: str, settings: dict[str, Any], result: Sweep) -> Row:
    run = result.runs.get(name)
    summary = run.summary() if run else {}
    if summary and "weight_decay" not in result.axes:  # its default is known only once the run has begun
        settings = settings | {"weight_decay": summary.get("weight_decay", 0.0)}
    scores = run.scores.summary() if run and run.scores else {}
    parts = [*run.scores.analogies, *run.scores.similarity] if run and run.scores else []
    covered = {score.name: f"{score.covered} of {score.total}" for score in parts}
    return {
        "run": name,
        **{column: settings.get(column) for column in result.settings},
        "status": "finished" if run else "diverged",
        **{column: summary.get(column) for column in ("loss", "seconds")},
        **{benchmark: scores.get(benchmark) for benchmark in result.benchmarks},
        **{f"{benchmark} covered": covered.get(benchmark) for benchmark in result.benchmarks},
    }
