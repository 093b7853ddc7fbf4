"""What several runs on the same counts share: the mesh, the layout and the benchmarks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
from jax.sharding import Mesh

from glove_jax.counts.matrix import Counts
from glove_jax.counts.subsampling import subsample
from glove_jax.errors import GloveError
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import evaluate
from glove_jax.progress import log
from glove_jax.runs import Run
from glove_jax.runs.folder import carried_over, is_complete
from glove_jax.runs.metrics import Record
from glove_jax.training.layout import lay_out
from glove_jax.training.loop import Loop, OnEpoch, check_reachable
from glove_jax.training.mesh import batching_for, default_mesh, mesh_of, reporting_memory
from glove_jax.training.plan import Plan
from glove_jax.training.settings import Execution
from glove_jax.training.trainer import Trainer
from glove_jax.vectors.vectors import Vectors

Benchmarks = tuple[list[AnalogySet], list[SimilaritySet]]

TABLES_PER_DEVICE = 2  # the gathered parameters and their gradient
SHARED_TABLES = 4  # the parameters, the optimiser's state, and the copies for a step and a checkpoint


class Runner:
    """Fits plans one after another, and lays counts out again only when they change."""

    def __init__(
        self, execution: Execution, mesh: Mesh | None, benchmarks: Benchmarks, workers: int | None
    ) -> None:
        if execution.eval_every and not any(benchmarks):
            raise GloveError("--eval-every needs a benchmark: add --analogies or --similarity")
        if mesh is not None and execution.devices:
            raise GloveError("give either mesh or devices, not both")
        self.execution, self.benchmarks, self.workers = execution, benchmarks, workers
        self.mesh: Any = None if mesh is None else mesh_of(mesh.devices)
        self._trainers: dict[tuple[str, float], Trainer] = {}

    def choose_mesh(self, words: int, dim: int) -> None:
        """Call this first, with the largest model: it refuses one that cannot fit, and it starts JAX."""
        table = words * 2 * (dim + 2) * 4
        mesh = self.mesh = self.mesh or default_mesh(self.execution.devices, TABLES_PER_DEVICE * table)
        on_cpu = mesh.devices.flat[0].platform == "cpu"
        needed = table * (SHARED_TABLES + TABLES_PER_DEVICE * mesh.size if on_cpu else 2)
        if needed > (memory := psutil.virtual_memory().total):
            raise GloveError(
                f"{words:,} words at --dim {dim} need {needed / 1e9:.1f} GB, and this machine has "
                f"{memory / 1e9:.1f} GB: lower --dim, --max-vocab or --devices"
            )

    def _trainer(self, counts: Counts, sample: float) -> Trainer:
        key, mesh = (counts.fingerprint, sample), self.mesh
        if key not in self._trainers:
            self._trainers.clear()  # before the next is built
            self._trainers[key] = Trainer(
                mesh, lay_out(subsample(counts, sample), batching_for(mesh), self.workers)
            )
            log.info(f"training on {mesh.size} {mesh.devices.flat[0].platform} device{'s' * (mesh.size > 1)}")
        return self._trainers[key]

    def fit(self, counts: Counts, plan: Plan, folder: Path | None, on_epoch: OnEpoch | None = None) -> Run:
        """Train, resume or extend the run in `folder`, which the caller has claimed."""
        config, scores = carried_over(folder, plan.config(counts)), {}
        last, every = plan.settings.epochs, self.execution.eval_every

        def after_epoch(record: Record, vectors: Callable[[], Vectors]) -> None:
            epoch = record["epoch"]
            if any(self.benchmarks) and (epoch == last or (every and epoch % every == 0)):
                scores[epoch] = evaluate(vectors(), *self.benchmarks)
                record["scores"] = scores[epoch].summary()
            if on_epoch:
                on_epoch(record, vectors)

        if folder and is_complete(folder, config):
            run = Run.load(folder)
        else:
            check_reachable(folder, config)
            with reporting_memory():
                trainer = self._trainer(counts, plan.settings.sample or 0.0)
                loop = Loop(trainer, counts.vocabulary, plan, config, folder)
                run = loop.run(self.execution.checkpoint_every, after_epoch)
        if any(self.benchmarks):
            run.scores = scores.get(last) or evaluate(run.vectors, *self.benchmarks)
        return run
