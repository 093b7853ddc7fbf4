"""One run, from its init or its last checkpoint to its results.

Without a folder, nothing is saved. Every process writes checkpoints, and the leader the rest.
"""

import functools
import math
import time
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glove_jax._support.budget import return_freed_memory
from glove_jax._support.errors import Interrupted
from glove_jax._support.manifests import RUN_MANIFEST, checkpoint_epochs
from glove_jax._support.parallel import meanwhile
from glove_jax._support.progress import log, progress
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model.models import PLAIN
from glove_jax.model.params import Params
from glove_jax.model.penalty import Anchor, Penalty
from glove_jax.runs import Run
from glove_jax.runs.metrics import append_metrics, as_stored, read_metrics, write_metrics
from glove_jax.runs.run import vectors_of
from glove_jax.sharding.arrays import padded_shapes
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.mesh import reporting_memory
from glove_jax.training import divergence, processes
from glove_jax.training.board import Board
from glove_jax.training.config import Config
from glove_jax.training.monitor import Monitor
from glove_jax.training.recipe import Recipe
from glove_jax.training.signals import deferred_signals
from glove_jax.training.state import State, first_state, init_for, params_of, state_shapes
from glove_jax.training.update import lower_epoch, train_epoch
from glove_jax.vectors.vectors import Vectors


class Turn(NamedTuple):
    """A run's place among others that share its devices, each in a thread."""

    devices: AbstractContextManager[object]  # held through its epochs
    signals: list[int]  # gains a number when they are all to save and stop


@reporting_memory()
def fit(
    counts: ShardedCounts,
    recipe: Recipe,
    config: Config,
    folder: Path | None,
    monitor: Monitor,
    turn: Turn | None = None,
) -> Run:
    """Train, resume or extend the run that `config` describes."""
    if recipe.own_optimizer is not None or recipe.own_model is not PLAIN:
        counts = counts.in_vocabulary_order()
    is_alone = not counts.mesh.is_multi_process
    overlaps = is_alone and turn is None  # a sweep's points overlap already, and hosts compile in step
    turn = turn or Turn(nullcontext(), [])
    agreed_max = (lambda *numbers: numbers) if is_alone else processes.agreed_max
    own_folder, epochs = folder if is_alone or processes.is_leader() else None, recipe.settings.epochs
    stored = checkpoint_epochs(folder) if folder else []
    saved = max((epoch for epoch in stored if epoch <= epochs), default=None)
    epoch = saved or 0
    # Results that have no checkpoint are trained again, and their records stay until that is done.
    safe = max([epoch, *config["finished"]])
    on_record = [record for record in read_metrics(folder) if record["epoch"] <= safe] if folder else []
    metrics = [record for record in on_record if record["epoch"] <= epoch]
    if config["diverged"] and config["diverged"] < epochs:  # it ended too high, and now has more epochs
        config = config | {"diverged": None, "divergence": None}
    agreed_max(0)  # a barrier: the first collective waits only briefly for a process that is still loading

    with ExitStack() as stack:
        checkpoints = None
        if folder:
            from glove_jax.training.checkpoints import Checkpoints  # Orbax is slow to import

            _write_config(own_folder, config)  # first, as it marks the folder as a run's
            size = 2 * recipe.footprint(len(counts.vocabulary)).table
            checkpoints = Checkpoints(folder, config["finished"], monitor.checkpoint_every, counts, size)
            stack.enter_context(closing(checkpoints))
        if checkpoints and saved is not None:
            log.info(f"resuming {folder} after epoch {saved}")
            state = checkpoints.restore(saved, state_shapes(recipe, len(counts.vocabulary)))
        else:
            with _compiling(counts, recipe) if epochs and overlaps else nullcontext():
                state, start = _begin(counts, recipe)
            config = config | {"start": start}
            _write_config(own_folder, config)
        if own_folder and epoch == max(stored, default=0):  # drop those of epochs that were never saved
            write_metrics(own_folder, on_record)
        penalty = _on_mesh(_penalty(counts, recipe, config["start"]), counts)
        if epoch < epochs:  # now, so that the first epoch's seconds are like the others'
            with counts.launching:
                lower_epoch(state, counts, recipe, penalty).compile()
        return_freed_memory()  # the compiler's and the init's
        board = own_folder and monitor.tensorboard and Board(own_folder, config, metrics)

        signals = stack.enter_context(deferred_signals(folder is not None, turn.signals))
        devices = stack.enter_context(ExitStack())
        devices.enter_context(turn.devices)

        @functools.cache
        def params() -> Params:
            return params_of(state, recipe.model, counts)

        def vectors() -> Vectors:
            return vectors_of(config, *_result(counts, recipe, params()))

        advance = stack.enter_context(progress(monitor.label, " epochs", epochs, epoch))
        (signal,) = agreed_max(max(signals, default=0))
        while epoch < epochs and not signal:
            params.cache_clear()
            with counts.launching:
                epoch, started = epoch + 1, time.perf_counter()
                state, loss = train_epoch(state, counts, recipe, penalty, epoch)
                record = {"epoch": epoch, "seconds": round(time.perf_counter() - started, 4), "loss": loss}
            if epoch == epochs:
                devices.close()  # the next run trains while this one is scored and saved
            if not math.isfinite(loss):
                raise divergence.recorded(own_folder, epoch, saved)
            divergence.warn_of_a_jump(metrics, record)
            monitor.after_epoch(record, epoch == epochs, vectors)
            metrics.append(as_stored(record))
            if own_folder and epoch == len(on_record):
                write_metrics(own_folder, metrics)
            elif own_folder and epoch > len(on_record):
                append_metrics(own_folder, metrics[-1])
            if board:
                board.add(metrics[-1])
            advance(1, f"loss {loss:.5g}")

            is_due = checkpoints and checkpoints.due(epoch) and not divergence.is_above(config["start"], loss)
            signal, is_due = agreed_max(max(signals, default=0), bool(is_due))
            if checkpoints and is_due and not signal and epoch < epochs:
                checkpoints.save(saved := epoch, state)
        devices.close()

        if epoch == epochs and metrics and divergence.is_above(config["start"], metrics[-1]["loss"]):
            final = _mean_loss(counts, recipe, params())
            if divergence.is_above(config["start"], final):  # the epoch's own loss was summed on the way
                raise divergence.recorded(own_folder, epoch, saved, (config["start"]["loss"], final))
        is_needed = monitor.keep == "all" if epoch == epochs else epoch > 0
        if checkpoints and saved != epoch and is_needed:
            checkpoints.save(epoch, state._replace(trained=params()) if recipe.model is PLAIN else state)
        (signal,) = agreed_max(max(signals, default=0))
    if signal and (is_needed or epoch < epochs):
        raise Interrupted(f"stopped and saved at epoch {epoch}; run the same command to resume", signal)
    result = _result(counts, recipe, params())
    del state  # its memory serves to write the results
    run = Run.finish(config, *result, metrics, own_folder, monitor.keep, monitor.final_vectors)
    agreed_max(0)  # no process goes on until the results are written
    return run


