"""`glove_jax.sweep`."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import flax.linen as nn
import optax
from jax.sharding import Mesh

from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.parallel import claim_cpu_devices
from glove_jax._support.progress import log
from glove_jax.counts.inputs import CountsSource, Input
from glove_jax.counts.settings import WINDOWING
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import Sets, read_benchmarks
from glove_jax.runs.loading import VectorsLike
from glove_jax.sharding.mesh import available_devices, mesh_of
from glove_jax.sharding.placement import choose_mesh
from glove_jax.sweeps import hosts
from glove_jax.sweeps.folder import begin
from glove_jax.sweeps.grid import Point, axis_order, points_of
from glove_jax.sweeps.job import Job
from glove_jax.sweeps.point import name_of_point
from glove_jax.sweeps.report import write_report
from glove_jax.sweeps.results import Sweep
from glove_jax.sweeps.rows import INPUT, Outcome, note_for
from glove_jax.sweeps.settings import SweepSettings
from glove_jax.sweeps.shares import check_parallel
from glove_jax.sweeps.stored import read_outcome
from glove_jax.training import board, format_1, processes
from glove_jax.training.keywords import COLUMNS, given_options
from glove_jax.training.monitor import Monitor, OnEpoch
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.recipe import ObjectiveLike, options_of
from glove_jax.training.settings import Execution, Launch

Value = TypeVar("Value")
Axis = Value | Iterable[Value]
Named = Value | Mapping[str, Value]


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
    subwords: Axis[bool] = False,
    init: Axis[str] | None = None,
    init_from: VectorsLike | None = None,
    anchor: Axis[float] = 0.0,
    seed: Axis[int] = 0,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    eval_every: int | None = None,
    on_epoch: OnEpoch | None = None,
    checkpoint_every: int | None = None,
    parallel: int | None = None,
    part: str | None = None,
    keep: str = "all",
    tensorboard: bool = False,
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
        on_epoch: As in `train`, from one thread at a time. Each record also has the name of its `run`, and
            the settings of its `point`.
        parallel: How many points train at once, each on its own share of the devices. By default, the
            number that is likely to be quickest among those that fit in memory.
        part: "K/N" trains every Nth point from point K, so that N processes fill one `out`. With
            `coordinator`, each process takes its own part.
        keep: "all"; or only each point's "vectors" or "scores", from which it cannot continue.
        tensorboard: Log each point's curves and settings in its folder.

    Returns:
        The points of this grid that have begun. results.csv and `Sweep.load` have every run in `out`.
    """
    options = given_options(locals())
    execution, settings, launch = Execution.take(options), SweepSettings.take(options), Launch.take(options)
    claim_cpu_devices(execution.devices or settings.parallel or 0)
    processes.join(launch)
    points = points_of(
        options, objective, optimizer, model, None if init_from is None else Pretrained(init_from)
    )
    benchmarks = read_benchmarks(analogies, similarity)
    monitor = Monitor(
        benchmarks,
        execution.eval_every,
        execution.checkpoint_every,
        on_epoch,
        settings.keep,
        settings.tensorboard,
        composes=False,  # or points with subwords would be ranked on harder pairs than the rest
    )
    _check(settings, monitor, out)
    axes = _axes(points, monitor.benchmark_names)
    own = hosts.own_points([point.values for point in points]) if processes.several() else settings.own_points
    budget = Budget(Resources.take(options), out)
    given = CountsSource(source, {name: v for name, v in options.items() if name not in WINDOWING}, out)

    @functools.cache
    def job() -> Job:
        return _job(given, points, mesh, execution.devices, budget, monitor, settings.parallel)

    folder = (
        None if out is None else begin(out, lambda folder: job().counts((points[own] or points)[0], folder))
    )
    if folder and format_1.began_any_in(folder):
        log.info(f"the first runs in {folder} had no weight decay, so by default no point here has any")
        points = [point._replace(recipe=format_1.without_decay(point.recipe)) for point in points]
    named = {
        name_of_point(point, options, given.is_corpus, "epochs" in axes, folder): point for point in points
    }
    outcomes = job().train(dict(list(named.items())[own]), folder) if points[own] else {}
    hosts.meet()
    if folder and processes.is_leader():
        write_report(folder)
    found = [outcomes.get(name) or _left_to_others(folder, name, point) for name, point in named.items()]
    hosts.meet()  # a TPU pod stops when any of its hosts does
    return Sweep.of([outcome for outcome in found if outcome], axes, monitor.benchmark_names)


def _left_to_others(folder: Path | None, name: str, point: Point) -> Outcome | None:
    found = read_outcome(folder, name) if folder else None
    if found and found.status == "finished" and found.settings["epochs"] != point.recipe.settings.epochs:
        return found._replace(status="unfinished", scores={})
    return found


def _check(settings: SweepSettings, monitor: Monitor, out: PathLike | None) -> None:
    if settings.part and processes.several():
        raise GloveError("with --coordinator each process takes its own part, so leave out --part")
    if out is None and processes.several():
        raise GloveError("several processes need an out folder")
    if settings.keep == "scores" and not (monitor.benchmark_names or monitor.on_epoch):
        raise GloveError("--keep scores needs a benchmark: add --analogies or --similarity")
    if settings.tensorboard:
        board.check_usable(out)


def _axes(points: list[Point], benchmarks: list[str]) -> list[str]:
    settings = axis_order(name for point in points for name in options_of(point.recipe.objective))
    if clash := set(benchmarks) & {*COLUMNS, INPUT, *settings}:
        raise GloveError(f"a benchmark cannot be named {clash.pop()!r}, as a column of results.csv is")
    axes = [name for name in settings if name != "seed" and len({p.values.get(name) for p in points}) > 1]
    if note := note_for(axes, (point.recipe.init for point in points)):
        log.info(note)
    return axes


def _job(
    given: CountsSource,
    points: list[Point],
    mesh: Mesh | None,
    devices: int | None,
    budget: Budget,
    monitor: Monitor,
    parallel: int | None,
) -> Job:
    """Read the input, and refuse what cannot be trained."""
    for point in () if given.is_corpus else points:
        given.counts(None, **point.windowing)  # a window that these counts do not have
    if processes.several():
        mesh = mesh_of((mesh or mesh_of(available_devices(devices))).local_devices)
    mesh = choose_mesh(max(point.recipe.footprint(given.words) for point in points), mesh, devices, budget)
    check_parallel(parallel, mesh)
    return Job(given, mesh, budget, monitor, parallel)
