"""`glove_jax.sweep`."""

import re
from pathlib import Path
from typing import Any

import optax
from jax.sharding import Mesh
from matplotlib.figure import Figure

from glove_jax import plots
from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import Diverged, GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.manifests import COUNTS_FOLDER, RUN_MANIFEST, SWEEP_MANIFEST
from glove_jax._support.options import refuse_unknown
from glove_jax._support.progress import log
from glove_jax.counts.inputs import CountsSource, Input
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import WINDOWING, CountSettings
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import Sets, read_benchmarks
from glove_jax.runs import Run, loading
from glove_jax.runs.folder import claimed
from glove_jax.sweeps.grid import AXES, Point, label, points_of
from glove_jax.sweeps.results import Row, Sweep
from glove_jax.training import processes
from glove_jax.training.housing import layout_cache
from glove_jax.training.plan import Plan, users_function
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.runner import Runner
from glove_jax.training.settings import Execution, TrainSettings

OWN_COLUMNS = ("run", *AXES, "status", "loss", "seconds")


def sweep(
    source: Input,
    *,
    out: PathLike | None = None,
    optimizer: optax.GradientTransformation | None = None,
    mesh: Mesh | None = None,
    init_from: loading.VectorsLike | None = None,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    **options: Any,
) -> Sweep:
    """`train` at every point of a grid: any training option, `window`, `context` or `weighting` may vary.

    >>> table = sweep([["a", "b", "c", "b", "a"]], min_count=1, dim=4, epochs=2, x_max=[1, 10])
    >>> list(table.runs)
    ['dim=4_x-max=1_alpha=0.75', 'dim=4_x-max=10_alpha=0.75']

    `out` gets a run folder for each point, results.csv and plots. The same call resumes, and a wider
    grid trains only its new points.
    """
    refuse_unknown(options, TrainSettings, Execution, CountSettings)
    if function := users_function(options.get("objective")):
        del options["objective"]
    points = points_of(options)
    pretrained = None if init_from is None else Pretrained(init_from)
    plans = [Plan(TrainSettings.take(point), function, optimizer, pretrained) for point in points]
    if processes.several():
        raise GloveError("a sweep runs in one process: give each host its own grid and its own out")
    budget = Budget(Resources.take(options), out)
    runner = Runner(Execution.take(options), mesh, read_benchmarks(analogies, similarity), budget)
    benchmarks = runner.benchmark_names
    if clash := set(benchmarks) & set(OWN_COLUMNS):
        raise GloveError(f"a benchmark cannot be named {clash.pop()!r}, as a column of results.csv is")
    axes = [name for name in AXES if name != "seed" and len({point.get(name) for point in points}) > 1]
    given = CountsSource(source, {name: value for name, value in options.items() if name not in AXES}, out)

    result, counted = Sweep([], {}, axes, benchmarks), {}
    with claimed(out, SWEEP_MANIFEST) as folder, layout_cache(folder) as cache:
        for point in () if given.is_corpus else points:
            _counts(given, point, None, counted)  # refuse now a window that these counts do not have
        runner.choose_mesh(given.words, plans)
        for number, (point, plan) in enumerate(zip(points, plans, strict=True), 1):
            counts = _counts(given, point, folder, counted)
            if folder and not SWEEP_MANIFEST.marks(folder):
                SWEEP_MANIFEST.write(folder, {})
            name = _name(point, plan, given.is_corpus, "epochs" in axes, folder)
            log.info(f"point {number} of {len(points)}: {name}")
            try:
                with claimed(folder and folder / name) as run_folder:
                    run = runner.fit(counts, plan, run_folder, cache)
                result.runs[name] = run.unloaded()
            except Diverged as error:
                log.warning(f"{name}: {error}")
            result.rows.append(_row(name, counts, plan, result.runs.get(name), benchmarks))
        if folder:
            _report(result, folder)
    return result


def _counts(source: CountsSource, point: Point, folder: Path | None, counted: dict[str, Counts]) -> Counts:
    """`counted` holds the last counts, which the next point is likely to share."""
    changes = {name: point[name] for name in WINDOWING if name in point}
    name = "_".join(filter(None, [COUNTS_FOLDER, label(changes)]))
    if name not in counted:
        counted.clear()
        counted[name] = source.counts(folder and folder / name, **changes)
    return counted[name]


def _name(point: Point, plan: Plan, from_corpus: bool, by_epochs: bool, folder: Path | None) -> str:
    """Epochs are in the name only if they are swept, so that a larger --epochs continues each run."""
    always = ["x_max", "alpha"] if plan.settings.objective == "glove" else []
    left_out = ("epochs", *(() if from_corpus else WINDOWING))
    settings = {name: value for name, value in point.items() if name not in left_out} | {"dim": plan.dim}
    plain, epochs = label(settings, always), plan.settings.epochs
    done = folder and RUN_MANIFEST.marks(folder / plain) and RUN_MANIFEST.read(folder / plain)["finished"]
    if not by_epochs or (done and done[-1] == epochs):
        return plain
    return label(settings | {"epochs": epochs}, [*always, "epochs"])


def _row(name: str, counts: Counts, plan: Plan, run: Run | None, benchmarks: list[str]) -> Row:
    settings = counts.origin | plan.recorded
    summary = run.summary() if run else {}
    scores = run.scores.summary() if run and run.scores else {}
    parts = [*run.scores.analogies, *run.scores.similarity] if run and run.scores else []
    covered = {score.name: f"{score.covered} of {score.total}" for score in parts}
    return {
        "run": name,
        **{axis: settings.get(axis) for axis in AXES},
        "status": "finished" if run else "diverged",
        **{column: summary.get(column) for column in ("loss", "seconds")},
        **{benchmark: scores.get(benchmark) for benchmark in benchmarks},
        **{f"{benchmark} covered": covered.get(benchmark) for benchmark in benchmarks},
    }


def _report(result: Sweep, folder: Path) -> None:
    """Replace results.csv and the plots of any earlier grid."""
    result.write_csv(folder / "results.csv")
    names = {row["run"] for row in result.rows}
    if others := [path for path in folder.iterdir() if path.name not in names and RUN_MANIFEST.marks(path)]:
        log.info(f"{len(others)} more runs in {folder} are outside this grid, and so not in its results")
    figures = _figures(result)
    for path in folder.glob("*.png"):
        if path.name in SWEEP_MANIFEST.read(folder).get("plots", ()):
            path.unlink()
    SWEEP_MANIFEST.write(folder, {"plots": list(figures)})
    for name, figure in figures.items():
        plots.save(figure, folder / name, force=True)


def _figures(result: Sweep) -> dict[str, Figure]:
    figures = {}
    for benchmark in result.benchmarks:
        stem = re.sub(r"[^\w.-]", "_", benchmark)
        figures[f"heat-map-{stem}.png"] = result.heat_map(benchmark)
        scored = {name: run for name, run in result.runs.items() if len(run.scores_by_epoch(benchmark)) > 1}
        if scored:
            figures[f"learning-{stem}.png"] = plots.learning(scored, benchmark)
    return figures
