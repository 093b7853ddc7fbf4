"""First vectors for the most frequent words, from the eigenvectors of what the biases leave unexplained.

AdaGrad scales each coordinate apart, so it is quickest when the coordinates are the loss's own principal
axes. This init puts them there, and the rarer words then fall in with the frequent ones.
"""

import numpy as np
from jaxtyping import Float
from scipy import linalg

from glove_jax.model import constants

Square = Float[np.ndarray, "words words"]


def principal_vectors(
    weights: Square, residuals: Square, dim: int, seed: int
) -> Float[np.ndarray, "2 words dim"]:
    """W and W~, stacked, for a square block of X. They never raise its loss.

    With R the residuals and D each word's total weight to the power -BALANCE, take the leading eigenpairs
    U L U' of D (R + R') D. Then W = c D U sqrt|L| and W~ = W sign(L), where c gives the least loss.

    Args:
        weights: f(X), and 0 in empty cells.
        residuals: f(X) (t(X) - b - b~).

    >>> word, context = principal_vectors(np.ones((2, 2)), np.array([[1.0, 2], [2, 4]]), 3, seed=0)
    >>> (word @ context.T).round(3).tolist()
    [[1.0, 2.0], [2.0, 4.0]]
    """
    total_weight = (weights.sum(0) + weights.sum(1))[:, None]
    shrink = np.power(total_weight, -constants.BALANCE, np.zeros_like(total_weight), where=total_weight > 0)
    spare = min(dim, constants.MOST_SPARE_AXES) + constants.OVERSAMPLING
    values, axes = _eigenpairs(shrink * (residuals + residuals.T) * shrink.T, dim + spare, seed)
    kept = np.argsort(-np.maximum(values, -constants.NEGATIVE_WORTH * values), kind="stable")[:dim]
    lengths = np.sqrt(
        np.maximum(np.abs(values[kept]) - constants.NEGLIGIBLE_EIGENVALUE * np.abs(values).max(), 0)
    )
    word = shrink * axes[:, kept] * lengths
    context = word * np.sign(values[kept])
    product = word @ context.T
    gain, curvature = (np.sum(product * x, dtype=np.float64) for x in (residuals, weights * product))
    best = np.sqrt(gain / curvature) if min(gain, curvature) > 0 else 0  # the least loss along this line
    return np.pad(best * np.stack([word, context]), [(0, 0), (0, 0), (0, dim - len(kept))]).astype(np.float32)


def _eigenpairs(matrix: Square, number: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Roughly the largest in size, by subspace iteration (Halko, Martinsson and Tropp 2011).

    The symmetric `matrix` is rescaled in place.
    """
    matrix /= np.abs(matrix).max() or 1
    shape = len(matrix), min(number, len(matrix))
    probes = np.random.default_rng(seed).spawn(1)[0].standard_normal(shape, np.float32)
    basis = probes
    for _ in range(constants.SUBSPACE_PASSES):
        basis = np.asarray(linalg.qr(matrix @ (matrix @ basis), mode="economic")[0])  # NumPy's is in float64
    values, axes = np.linalg.eigh(basis.T @ matrix @ basis)
    axes = basis @ axes
    return values, axes * np.sign(probes[:, 0] @ axes)  # or rounding error could flip one
