"""The biases that minimise a weighted least squares, with the vectors held still.

With f_ij a cell's weight and r_ij what the vectors leave of its target, they solve the normal equations

    sum_j f_ij (b_i + b~_j - r_ij) = 0 for each i,    sum_i f_ij (b_i + b~_j - r_ij) = 0 for each j.

Solving each for its own bias in turn (Jacobi's method) converges slowly along smooth functions of frequency.
So, as in a two-grid method, those are solved for first and exactly: b_i = p(ln X_i) and b~_j = q(ln X_j),
for polynomials p and q. Two Jacobi steps follow.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from glove_jax.model import constants

Pair = Float[np.ndarray, "2 words"]  # a number for each word as a word, and one for it as a context
Features = Float[np.ndarray, "2 words features"]

FEATURE_DIMS = 2 * (constants.BIAS_DEGREE + 1)  # that a pass adds to the vectors

# One pass over the counts. Given biases and features, it returns sum_j f_ij e_ij feature_j for each word i,
# where e is the cell's error; and likewise for each context.
Moments = Callable[[Pair, Features], Features]


def fit_biases(moments: Moments, totals: Pair) -> tuple[Pair, Pair]:
    """Nearly the best biases, in three passes; and the sums of f by row and by column."""
    logs = np.log(totals, np.zeros_like(totals), where=totals > 0)
    centred = (logs - logs[totals > 0].mean()) / 4  # near 1 in size, so that powers are well conditioned
    features = centred[..., None] ** np.arange(constants.BIAS_DEGREE + 1, dtype=np.float32)
    at_zero = moments(np.zeros_like(totals), features)
    weighted = (
        moments(np.ones_like(totals), features) - at_zero
    ) / 2  # each e rose by 2: sum_j f_ij feature_j
    slopes, weights = at_zero[..., 0], weighted[..., 0]  # the first feature is 1

    def jacobi_step(slopes: Pair) -> Pair:
        return -np.divide(slopes, weights, np.zeros_like(weights), where=weights > 0)

    polynomials = _best_polynomials(features.astype(np.float64), weighted, slopes)
    biases = jacobi_step(slopes + (weighted @ polynomials[::-1, :, None])[..., 0])
    return biases + jacobi_step(
        moments(biases, features)[..., 0]
    ) / 2, weights  # b and b~ share the last error


def _best_polynomials(
    features: Features, weighted: Features, slopes: Pair
) -> Float[np.ndarray, "2 features"]:
    """The coefficients of p and q, from the normal equations projected onto the features."""
    own, cross = features.mT @ (weighted[..., :1] * features), features.mT @ weighted
    normal = np.block([[own[0], cross[0]], [cross[1], own[1]]])
    if not (total := normal[0, 0]) > 0:
        return np.zeros(own.shape[:2])
    # A constant may move from b to b~, so make their means equal. The ridge is for too few distinct totals.
    balance = np.concatenate([own[0, 0], -own[1, 0]])
    normal += np.outer(balance, balance) / total + 1e-6 * total * np.eye(len(normal))
    return np.linalg.solve(normal, -(slopes[:, None] @ features).ravel()).reshape(2, -1)
