"""SVD, SVD-S, SVD-L and Hellinger PCA (Lebret and Collobert 2014), as the GloVe paper compares them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, svds

from glove_jax._support.errors import GloveError
from glove_jax._support.host import cores
from glove_jax._support.parallel import in_threads
from glove_jax.baselines.settings import FactorSettings
from glove_jax.counts.matrix import Counts

TRANSFORMS = {"svd": np.positive, "svd-s": np.sqrt, "svd-l": np.log1p, "hpca": np.sqrt}

Floats = NDArray[np.floating]


def factorize(
    method: str, counts: Counts, settings: FactorSettings, workers: int | None
) -> NDArray[np.float32]:
    """The top left singular vectors of X's most frequent columns, transformed.

    The transforms are X, sqrt(X) and ln(1 + X); and for HPCA, sqrt(P(context | word)) less its mean row.
    """
    matrix: Any = counts.to_scipy()
    frequencies = counts.vocabulary.frequencies
    order = np.argsort(-(frequencies if frequencies.any() else matrix.sum(0)), kind="stable")
    matrix = matrix[:, np.sort(order[: settings.contexts])]
    if settings.dim >= min(matrix.shape):
        raise GloveError(
            f"--dim {settings.dim} must be below the number of context words, {min(matrix.shape)}"
        )
    if method == "hpca":
        matrix.data /= np.repeat(matrix.sum(1), np.diff(matrix.indptr))
    TRANSFORMS[method](matrix.data, out=matrix.data)
    mean = matrix.mean(0) if method == "hpca" else np.zeros(matrix.shape[1])

    start = np.random.default_rng(settings.seed).standard_normal(matrix.shape[1])
    left, values, _ = svds(
        _centred(matrix, mean, workers or cores()),
        settings.dim,
        v0=start,
        tol=1e-3,
        return_singular_vectors="u",
    )
    order = np.argsort(-values)
    vectors = left[:, order] * values[order] ** settings.power
    vectors[:, values[order] <= 1e-7 * values.max()] = 0  # past the matrix's rank, they are arbitrary
    vectors[np.diff(matrix.indptr) == 0] = 0  # no counts, no vector
    largest = vectors[np.abs(vectors).argmax(0), range(settings.dim)]
    vectors *= np.sign(largest)  # signs are arbitrary: fix them
    return np.ascontiguousarray(vectors, np.float32)


def _centred(matrix: Any, mean: Floats, workers: int) -> LinearOperator:
    """`matrix - mean`, which would be dense, as products in threads."""
    cuts = np.searchsorted(matrix.indptr, np.linspace(0, matrix.nnz, workers + 1)[1:-1]).tolist()
    spans = list(map(slice, [0, *cuts], [*cuts, None]))
    parts = [(span, matrix[span]) for span in spans]

    def forward(x: Floats) -> Floats:
        return np.concatenate(list(in_threads(lambda part: part[1] @ x, parts))) - mean @ x

    def backward(y: Floats) -> Floats:
        return sum(in_threads(lambda part: part[1].T @ y[part[0]], parts)) - np.multiply.outer(mean, y.sum(0))

    products: Any = {"matvec": forward, "matmat": forward, "rmatvec": backward, "rmatmat": backward}
    return LinearOperator(shape=matrix.shape, dtype=np.float64, **products)
