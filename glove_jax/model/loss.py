"""GloVe's weighted least squares (Pennington, Socher and Manning 2014, equations 8 and 9)."""

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from glove_jax._support.checks import check_choice
from glove_jax._support.errors import GloveError
from glove_jax.model.params import Params

TARGETS = {"log": jnp.log, "log1p": jnp.log1p}


def weight(count: ArrayLike, x_max: ArrayLike = 100.0, alpha: ArrayLike = 0.75) -> Array:
    """f(x) = min(1, (x / x_max) ** alpha), for x > 0."""
    return jnp.exp(alpha * jnp.minimum(jnp.log(count) - jnp.log(x_max), 0))  # much faster than a power


def cell_loss(prediction: Array, count: Array, x_max: ArrayLike, alpha: ArrayLike, target: str) -> Array:
    """f(X) (prediction - t(X))^2, elementwise, for X > 0."""
    check_choice("target", target, TARGETS)
    return weight(count, x_max, alpha) * (prediction - TARGETS[target](count)) ** 2


def loss(
    params: Params,
    words: Int[Array, "*cells"],
    contexts: Int[Array, "*cells"],
    counts: Float[Array, "*cells"],
    *,
    x_max: ArrayLike = 100.0,
    alpha: ArrayLike = 0.75,
    target: str = "log",
) -> Float[Array, ""]:
    """J = sum f(X_ij) (w_i . w~_j + b_i + b~_j - t(X_ij))^2 over the given cells.

    A pure function, for `jax.grad`, `vmap` and `pmap`. Cell k is X[words[k], contexts[k]] = counts[k].
    Cells whose count is 0 add nothing, so they can pad a batch. An id past the vocabulary gives NaN.

    >>> params = Params(jnp.ones((2, 3)), jnp.ones((2, 3)), jnp.zeros(2), jnp.zeros(2))
    >>> float(loss(params, jnp.array([0]), jnp.array([1]), jnp.array([1.0]), x_max=1.0))
    9.0
    """
    if not words.shape == contexts.shape == counts.shape:
        raise GloveError(f"the cells' shapes differ: {words.shape}, {contexts.shape} and {counts.shape}")
    w, b = (jnp.take(array, words, axis=0) for array in (params.word, params.word_bias))
    v, c = (jnp.take(array, contexts, axis=0) for array in (params.context, params.context_bias))
    prediction = (w * v).sum(-1) + b + c
    safe = jnp.where(counts == 0, 1.0, counts)  # masking ln 0 afterwards would still give NaN gradients
    return jnp.where(counts == 0, 0, cell_loss(prediction, safe, x_max, alpha, target)).sum()
