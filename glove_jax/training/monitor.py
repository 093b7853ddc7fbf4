"""What watches a run without changing it: benchmarks, the user's callback, and what to save when."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import jax

from glove_jax._support.errors import GloveError
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import evaluate
from glove_jax.evaluation.scores import Scores
from glove_jax.runs import Run
from glove_jax.runs.metrics import Record
from glove_jax.vectors.vectors import Vectors

# Called after each epoch with its record, to which it may add, and a function that fetches the vectors.
OnEpoch = Callable[[Record, Callable[[], Vectors]], None]


@dataclass
class Monitor:
    benchmarks: tuple[list[AnalogySet], list[SimilaritySet]]
    eval_every: int | None = None
    checkpoint_every: int | None = None
    on_epoch: OnEpoch | None = None
    keep: str = "all"
    tensorboard: bool = False
    composes: bool = True  # whether subwords bring the pairs with unseen words into a score
    label: str = "training"  # of its progress
    final_vectors: Vectors | None = None  # if the last epoch has fitted subwords, which takes a while
    _final_scores: object = None  # from the last epoch, until `scored` takes them

    def __post_init__(self) -> None:
        if self.eval_every and not any(self.benchmarks):
            raise GloveError("--eval-every needs a benchmark: add --analogies or --similarity")

    @property
    def benchmark_names(self) -> list[str]:
        return [benchmark.name for kind in self.benchmarks for benchmark in kind]

    def after_epoch(self, record: Record, is_last: bool, make_vectors: Callable[[], Vectors]) -> None:
        @functools.cache
        def vectors() -> Vectors:
            made = make_vectors()
            self.final_vectors = made if is_last and made.has_subwords else None
            return made

        if any(self.benchmarks) and (is_last or (self.eval_every and record["epoch"] % self.eval_every == 0)):
            scores = self._scores(vectors())
            record["scores"], self._final_scores = scores.summary(), scores
        if self.on_epoch:
            self.on_epoch(record, vectors)

    def scored(self, run: Run) -> Run:
        """The finished run, with its scores. Each run needs a Monitor of its own."""
        if any(self.benchmarks):
            run.scores = self._final_scores or self._scores(run.vectors)
        return run

    def _scores(self, vectors: Vectors) -> Scores:
        """On a CPU, NumPy's search for analogies is the quicker."""
        with_jax = jax.default_backend() != "cpu"
        return evaluate(vectors, *self.benchmarks, subwords=self.composes, with_jax=with_jax)
