"""The three sizes at which every experiment runs."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Size:
    counting: dict[str, Any]
    seeds: tuple[int, ...] = (0, 1, 2)
    has_verdicts: bool = True

    # The methods side by side: Tables 2 to 4 and Figure 4.
    dim: int
    ner_dim: int
    methods: dict[str, dict[str, Any]]
    race: dict[str, tuple[int, ...]]  # the other tools' epochs in Figure 4; word2vec's last has every seed
    eval_every: int  # ours in Figure 4, after the first two epochs
    contexts: int = 10_000

    # One thing varied at a time: Figures 2 and 3, the ablations and the biases.
    small: dict[str, Any]
    dims: tuple[int, ...]
    corpus_dim: int  # Figure 3's
    epochs_by_dim: dict[int, int] = field(default_factory=dict)  # GloVe's, in place of the above
    windows: tuple[int, ...] = (2, 4, 6, 8, 10)
    fractions: tuple[int, ...] = (16, 8, 4, 2, 1)  # the first 1/16 of the corpus, and so on
    x_maxes: tuple[float, ...] = (10, 100, 1000)
    alphas: tuple[float, ...] = (0.5, 0.75, 1.0)

    # The study of objectives.
    study: dict[str, Any]
    bands: tuple[int, ...] = (30, 300)  # the word frequencies between bands
    steps: int = 4  # how far from its start a setting is sought, each way


# 1e-4 is the sample of word2vec's own demo, on a corpus of this size.
TWO_CORES = Size(
    counting={"window": 10},
    dim=100,
    ner_dim=100,  # the paper's is 50, which would mean training every method again
    methods={
        "glove": {"epochs": 50},
        "sgns": {"epochs": 15},
        "softmax": {"epochs": 15},
        "ivlbl": {"epochs": 15},
        "skip-gram": {"epochs": 5, "negatives": 5, "sample": 1e-4},
        "cbow": {"epochs": 15, "negatives": 5, "sample": 1e-4},
    },
    race={"skip-gram": (1, 5), "cbow": (1, 5, 15), "c-tool": (1, 3, 10)},
    eval_every=5,
    small={"dim": 50, "epochs": 15},
    dims=(25, 50, 100, 200, 300),
    corpus_dim=50,
    study={"dim": 50, "epochs": 10},
)

PAPER = Size(
    counting={"window": 10, "max_vocab": 400_000},
    dim=300,
    ner_dim=50,
    methods={
        "glove": {"epochs": 100},
        "sgns": {"epochs": 25, "negatives": 10},
        "softmax": {"epochs": 25},
        "ivlbl": {"epochs": 25, "negatives": 25, "smoothing": 1},
        "skip-gram": {"epochs": 1, "negatives": 10},
        "cbow": {"epochs": 1, "negatives": 10},
    },
    race={"skip-gram": (1, 3), "cbow": (1, 5), "c-tool": (5, 25, 100)},
    eval_every=5,
    small={"dim": 100, "epochs": 50},
    dims=(25, 50, 100, 200, 300, 600),
    corpus_dim=300,
    epochs_by_dim={50: 50, 300: 100, 600: 100},
    study={"dim": 100, "epochs": 50},
    bands=(3_000, 100_000),
)

TINY = Size(
    counting={"window": 10},
    seeds=(0, 1),
    dim=8,
    ner_dim=8,
    methods={method: {"epochs": 2} for method in TWO_CORES.methods},
    race={"skip-gram": (1, 2), "cbow": (1, 2), "c-tool": (1, 2)},
    eval_every=1,
    small={"dim": 8, "epochs": 2},
    dims=(4, 8),
    corpus_dim=8,
    windows=(2, 10),
    fractions=(2, 1),
    x_maxes=(10, 100),
    alphas=(0.75, 1.0),
    study={"dim": 8, "epochs": 2},
    steps=1,
    has_verdicts=False,
)

SIZES = {"tiny": TINY, "two-cores": TWO_CORES, "paper": PAPER}
