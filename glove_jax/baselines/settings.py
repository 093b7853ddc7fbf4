"""The baselines' options."""

from dataclasses import dataclass

from glove_jax._support.options import Options, option

FACTORIZATIONS = ("svd", "svd-s", "svd-l", "hpca")
WORD2VEC = ("skip-gram", "cbow")
BY_GENSIM = (*WORD2VEC, "fasttext")
FASTTEXT_DEFAULTS = {"sample": 1e-4, "learning_rate": 0.05}  # its own package's, which gensim's are not


@dataclass(frozen=True, kw_only=True)
class BaselineSettings(Options):
    dim: int = option(100, int, "the vectors' length", least=1, most=65_536)
    seed: int = option(0, int, "for the random choices", least=0, most=2**32 - 1)


@dataclass(frozen=True, kw_only=True)
class FactorSettings(BaselineSettings):
    contexts: int = option(10_000, int, "keep the columns of this many most frequent words", least=1)
    power: float = option(
        0.0, float, "scale each dimension by its singular value to this power", least=0, most=2
    )


@dataclass(frozen=True, kw_only=True)
class Word2VecSettings(BaselineSettings):
    epochs: int = option(5, int, "passes over the corpus", least=1)
    negatives: int = option(5, int, "noise words to a real one", least=1, most=10_000)
    sample: float = option(
        1e-3, float, "thin out words above this frequency; 0 for none, 1e-4 for fasttext", least=0, most=0.5
    )
    learning_rate: float = option(
        0.025, float, "at first, from which it falls linearly; 0.05 for fasttext", least=1e-4, most=1
    )
