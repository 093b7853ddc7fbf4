"""Where training starts: fitted biases, and random vectors that are short for rare words.

Our steps are few and large. From Stanford's start (everything small and random) the first of them
would spend the vectors on word frequency, which the biases can explain alone. GloVe goes on from here
to `spectral.py`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

SPREAD = 1.4  # of the first vectors, over sqrt(dim)
SHRINKAGE = 5000.0  # a word with this many cells of mean weight starts at half the full spread
DEGREE = 3  # of the polynomial in a word's log total that is the first guess at its bias
FEATURE_DIMS = 2 * (DEGREE + 1)  # that fitting the biases adds to the vectors

Floats = NDArray[np.float32]

# Given biases [2, words] and features [2, words, k], both for words and then for contexts: for each word
# the sum over its cells of f(X) e times the other word's features, where e is the cell's error.
Moments = Callable[[Floats, Floats], Floats]


def fit_biases(moments: Moments, totals: Floats) -> tuple[Floats, Floats]:
    """Minimise the loss over the biases alone, nearly, in three passes over the counts.

    Fitting each bias to the others' converges slowly along smooth functions of frequency, so the best
    such function is solved for first. Returns the biases, and the sums of f(X) by row and by column.
    """
    logs = np.log(totals, np.zeros_like(totals), where=totals > 0)
    features = ((logs - logs[totals > 0].mean())[..., None] / 4) ** np.arange(DEGREE + 1, dtype=np.float32)
    slopes = moments(np.zeros_like(totals), features)
    links: Any = (moments(np.ones_like(totals), features) - slopes) / 2  # the loss is quadratic
    slopes, weights = slopes[..., 0], links[..., 0]

    def step(slopes: Any) -> Floats:
        return np.divide(slopes, weights, np.zeros_like(weights), where=weights > 0)

    curve = _best_curve(features.astype(np.float64), links, slopes)
    biases: Any = -step(slopes + (links @ curve[::-1, :, None])[..., 0])
    return biases - step(moments(biases, features)[..., 0]) / 2, weights  # b and b~ share the last error


def _best_curve(features: NDArray[np.float64], links: Floats, slopes: Floats) -> NDArray[np.float64]:
    """The coefficients [2, k] of the least-squares biases that are linear in the features."""
    own, cross = features.mT @ (links[..., :1] * features), features.mT @ links
    normal = np.block([[own[0], cross[0]], [cross[1], own[1]]])
    if not (total := normal[0, 0]) > 0:
        return np.zeros(own.shape[:2])
    # A constant may move from b to b~, so make their means equal.
    balance = np.concatenate([own[0, 0], -own[1, 0]])
    normal += np.outer(balance, balance) / total + 1e-6 * total * np.eye(len(normal))
    return np.linalg.solve(normal, -(slopes[:, None] @ features).ravel()).reshape(2, -1)


def random_vectors(support: Floats, dim: int, seed: int) -> Floats:
    """W and W~, stacked. `support` is [2, words]: each row's and column's weight, in mean cells."""
    vectors = np.random.default_rng(seed).random((*support.shape, dim), np.float32)
    vectors -= 0.5
    vectors *= (2 * SPREAD / dim**0.5 * support / (support + SHRINKAGE))[..., None]
    return vectors
