"""One run, from its start or its last checkpoint to its results."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from glove_jax._support.errors import Diverged, GloveError, Interrupted
from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax._support.progress import log, progress
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model.anchor import Anchor
from glove_jax.model.params import Params
from glove_jax.runs import Run
from glove_jax.runs.folder import checkpoint_epochs
from glove_jax.runs.metrics import Record, append_metrics, read_metrics, write_metrics
from glove_jax.sharding.capacity import Footprint
from glove_jax.training import processes
from glove_jax.training.plan import Plan
from glove_jax.training.signals import deferred_signals
from glove_jax.training.step import Recipe, State
from glove_jax.training.trainer import Trainer
from glove_jax.vectors.vectors import Vectors

# Called after each epoch with its record, to which it may add, and a function that fetches the vectors.
OnEpoch = Callable[[Record, Callable[[], Vectors]], None]


class Loop:
    """Without a folder, nothing is saved. Every process writes checkpoints, and the leader the rest."""

    def __init__(
        self,
        trainer: Trainer,
        vocabulary: Vocabulary,
        plan: Plan,
        config: dict[str, Any],
        folder: Path | None,
    ) -> None:
        self.trainer, self.vocabulary, self.plan = trainer, vocabulary, plan
        self.config, self.folder = config, folder
        self.own_folder = folder if processes.is_leader() else None
        self.saved = max(checkpoint_epochs(folder), default=None) if folder else None
        self.epoch = self.saved or 0
        self.metrics = [m for m in read_metrics(folder) if m["epoch"] <= self.epoch] if folder else []
        self.checkpoints: Any = None

    def run(self, checkpoint_every: int | None, on_epoch: OnEpoch) -> Run:
        epochs = self.plan.settings.epochs
        with ExitStack() as stack:
            if self.folder:
                self._open_folder(self.folder, checkpoint_every)
                stack.callback(self.checkpoints.close)
            self.recipe, self.state = self._resume() if self.saved is not None else self._start()
            advance = stack.enter_context(progress("training", " epochs", epochs, self.epoch))
            signals = stack.enter_context(deferred_signals(enabled=self.folder is not None))
            while self.epoch < epochs:
                advance(1, f"loss {self._one_epoch(on_epoch):.5g}")
                due = bool(self.checkpoints and self.checkpoints.due(self.epoch))
                signal, due = processes.highest(max(signals, default=0), due)
                if signal:
                    break
                if due:
                    self._save()
            self._save()
            signal = processes.highest(max(signals, default=0))[0]
        if signal:
            raise Interrupted(
                f"stopped and saved at epoch {self.epoch}; run the same command to resume", signal
            )
        vocabulary, params = self._result()
        del self.state  # its memory serves to write the results
        return Run.finish(self.config, vocabulary, params, self.metrics, self.own_folder)

    def _open_folder(self, folder: Path, checkpoint_every: int | None) -> None:
        from glove_jax.training.checkpoints import Checkpoints

        if self.own_folder:
            if not self.config["finished"]:  # otherwise the config describes the results that are there
                RUN_MANIFEST.write(folder, self.config)
            write_metrics(folder, self.metrics)
        kept, size = self.config["finished"], 2 * Footprint(len(self.vocabulary), self.plan.dim).table
        self.checkpoints = Checkpoints(folder, kept, checkpoint_every, self.trainer.mesh, size)

    def _recipe(self) -> Recipe:
        anchor = None
        if self.plan.pretrained and self.plan.settings.anchor:
            old, known = self.plan.pretrained.match(self.vocabulary.words)
            mu = known * np.float32(self.plan.settings.anchor)
            anchor = Anchor(*self.trainer.to_mesh((old.summed, mu)))
        total = float(self.trainer.totals[0].sum(dtype=np.float64))
        return Recipe(self.plan.objective(total), self.plan.optimizer(), anchor)

    def _start(self) -> tuple[Recipe, State]:
        recipe, seed, pretrained = self._recipe(), self.plan.settings.seed, self.plan.pretrained
        params, accumulator = recipe.objective.start(self.trainer, self.plan.dim, seed)
        if pretrained:
            params = recipe.objective.settle(self.trainer, pretrained.over(params, self.vocabulary.words))
        else:
            params = recipe.objective.warm(self.trainer, params, seed)
        recipe = recipe.replace(optimizer=self.plan.optimizer(accumulator))
        return recipe, self.trainer.begin(params, recipe)

    def _resume(self) -> tuple[Recipe, State]:
        log.info(f"resuming {self.folder} after epoch {self.epoch}")
        recipe = self._recipe()
        state = self.checkpoints.restore(self.epoch, recipe.optimizer, len(self.vocabulary), self.plan.dim)
        return recipe, self.trainer.to_mesh(state)

    def _one_epoch(self, on_epoch: OnEpoch) -> float:
        started = time.perf_counter()
        self.epoch += 1
        self.state, loss = self.trainer.epoch(self.state, self.recipe, self.plan.settings.seed, self.epoch)
        if not math.isfinite(loss):
            if folder := self.own_folder:
                RUN_MANIFEST.write(folder, RUN_MANIFEST.read(folder) | {"diverged": self.epoch})
            raise diverged(self.epoch, self.saved)
        if self.metrics and loss > 10 * self.metrics[-1]["loss"] > 0:
            log.warning(
                f"warning: the loss rose over tenfold in epoch {self.epoch}; try a lower --learning-rate"
            )
        record = {"epoch": self.epoch, "seconds": round(time.perf_counter() - started, 4), "loss": loss}
        on_epoch(record, self._vectors)
        self.metrics.append(record)
        if self.own_folder:
            append_metrics(self.own_folder, record)
        return loss

    def _save(self) -> None:
        if self.checkpoints and self.saved != self.epoch:
            self.checkpoints.save(self.epoch, lambda: self.trainer.to_host(self.state))
            self.saved = self.epoch

    def _result(self) -> tuple[Vocabulary, Params]:
        result = self.vocabulary, self.trainer.to_host(self.state.params)
        return self.plan.pretrained.appended(*result) if self.plan.pretrained else result

    def _vectors(self) -> Vectors:
        vocabulary, params = self._result()
        return Vectors(vocabulary.words, params.summed)


def diverged(epoch: int, saved: int | None) -> Diverged:
    kept = "" if saved is None else f"; the checkpoint of epoch {saved} stays"
    return Diverged(f"the loss stopped being finite in epoch {epoch}: try a lower --learning-rate{kept}")


def check_reachable(folder: Path | None, config: dict[str, Any]) -> None:
    """Refuse, before any work, to train to an epoch that the run in `folder` has passed or cannot reach."""
    saved, epochs = checkpoint_epochs(folder) if folder else [], config["settings"]["epochs"]
    if (reached := max([0, *saved, *config["finished"]])) > epochs:
        raise GloveError(f"{folder} has reached epoch {reached}, so --epochs {epochs} needs another --out")
    if config["diverged"] and config["diverged"] <= epochs:
        raise diverged(config["diverged"], max(saved, default=None))
