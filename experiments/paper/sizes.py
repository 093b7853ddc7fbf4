"""The three sizes at which every experiment runs."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Size:
    counting: dict[str, Any]
    seeds: tuple[int, ...] = (0, 1, 2)

    # The methods side by side: Tables 2 to 4, Figure 4 and the study of time.
    dim: int
    ner_dim: int
    epochs: dict[str, tuple[int, ...]]  # the last are the tables'; word2vec's others are points of Figure 4
    eval_every: int
    word2vec: dict[str, Any]
    contexts: int = 10_000

    # One thing varied at a time: Figures 2 and 3, the ablations and the study of objectives.
    small: dict[str, Any]
    dims: tuple[int, ...]
    windows: tuple[int, ...] = (2, 4, 6, 8, 10)
    fractions: tuple[int, ...] = (16, 8, 4, 2, 1)  # the first 1/16 of the corpus, and so on
    x_maxes: tuple[float, ...] = (10, 100, 1000)
    alphas: tuple[float, ...] = (0.5, 0.75, 1.0)
    bands: tuple[int, ...] = (30, 300)  # the word frequencies between bands
    doublings: int = 4  # how far from its default a learning rate is sought, each way


TWO_CORES = Size(
    counting={"window": 10},
    dim=100,
    ner_dim=100,  # the paper's is 50, which would mean training every method again
    epochs={"glove": (100,), "ivlbl": (25,), "skip-gram": (1, 5), "cbow": (1, 5, 15)},
    eval_every=5,
    word2vec={"negatives": 5, "sample": 1e-4},  # the sample of word2vec's own demo, on a corpus of this size
    small={"dim": 50, "epochs": 15},
    dims=(25, 50, 100, 200, 300),
)

PAPER = Size(
    counting={"window": 10, "max_vocab": 400_000},
    dim=300,
    ner_dim=50,
    epochs={"glove": (100,), "ivlbl": (25,), "skip-gram": (1, 5), "cbow": (1, 5, 15)},
    eval_every=5,
    word2vec={"negatives": 10},
    small={"dim": 100, "epochs": 50},
    dims=(25, 50, 100, 200, 300, 600),
    bands=(3_000, 100_000),
)

TINY = replace(
    TWO_CORES,
    seeds=(0, 1),
    dim=8,
    ner_dim=8,
    epochs={"glove": (2,), "ivlbl": (2,), "skip-gram": (1, 2), "cbow": (1, 2)},
    eval_every=1,
    word2vec={},
    small={"dim": 8, "epochs": 2},
    dims=(4, 8),
    windows=(2, 10),
    fractions=(2, 1),
    x_maxes=(10, 100),
    alphas=(0.75, 1.0),
    doublings=1,
)

SIZES = {"tiny": TINY, "two-cores": TWO_CORES, "paper": PAPER}
