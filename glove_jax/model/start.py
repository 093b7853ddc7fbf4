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
DAMPINGS = (0.5, 1.0, 1.0, 1.0, 1.0, 0.5)  # undamped, b and b~ would both chase the same error forever

Floats = NDArray[np.float32]


def fit_biases(slope: Callable[[Floats], Floats], words: int) -> tuple[Floats, Floats]:
    """Minimise the loss over the biases alone, by Jacobi sweeps.

    Args:
        slope: The loss's gradient with respect to biases of shape [2, words]: b, then b~.

    Returns:
        The biases, and the sum of the weights f(X) in each row and in each column of X.
    """
    biases: Floats = np.zeros((2, words), np.float32)
    gradient = slope(biases)
    weights: Any = (slope(biases + 1) - gradient) / 2  # the loss is quadratic
    for sweep, damping in enumerate(DAMPINGS):
        gradient = slope(biases) if sweep else gradient
        biases -= damping * np.divide(gradient, weights, np.zeros_like(weights), where=weights > 0)
    return biases, weights


def random_vectors(support: Floats, dim: int, seed: int) -> Floats:
    """W and W~, stacked. `support` is [2, words]: each row's and column's weight, in mean cells."""
    vectors = np.random.default_rng(seed).random((*support.shape, dim), np.float32)
    vectors -= 0.5
    vectors *= (2 * SPREAD / dim**0.5 * support / (support + SHRINKAGE))[..., None]
    return vectors
