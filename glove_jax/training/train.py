"""`glove_jax.train`."""

from pathlib import Path
from typing import Any

import optax
from jax.sharding import Mesh

from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.options import refuse_unknown
from glove_jax.counts.inputs import CountsSource, Input
from glove_jax.counts.settings import CountSettings
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import Sets, read_benchmarks
from glove_jax.model.objectives import CellLoss
from glove_jax.runs import Run, loading
from glove_jax.runs.folder import claimed
from glove_jax.training import processes
from glove_jax.training.housing import layout_cache
from glove_jax.training.loop import OnEpoch
from glove_jax.training.plan import Plan, users_function
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.runner import Runner
from glove_jax.training.settings import Execution, Launch, TrainSettings


def train(
    source: Input,
    *,
    out: PathLike | None = None,
    objective: str | CellLoss = "glove",
    optimizer: optax.GradientTransformation | None = None,
    mesh: Mesh | None = None,
    init_from: loading.VectorsLike | None = None,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    on_epoch: OnEpoch | None = None,
    **options: Any,
) -> Run:
    """Fit word vectors to co-occurrence counts.

    >>> run = train([["a", "b", "c", "b", "a"]], min_count=1, dim=4, epochs=2)
    >>> run.vectors.matrix.shape
    (3, 4)

    Args:
        source: Counts, a counts folder, Stanford's cooccurrence .bin file (with `vocab`), or a corpus.
        out: A run folder. The same call resumes it, and a larger `epochs` continues it.
        objective: "glove", "softmax", "sgns" or "ivlbl"; or a pure function `(prediction, cell)` that
            gives each non-zero cell's loss from `cell.count`, `cell.word_total` and `cell.context_total`.
        optimizer: Any optax transformation, in place of AdaGrad.
        mesh: The devices to use. By default, all of them.
        init_from: Vectors to start from, matched by word.
        analogies, similarity: Benchmarks to score at the end, and every `eval_every` epochs.
        on_epoch: Called with each epoch's metrics, and a function that returns the current Vectors.
        **options: dim=100, epochs=25, x_max=100, alpha=0.75, target="log", learning_rate, seed=0,
            anchor=0, sample, negatives, smoothing; memory, devices, checkpoint_every, eval_every;
            coordinator, processes, process_id; and for a corpus, the options of `glove_jax.count`.
    """
    refuse_unknown(options, TrainSettings, Execution, Launch, CountSettings)
    function = users_function(objective)
    settings = TrainSettings.take(options | {"objective": "glove" if function else objective})
    plan = Plan(settings, function, optimizer, None if init_from is None else Pretrained(init_from))
    execution, benchmarks = Execution.take(options), read_benchmarks(analogies, similarity)
    runner = Runner(execution, mesh, benchmarks, Budget(Resources.take(options), out))
    processes.join(Launch.take(options), execution.devices)
    if processes.several() and out is None:
        raise GloveError("several processes need an out folder, on a disk that all of them see")
    with processes.reporting_lost_peers():
        if out is not None and not processes.is_leader():
            return runner.follow(plan, Path(out), on_epoch)
        with processes.leading() as tell, claimed(out) as folder, layout_cache(folder) as cache:
            given = CountsSource(source, options, out)
            runner.choose_mesh(given.words, [plan])
            with (
                given.counts_for_run(folder) as counts,
                processes.reporting_lost_peers(),  # before any clean-up
            ):
                return runner.fit(counts, plan, folder, cache, on_epoch, tell)
