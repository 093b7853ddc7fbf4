"""Spearman's correlation between cosines and people's judgements."""

import math
from dataclasses import dataclass

import numpy as np

from glove_jax.evaluation.analogies import Z_95
from glove_jax.evaluation.benchmarks import SimilaritySet
from glove_jax.evaluation.policy import Prepared
from glove_jax.vectors.geometry import Floats, unit


@dataclass(frozen=True)
class SimilarityScore:
    """`covered` of the `total` pairs have both vectors. `interval` is Bonett and Wright's, at 95%."""

    name: str
    spearman: float | None
    interval: tuple[float, float] | None
    covered: int
    total: int


def score_similarity(vectors: Prepared, benchmark: SimilaritySet) -> SimilarityScore:
    words = [word for a, b, _ in benchmark.pairs for word in (a, b)]
    rows, found = vectors.embed(words)
    judged = np.array([score for _, _, score in benchmark.pairs])
    covered = found[::2] & found[1::2]
    if not any(vectors.id(a) >= 0 and vectors.id(b) >= 0 for a, b, _ in benchmark.pairs):
        vectors.warn_uncovered(benchmark.name, words, composed=bool(covered.any()))
    rows = unit(rows.astype(np.float64))
    # Rounded, so that pairs of a word with itself (SCWS has many) tie rather than rank by rounding error.
    cosines = np.where(covered, (rows[::2] * rows[1::2]).sum(1).round(12), 0)
    if vectors.policy.missing == "skip":
        cosines, judged = cosines[covered], judged[covered]
    rho = spearman(cosines, judged)
    return SimilarityScore(benchmark.name, rho, _interval(rho, len(judged)), int(covered.sum()), len(covered))


def spearman(x: Floats, y: Floats) -> float | None:
    """None if either side is constant. Importing scipy.stats for this would take longer than a benchmark."""
    x, y = _centred_ranks(x), _centred_ranks(y)
    scale = math.sqrt((x @ x) * (y @ y))
    return float(np.clip(x @ y / scale, -1, 1)) if scale else None


def _centred_ranks(values: Floats) -> Floats:
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[places] - len(values) / 2


def _interval(rho: float | None, pairs: int) -> tuple[float, float] | None:
    """Fisher's transform, with the variance (1 + rho^2 / 2) / (n - 3). It needs n > 3 and |rho| < 1."""
    if rho is None or pairs <= 3 or abs(rho) == 1:
        return None
    spread = Z_95 * math.sqrt((1 + rho**2 / 2) / (pairs - 3))
    return math.tanh(math.atanh(rho) - spread), math.tanh(math.atanh(rho) + spread)