def _write_config(folder: Path | None, config: Config) -> None:
    if folder and not config["finished"]:  # otherwise the config describes the results that are there
        RUN_MANIFEST.write(folder, config)


def _compiling(counts: ShardedCounts, recipe: Recipe) -> AbstractContextManager[None]:
    """Compile the epoch in another thread, from the shapes that the state will have."""
    shapes = padded_shapes(state_shapes(recipe, counts.rows), counts.mesh)
    penalty = _on_mesh(_penalty(counts, recipe, {"weight_decay": float(recipe.decays)}), counts)
    return meanwhile(lower_epoch(shapes, counts, recipe, penalty).compile)


def _begin(counts: ShardedCounts, recipe: Recipe) -> tuple[State, dict[str, float]]:
    """The first state, and the numbers that its init chose or found."""
    init, given = init_for(counts, recipe), recipe.settings
    state = first_state(init.params, recipe.model, recipe.optimizer(init.accumulator), given.seed, counts)
    start = {
        "mean_weight": init.mean_weight,
        "accumulator": init.accumulator,
        "weight_decay": init.weight_decay if given.weight_decay is None else given.weight_decay,
    }
    params = init.params if recipe.model is PLAIN else params_of(state, recipe.model, counts)
    if init.loss is not None and recipe.model is PLAIN:
        loss = init.loss / counts.cells
    else:
        loss = _mean_loss(counts, recipe, params)
    penalty = float(_penalty(counts, recipe, start)(params)) / counts.cells
    limit = divergence.loss_limit(recipe.objective, loss, penalty, init.mean_weight)
    return state, start | {"loss": loss, "loss_limit": limit}


def _mean_loss(counts: ShardedCounts, recipe: Recipe, params: Params) -> float:
    return counts.gradient(params, recipe.objective, np.random.default_rng(0))[0] / counts.cells


def _penalty(counts: ShardedCounts, recipe: Recipe, start: dict[str, float] | None) -> Penalty:
    anchor = None
    if recipe.pretrained and recipe.settings.anchor:
        known = recipe.pretrained.known(counts.vocabulary.words)
        anchor = Anchor(known.params.summed, known.mask * np.float32(recipe.settings.anchor))  # type: ignore[arg-type]
    return Penalty((start and start["weight_decay"]) or None, anchor)


def _on_mesh(penalty: Penalty, counts: ShardedCounts) -> Penalty:
    return penalty._replace(anchor=counts.to_mesh(penalty.anchor))


def _result(counts: ShardedCounts, recipe: Recipe, params: Params) -> tuple[Vocabulary, Params]:
    result = counts.vocabulary, params
    return recipe.pretrained.appended(*result) if recipe.pretrained else result
