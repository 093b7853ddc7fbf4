"""Slow, plain versions of what the package computes. They import none of it."""

from collections import Counter, defaultdict
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np


def count(
    documents, min_count=1, max_vocab=None, vocab=None, window=10, context="symmetric", weighting="harmonic"
):
    """The vocabulary, and {(word, context): exact count}."""
    seen = Counter(word for document in documents for word in document)
    ranked = sorted(seen, key=lambda word: (-seen[word], word))
    words = vocab or [word for word in ranked if seen[word] >= min_count][:max_vocab]
    cells = defaultdict(Fraction)
    for document in documents:
        kept = [word for word in document if word in words]
        for i, word in enumerate(kept):
            for j, other in enumerate(kept):
                if 0 < (i - j if context == "left" else abs(i - j)) <= window:
                    cells[word, other] += Fraction(1, abs(i - j) if weighting == "harmonic" else 1)
    return words, cells


def predictions(params):
    return params.word @ params.context.T + params.word_bias[:, None] + params.context_bias[None, :]


def glove(params, matrix, x_max, alpha, target):
    """Equation 8, over a dense matrix."""
    rows, columns = np.nonzero(matrix)
    x = matrix[rows, columns]
    weights = np.where(x < x_max, (x / x_max) ** alpha, 1)
    return jnp.sum(weights * (predictions(params)[rows, columns] - np.log(x + (target == "log1p"))) ** 2)


def negative_sampling(scores, matrix, negatives, smoothing):
    noise = matrix.sum(0) ** smoothing
    expected = negatives * np.outer(matrix.sum(1), noise / noise.sum())
    return -jnp.sum(matrix * jax.nn.log_sigmoid(scores) + expected * jax.nn.log_sigmoid(-scores))


def noise_contrastive(word, context, bias, matrix, negatives, smoothing):
    """Each pair is classed as data or noise, by the posterior that the unnormalised model gives."""
    noise = matrix.sum(0) ** smoothing
    noise = negatives * noise[None] / noise.sum()
    model = jnp.exp(word @ context.T + bias[None])
    as_data, as_noise = model / (model + noise), noise / (model + noise)
    return -jnp.sum(matrix * jnp.log(as_data) + matrix.sum(1)[:, None] * noise * jnp.log(as_noise))


def cross_entropy(word, context, matrix):
    """Equation 13."""
    return -jnp.sum(matrix * jax.nn.log_softmax(word @ context.T))


def in_float64(function, *args):
    """The value, and the gradient for every argument."""
    with jax.enable_x64():
        args = jax.tree.map(lambda x: jnp.asarray(x, jnp.float64), args)
        return jax.tree.map(np.asarray, jax.value_and_grad(function, range(len(args)))(*args))
