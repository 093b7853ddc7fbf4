"""Cosines and the two analogy rules, shared by queries and benchmarks."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Method = Literal["add", "mul"]
METHODS: dict[Method, str] = {"add": "3CosAdd", "mul": "3CosMul"}
EPSILON = 1e-6  # 3CosMul's guard against division by zero, at gensim's value


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero, so its cosine with anything is 0."""
    length = np.sqrt(np.einsum("...d,...d->...", rows, rows, dtype=np.float64))[..., None]
    return rows / np.where(length > 0, length, 1).astype(rows.dtype)


def analogy_terms(cosines: Floats, method: Method) -> tuple[Floats, Floats]:
    """Return (toward, away), such that x scores away[a] + toward[b] + toward[c] in "a : b :: c : x".

    3CosAdd is cos(x, b) - cos(x, a) + cos(x, c). 3CosMul (Levy and Goldberg, 2014) shifts each cosine
    to [0, 1], then multiplies and divides instead; its logarithm is a sum of the same shape.
    """
    if method == "add":
        return cosines, -cosines
    xp = cosines.__array_namespace__()  # NumPy's, or JAX's
    shifted = xp.maximum((cosines + 1) / 2, 1e-30)
    return xp.log(shifted), -xp.log(shifted + EPSILON)
