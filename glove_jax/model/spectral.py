"""First vectors for the most frequent words, from the eigenvectors of what the biases leave unexplained.

AdaGrad scales each coordinate apart, so it is quickest when the coordinates are the loss's own principal
axes. This start puts them there, and the rarer words then fall in with the frequent ones.
"""

import numpy as np
from scipy import linalg

from glove_jax.model.start import Floats

PASSES = 2  # of subspace iteration, each with two products
BALANCE = 0.25  # rows and columns are divided by their weight to this power, so that heavy ones do not rule
NEGATIVE_WORTH = 1 / 3  # W~ = -W along a negative eigenvalue, so it lowers the loss but cancels in W + W~
NEGLIGIBLE = 1e-3  # of the largest eigenvalue: the directions of smaller ones are left to rounding error


def principal_vectors(weights: Floats, residuals: Floats, dim: int, seed: int) -> Floats:
    """W and W~, stacked, for a square block of X. They never raise its loss.

    Args:
        weights: f(X), and 0 in empty cells.
        residuals: f(X) (t(X) - b - b~).

    >>> word, context = principal_vectors(np.ones((2, 2)), np.array([[1.0, 2], [2, 4]]), 3, seed=0)
    >>> (word @ context.T).round(3).tolist()
    [[1.0, 2.0], [2.0, 4.0]]
    """
    heft = (weights.sum(0) + weights.sum(1))[:, None]
    shrink = np.power(heft, -BALANCE, np.zeros_like(heft), where=heft > 0)
    values, axes = _eigenpairs(shrink * (residuals + residuals.T) * shrink.T, dim + min(dim, 100) + 10, seed)
    kept = np.argsort(-np.maximum(values, -NEGATIVE_WORTH * values), kind="stable")[:dim]
    lengths = np.sqrt(np.maximum(np.abs(values[kept]) - NEGLIGIBLE * np.abs(values).max(), 0))
    word = shrink * axes[:, kept] * lengths
    context = word * np.sign(values[kept])
    product = word @ context.T
    gain, curvature = (np.sum(product * x, dtype=np.float64) for x in (residuals, weights * product))
    best = np.sqrt(gain / curvature) if min(gain, curvature) > 0 else 0  # the least loss along this line
    return np.pad(best * np.stack([word, context]), [(0, 0), (0, 0), (0, dim - len(kept))]).astype(np.float32)


def _eigenpairs(matrix: Floats, number: int, seed: int) -> tuple[Floats, Floats]:
    """Roughly the largest in size, by random probes. The symmetric `matrix` is rescaled in place."""
    matrix /= np.abs(matrix).max() or 1
    shape = len(matrix), min(number, len(matrix))
    probes = np.random.default_rng(seed).spawn(1)[0].standard_normal(shape, np.float32)
    basis = probes
    for _ in range(PASSES):
        basis = np.asarray(linalg.qr(matrix @ (matrix @ basis), mode="economic")[0])  # NumPy's is in float64
    values, axes = np.linalg.eigh(basis.T @ matrix @ basis)
    axes = basis @ axes
    return values, axes * np.sign(probes[:, 0] @ axes)  # or rounding error could flip one
