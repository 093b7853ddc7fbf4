"""`glove_jax.train`."""

from typing import Any

import flax.linen as nn
import optax
from jax.sharding import Mesh

from glove_jax._support.buckets import as_path
from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.parallel import claim_cpu_devices
from glove_jax._support.scratch import workplace
from glove_jax.counts.inputs import CountsSource, Input
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import Sets, read_benchmarks
from glove_jax.model.models import PLAIN, Model
from glove_jax.model.optimizer import as_pytree
from glove_jax.runs import Run
from glove_jax.runs.folder import claimed, completed, is_complete
from glove_jax.runs.loading import VectorsLike
from glove_jax.sharding.placement import choose_mesh, layout_cache, shard_counts
from glove_jax.training import board, processes
from glove_jax.training.config import config_for
from glove_jax.training.divergence import check_reachable
from glove_jax.training.following import briefing, follow, shared
from glove_jax.training.keywords import field_options, given_options
from glove_jax.training.loop import fit
from glove_jax.training.monitor import Monitor, OnEpoch
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.recipe import ObjectiveLike, Recipe, as_objective, with_options
from glove_jax.training.settings import Execution, Launch, TrainSettings


def train(
    source: Input,
    *,
    out: PathLike | None = None,
    dim: int | None = None,
    epochs: int = 25,
    objective: ObjectiveLike = "glove",
    x_max: float | None = None,
    alpha: float | None = None,
    target: str | None = None,
    negatives: float | None = None,
    smoothing: float | None = None,
    sample: float | None = None,
    optimizer: optax.GradientTransformation | None = None,
    learning_rate: float | None = None,
    updates: int | None = None,
    weight_decay: float | None = None,
    model: nn.Module | None = None,
    tied: bool = False,
    subwords: bool = False,
    init: str | None = None,
    init_from: VectorsLike | None = None,
    anchor: float = 0.0,
    seed: int = 0,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    eval_every: int | None = None,
    on_epoch: OnEpoch | None = None,
    checkpoint_every: int | None = None,
    tensorboard: bool = False,
    mesh: Mesh | None = None,
    devices: int | None = None,
    memory: str | None = None,
    **options: Any,
) -> Run:
    """Fit word vectors to co-occurrence counts.

    >>> run = train([["a", "b", "c", "b", "a"]], min_count=1, dim=4, epochs=2)
    >>> run.vectors.matrix.shape
    (3, 4)

    Args:
        source: Counts, a counts folder, Stanford's cooccurrence .bin file (with `vocab`), or a corpus.
        out: A run folder. The same call resumes it, and a larger `epochs` continues it.
        dim: The vectors' length: 100, or that of `init_from`.
        epochs: Passes over the counts.
        objective: "glove", "softmax", "sgns" or "ivlbl"; an `Objective`; or a function like its `__call__`.
        x_max, alpha, target: GloVe's fields: 100, 0.75 and "log".
        negatives, smoothing: The fields of "sgns" and "ivlbl": 5 and 0.75.
        sample: Thin out words above this frequency: 0 for GloVe, and 5e-5 for the other built-in objectives.
        optimizer: Any optax transformation, in place of AdaGrad.
        learning_rate: AdaGrad's. By default it follows `dim`, `objective` and `init`.
        updates: In an epoch. 1 is full-batch training.
        weight_decay: Adds this times |W|^2 + |W~|^2 to J. By default it follows the counts, and is 0 with
            `init="random"`, with `init_from`, and for the objectives of word2vec.
        model: A Flax module whose call returns `Params` in vocabulary order. If the call takes an argument,
            that is the first Params, as `init` and `init_from` make them.
        tied: Make W and W~ one matrix.
        subwords: After training, fit character n-grams. They improve the vectors, and give one to any word.
        init: "fitted" to the objective; "spectral", which also starts word2vec's objectives from PMI; or
            "random" as in the paper, which is the one for ablations.
        init_from: Vectors to start from, matched by word.
        anchor: How firmly to tie the result to `init_from`.
        seed: Decides the init and the order of minibatches.
        analogies, similarity: Benchmarks to score at the end, and every `eval_every` epochs.
        on_epoch: Called with each epoch's record, to which it may add, and a function that returns the
            current Vectors.
        checkpoint_every: Epochs between checkpoints. By default, as often as costs under 2% of the time.
        tensorboard: Log the curves and settings in `out`.
        mesh, devices: The devices to use, or how many. By default, all of them.
        memory: The most to keep resident, such as "4GB".
        **options: The fields of your own objective; `coordinator`, `processes` and `process_id`; and for a
            corpus, the options of `glove_jax.count`.
    """
    options = given_options(locals())
    del options["tensorboard"]
    objective = as_objective(objective)
    objective = with_options(objective, field_options(options, [objective], Launch))
    settings, execution = TrainSettings.take(options), Execution.take(options)
    own_optimizer = None if optimizer is None else as_pytree(optimizer)
    pretrained = None if init_from is None else Pretrained(init_from)
    claim_cpu_devices(execution.devices or 0)
    recipe = Recipe(settings, objective, own_optimizer, PLAIN if model is None else Model(model), pretrained)
    monitor = Monitor(
        read_benchmarks(analogies, similarity),
        execution.eval_every,
        execution.checkpoint_every,
        on_epoch,
        tensorboard=tensorboard,
    )
    if tensorboard:
        board.check_usable(out)
    budget = Budget(Resources.take(options), out)

    processes.join(Launch.take(options))
    if processes.several() and out is None:
        raise GloveError(
            "several processes need an out folder, in a bucket or on a disk that all of them see"
        )
    with processes.reporting_lost_peers():
        if out is not None and not processes.is_leader():
            return monitor.scored(follow(recipe, as_path(out), mesh, execution, monitor, budget))
        with (
            processes.leading() as announce,
            claimed(out) as folder,
            workplace(folder) as local,
            layout_cache(local) as cache,
        ):
            given = CountsSource(source, options, out)
            footprint = recipe.footprint(given.words)
            mesh = choose_mesh(footprint, mesh, execution.devices, budget)
            with (
                given.counts_for_run(folder) as counts,
                processes.reporting_lost_peers(),
            ):  # before any clean-up
                recipe, config = config_for(recipe, counts.summary(), counts.fingerprint, folder)
                if folder and is_complete(folder, config):
                    run = completed(folder, config)
                    announce(briefing(config, execution, monitor, None))
                    if tensorboard:
                        board.Board(folder, run.config, run.metrics)
                    return monitor.scored(run)
                check_reachable(folder, config)
                minibatches = recipe.minibatches(len(counts.words), counts.cells)
                sharded = shard_counts(counts, recipe.sample, minibatches, footprint, mesh, budget, cache)
                with shared(cache, folder):
                    announce(briefing(config, execution, monitor, sharded))
                return monitor.scored(fit(sharded, recipe, config, folder, monitor))
