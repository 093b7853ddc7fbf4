from . import objectives, plots
from ._support.errors import BucketError, Diverged, GloveError, UnknownWordError
from .baselines.baseline import baseline
from .corpus.columns import Texts
from .corpus.tokens import documents, vocab
from .corpus.vocabulary import Vocabulary
from .corpus.words import tokenize
from .counts.counting import count
from .counts.formats import read_counts
from .counts.matrix import Counts
from .counts.merging import merge
from .evaluation.alignment import align
from .evaluation.benchmarks import AnalogySet, SimilaritySet
from .evaluation.difference import diff
from .evaluation.evaluate import compare, evaluate
from .evaluation.ner.conll import EntitySet
from .model.loss import loss, weight
from .model.objective import Cell, Objective
from .model.params import Params
from .runs import Run
from .runs.exporting import export
from .runs.loading import load, load_params
from .sweeps.results import Sweep
from .sweeps.sweep import sweep
from .training.train import train
from .vectors.vectors import Vectors
from .version import __version__

__all__ = [
    "AnalogySet",
    "BucketError",
    "Cell",
    "Counts",
    "Diverged",
    "EntitySet",
    "GloveError",
    "Objective",
    "Params",
    "Run",
    "SimilaritySet",
    "Sweep",
    "Texts",
    "UnknownWordError",
    "Vectors",
    "Vocabulary",
    "__version__",
    "align",
    "baseline",
    "compare",
    "count",
    "diff",
    "documents",
    "evaluate",
    "export",
    "load",
    "load_params",
    "loss",
    "merge",
    "objectives",
    "plots",
    "read_counts",
    "sweep",
    "tokenize",
    "train",
    "vocab",
    "weight",
]
