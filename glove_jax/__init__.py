"""GloVe word vectors in JAX.

The names in `__all__` are the public interface. Each is imported on first use, so that importing
the package starts neither JAX nor numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from glove_jax.version import __version__

if TYPE_CHECKING:
    from glove_jax import plots
    from glove_jax._support.errors import Diverged, GloveError
    from glove_jax.baselines.baseline import baseline
    from glove_jax.corpus.columns import Texts
    from glove_jax.corpus.tokens import documents, vocab
    from glove_jax.corpus.vocabulary import Vocabulary
    from glove_jax.corpus.words import tokenize
    from glove_jax.counts.counting import count
    from glove_jax.counts.formats import read_counts
    from glove_jax.counts.matrix import Counts
    from glove_jax.counts.merging import merge
    from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
    from glove_jax.evaluation.evaluate import compare, evaluate
    from glove_jax.evaluation.ner.conll import EntitySet
    from glove_jax.model.loss import loss, weight
    from glove_jax.model.objectives import Cell
    from glove_jax.model.params import Params
    from glove_jax.runs import Run
    from glove_jax.runs.exporting import export
    from glove_jax.runs.loading import load, load_params
    from glove_jax.sweeps.sweep import sweep
    from glove_jax.training.train import train
    from glove_jax.vectors.vectors import Vectors

_HOMES = {
    "count": "counts.counting",
    "merge": "counts.merging",
    "vocab": "corpus.tokens",
    "documents": "corpus.tokens",
    "Texts": "corpus.columns",
    "tokenize": "corpus.words",
    "Vocabulary": "corpus.vocabulary",
    "Counts": "counts.matrix",
    "read_counts": "counts.formats",
    "train": "training.train",
    "sweep": "sweeps.sweep",
    "baseline": "baselines.baseline",
    "Run": "runs",
    "Params": "model.params",
    "loss": "model.loss",
    "weight": "model.loss",
    "Cell": "model.objectives",
    "Vectors": "vectors.vectors",
    "load": "runs.loading",
    "load_params": "runs.loading",
    "export": "runs.exporting",
    "evaluate": "evaluation.evaluate",
    "compare": "evaluation.evaluate",
    "AnalogySet": "evaluation.benchmarks",
    "SimilaritySet": "evaluation.benchmarks",
    "EntitySet": "evaluation.ner.conll",
    "Diverged": "_support.errors",
    "GloveError": "_support.errors",
    "plots": "plots",
}

__all__ = [
    "AnalogySet",
    "Cell",
    "Counts",
    "Diverged",
    "EntitySet",
    "GloveError",
    "Params",
    "Run",
    "SimilaritySet",
    "Texts",
    "Vectors",
    "Vocabulary",
    "__version__",
    "baseline",
    "compare",
    "count",
    "documents",
    "evaluate",
    "export",
    "load",
    "load_params",
    "loss",
    "merge",
    "plots",
    "read_counts",
    "sweep",
    "tokenize",
    "train",
    "vocab",
    "weight",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(f"{__name__}.{_HOMES[name]}")
    return home if name == "plots" else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
