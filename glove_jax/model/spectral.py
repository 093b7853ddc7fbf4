"""First vectors for the most frequent words, from the eigenvectors of what the biases leave unexplained.

AdaGrad scales each coordinate apart, so it is quickest when the coordinates are the loss's own principal
axes. This init puts them there, and the rarer words then fall in with the frequent ones.

Whatever passes over the square block runs on a device. The host factorises only narrow matrices.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import linalg

from glove_jax.model import constants

Square = Float[Array, "words words"]
Narrow = Float[np.ndarray, "words columns"]

_product = jax.jit(lambda a, b: jnp.matmul(a, b, precision=constants.PRECISION))


def principal_vectors(
    weights: Square, residuals: Square, dim: int, seed: int
) -> tuple[Narrow, Narrow, float]:
    """W and W~ for a square block of X, and how much they lower its loss, which they never raise.

    With R the residuals and D each word's total weight to the power -BALANCE, take the leading eigenpairs
    U L U' of D (R + R') D. Then W = c D U sqrt|L| and W~ = W sign(L), where c gives the least loss.

    Args:
        weights: f(X), and 0 in empty cells.
        residuals: f(X) (t(X) - b - b~).

    >>> word, context, gain = principal_vectors(jnp.ones((2, 2)), jnp.array([[1.0, 2], [2, 4]]), 3, seed=0)
    >>> (word @ context.T).round(3).tolist(), round(gain, 3)
    ([[1.0, 2.0], [2.0, 4.0]], 12.5)
    """
    matrix, shrink = _balanced(weights, residuals)
    spare = min(dim, constants.MOST_SPARE_AXES) + constants.OVERSAMPLING
    values, axes = _eigenpairs(matrix, dim + spare, seed)
    kept = np.argsort(-np.maximum(values, -constants.NEGATIVE_WORTH * values), kind="stable")[:dim]
    lengths = np.sqrt(
        np.maximum(np.abs(values[kept]) - constants.NEGLIGIBLE_EIGENVALUE * np.abs(values).max(), 0)
    )
    word = np.asarray(shrink) * axes[:, kept] * lengths
    context = word * np.sign(values[kept])
    slope, curvature = map(float, _along(word, context, weights, residuals))
    best = slope / curvature if min(slope, curvature) > 0 else 0.0  # c^2, for the least loss along this line
    word, context = (np.pad(best**0.5 * part, [(0, 0), (0, dim - len(kept))]) for part in (word, context))
    return word, context, best * slope / 2


@jax.jit
def _balanced(weights: Square, residuals: Square) -> tuple[Square, Float[Array, "words 1"]]:
    """D (R + R') D, scaled so that its largest entry is 1 in size; and D."""
    total_weight = (weights.sum(0) + weights.sum(1))[:, None]
    shrink = jnp.where(total_weight > 0, total_weight**-constants.BALANCE, 0)
    matrix = shrink * (residuals + residuals.T) * shrink.T
    largest = jnp.abs(matrix).max()
    return matrix / jnp.where(largest > 0, largest, 1), shrink


@jax.jit
def _along(word: Narrow, context: Narrow, weights: Square, residuals: Square) -> tuple[Array, Array]:
    """How steeply the loss falls as W W~' is added to the predictions, and its curvature."""
    product = _product(word, context.T)
    return (product * residuals).sum(), (weights * product**2).sum()


def _eigenpairs(matrix: Square, number: int, seed: int) -> tuple[np.ndarray, Narrow]:
    """Roughly the largest in size, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    shape = len(matrix), min(number, len(matrix))
    probes = np.random.default_rng(seed).spawn(1)[0].standard_normal(shape, np.float32)
    basis = probes
    for _ in range(constants.SUBSPACE_PASSES):
        spanned = np.asarray(_product(matrix, _product(matrix, basis)))
        basis = np.asarray(linalg.qr(spanned, mode="economic")[0])  # NumPy's is in float64
    values, axes = np.linalg.eigh(basis.T @ np.asarray(_product(matrix, basis)))
    axes = basis @ axes
    return values, axes * np.sign(probes[:, 0] @ axes)  # or rounding error could flip one
