"""One point of a sweep: its folder's name, and training or reusing the run there."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from glove_jax._support.errors import Busy, Diverged
from glove_jax._support.manifests import RUN_MANIFEST, checkpoint_epochs
from glove_jax._support.progress import log
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import WINDOWING
from glove_jax.model.objective import Function
from glove_jax.model.objectives import Glove
from glove_jax.runs import Run
from glove_jax.runs.folder import claimed, is_complete
from glove_jax.runs.results import kept, larger, remove_unkept
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sweeps.grid import Point, run_name
from glove_jax.sweeps.rows import Outcome, Score
from glove_jax.sweeps.stored import add_scores, read_scores
from glove_jax.training import format_1
from glove_jax.training.board import Board
from glove_jax.training.config import Config, config_for
from glove_jax.training.divergence import check_reachable
from glove_jax.training.loop import Turn, fit
from glove_jax.training.monitor import Monitor
from glove_jax.training.recipe import options_of


def stored_config(folder: Path | None, name: str) -> Config | None:
    return RUN_MANIFEST.read(folder / name) if folder and RUN_MANIFEST.marks(folder / name) else None


def has_ended(point: Point, config: Config | None) -> bool:
    """Going by its config alone."""
    epochs = point.recipe.settings.epochs
    return config is not None and (
        config["finished"][-1:] == [epochs] or 0 < (config["diverged"] or 0) <= epochs
    )


def name_of_point(
    point: Point, options: dict[str, Any], from_corpus: bool, by_epochs: bool, folder: Path | None
) -> str:
    """Epochs are in the name only if they were ever swept, so that a larger --epochs continues each run."""
    left_out = () if from_corpus else WINDOWING

    def name_for(point: Point) -> str:
        plain, longer = (run_name(point, left_out, with_epochs) for with_epochs in (False, True))
        if not (by_epochs or stored_config(folder, longer)):
            return plain
        config = stored_config(folder, plain)
        return plain if config and config["finished"][-1:] == [point.recipe.settings.epochs] else longer

    if isinstance(point.recipe.objective, Function):  # format 1 named its runs as if they were GloVe's
        ignored = {name: options[name] for name in options_of(Glove()) if np.isscalar(options.get(name))}
        recipe = replace(point.recipe, objective=Glove().replace(**ignored))
        config = stored_config(
            folder, former := name_for(Point(point.values | {"objective": "glove"}, recipe))
        )
        if config and format_1.began(config) and config["settings"]["objective"] != "glove":
            return former
    return name_for(point)


def fingerprints_of(monitor: Monitor) -> dict[str, str]:
    """Of each benchmark's content, by its name."""
    benchmarks = (benchmark for kind in monitor.benchmarks for benchmark in kind)
    return {
        own.name: xxhash.xxh3_64_hexdigest(json.dumps(list(vars(own).values())[1], default=str).encode())
        for own in benchmarks
    }


def run_point(
    name: str,
    point: Point,
    counts: Counts,
    sharded: Callable[[], ShardedCounts],
    sweep_folder: Path | None,
    monitor: Monitor,
    turn: Turn,
) -> Outcome | None:
    """None if another process is at it."""
    with suppress(Busy), claimed(sweep_folder and sweep_folder / name) as folder:
        recipe, config = config_for(point.recipe, counts.summary(), counts.fingerprint, folder)
        benchmarks = fingerprints_of(monitor)
        try:
            if not (run := folder and _reused(folder, config, monitor, benchmarks)):
                check_reachable(folder, config)
                if folder and config["finished"]:  # what it has is never cut down
                    monitor.keep = larger(monitor.keep, kept(RUN_MANIFEST.read(folder)))
                run = fit(sharded(), recipe, config, folder, monitor, turn)
            elif kept(run.config) == "scores":
                stored = read_scores(run)
                return Outcome(name, "finished", run, {own: stored[own] for own in benchmarks})
        except Diverged as error:
            log.warning(f"{name}: {error}")
            return Outcome(name, "diverged", Run(config), {})
        found = monitor.scored(run).scores
        scores = {
            part.name: Score(
                found.summary()[part.name], f"{part.covered} of {part.total}", benchmarks[part.name]
            )
            for part in ([*found.analogies, *found.similarity] if found else [])
        }
        add_scores(run, scores)
        return Outcome(name, "finished", run.unloaded(), scores)
    log.info(f"{name} is left to the process that is training it")
    return None


def _reused(folder: Path, config: Config, monitor: Monitor, benchmarks: dict[str, str]) -> Run | None:
    """The run in `folder`, if it has all that is asked for."""
    if not is_complete(folder, config, monitor.keep):
        return None
    run = Run.load(folder)
    has = kept(run.config)
    scored = {name: score.fingerprint for name, score in read_scores(run).items()}
    if has == "scores" and not benchmarks.items() <= scored.items():
        log.info(f"{folder} has no vectors for a new benchmark, and so is trained again")
        return None
    if has != "all" and max(checkpoint_epochs(folder), default=0) <= config["finished"][-1]:
        remove_unkept(folder, has)  # a kill may have cut that short
    if monitor.tensorboard:
        Board(folder, run.config, run.metrics)
    return run
