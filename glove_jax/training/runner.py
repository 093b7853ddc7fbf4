"""What several runs on the same counts share: the mesh, the layout and the benchmarks."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.options import differences
from glove_jax.counts.matrix import Counts
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import evaluate
from glove_jax.runs import Run
from glove_jax.runs.folder import carried_over, is_complete
from glove_jax.runs.metrics import Record
from glove_jax.sharding import capacity
from glove_jax.sharding.cache import Cache
from glove_jax.sharding.mesh import available_devices, mesh_of, on_cpu, reporting_memory
from glove_jax.training import processes
from glove_jax.training.housing import house
from glove_jax.training.loop import Loop, OnEpoch, check_reachable
from glove_jax.training.plan import Plan
from glove_jax.training.settings import Execution
from glove_jax.training.trainer import Trainer
from glove_jax.vectors.vectors import Vectors

Benchmarks = tuple[list[AnalogySet], list[SimilaritySet]]


class Runner:
    """Fits plans one after another, and lays counts out again only when they change."""

    def __init__(
        self, execution: Execution, mesh: Mesh | None, benchmarks: Benchmarks, budget: Budget
    ) -> None:
        if execution.eval_every and not any(benchmarks):
            raise GloveError("--eval-every needs a benchmark: add --analogies or --similarity")
        if mesh is not None and execution.devices:
            raise GloveError("give either mesh or devices, not both")
        self.execution, self.benchmarks, self.budget = execution, benchmarks, budget
        self.benchmark_names = [benchmark.name for kind in benchmarks for benchmark in kind]
        self._given = None if mesh is None else mesh_of(mesh.devices)
        self._trainers: dict[tuple[str, float], tuple[Trainer, bool]] = {}

    def choose_mesh(self, words: int, plans: Sequence[Plan]) -> None:
        """Call this before `fit`: it starts JAX, and refuses a model that cannot fit."""
        self.model = max(capacity.Footprint(words, plan.dim, plan.extra_tables) for plan in plans)
        self.mesh = self._given or mesh_of(available_devices(self.execution.devices))
        chosen = self._given or self.execution.devices or processes.several()
        if not chosen and on_cpu(self.mesh):
            self.mesh = mesh_of(self.mesh.devices[: capacity.most_cpu_devices(self.model, self.budget)])
        capacity.check(self.model, self.mesh, self.budget)

    def fit(
        self,
        counts: Counts,
        plan: Plan,
        folder: Path | None,
        cache: Cache,
        on_epoch: OnEpoch | None = None,
        tell: Callable[[Any], None] = lambda message: None,
    ) -> Run:
        """Train, resume or extend the run in `folder`, which is claimed. `tell` starts any `follow`."""
        config = carried_over(folder, plan.config(counts.summary(), counts.fingerprint))
        message = {"config": config, "in step": self._in_step()}
        if folder and is_complete(folder, config):
            tell(message)
            return self._scored(Run.load(folder))
        check_reachable(folder, config)
        key = counts.fingerprint, plan.settings.sample or 0.0
        with reporting_memory():
            if key not in self._trainers:
                self._trainers.clear()  # before the next is built
                self._trainers[key] = house(counts, key[1], self.model, self.mesh, self.budget, cache)
            trainer, streamed = self._trainers[key]
            tell(message | {"streamed": streamed})
            return self._train(Loop(trainer, counts.vocabulary, plan, config, folder), on_epoch)

    def _in_step(self) -> dict[str, Any]:
        """What the processes must agree on, beyond the settings, for their collectives to match."""
        return asdict(self.execution) | {"benchmarks": self.benchmark_names}

    def follow(self, plan: Plan, folder: Path, on_epoch: OnEpoch | None) -> Run:
        """Train beside the leader's `fit`, from the layout that it leaves in `folder`."""
        told = processes.instructions()
        config = told["config"]
        own = plan.config(config["counts"], config["fingerprints"]["counts"])
        pairs = [(config[part], own[part]) for part in ("settings", "fingerprints")]
        for pair in *pairs, (told["in step"], self._in_step()):
            if changed := differences(*pair):
                raise GloveError(f"process 0 has {changed}: give every process the same command")
        if "streamed" not in told:
            return self._scored(Run.load(folder))
        if not (cache := Cache(folder)).folder.exists():
            raise GloveError(f"{folder} lacks what process 0 wrote there: put --out on a shared disk")
        self.choose_mesh(config["counts"]["words"], [plan])
        with reporting_memory():
            trainer = Trainer(self.mesh, *cache.open(self.mesh, told["streamed"]))
            return self._train(Loop(trainer, cache.vocabulary(), plan, config, folder), on_epoch)

    def _train(self, loop: Loop, on_epoch: OnEpoch | None) -> Run:
        last, every, scores = loop.plan.settings.epochs, self.execution.eval_every, {}

        def after_epoch(record: Record, vectors: Callable[[], Vectors]) -> None:
            epoch = record["epoch"]
            if any(self.benchmarks) and (epoch == last or (every and epoch % every == 0)):
                scores[epoch] = evaluate(vectors(), *self.benchmarks)
                record["scores"] = scores[epoch].summary()
            if on_epoch:
                on_epoch(record, vectors)

        processes.highest(0)  # the first step waits only briefly for a process that is still loading
        run = loop.run(self.execution.checkpoint_every, after_epoch)
        processes.highest(0)  # no process goes on until the results are written
        run.scores = scores.get(last)
        return self._scored(run)

    def _scored(self, run: Run) -> Run:
        if any(self.benchmarks) and not run.scores:
            run.scores = evaluate(run.vectors, *self.benchmarks)
        return run
