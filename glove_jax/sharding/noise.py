"""Samples for an objective's sum over all cells.

Inside dense tiles that sum is exact, and nearly free. For the rest, every minibatch pairs each block of
words with a few others, drawn from outside its tiles in proportion to their noise weights.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glove_jax.model import constants
from glove_jax.sharding.layout import Floats, Layout, deal, dealt_shape


class Draws(NamedTuple):
    """Leading axes as in Tiles. Side 0 pairs the block's words with contexts, and side 1 the reverse."""

    blocks: Any  # [...]
    others: Any  # [..., 2, samples]
    weights: Any  # [..., 2, samples]: the noise weight that each sample stands for; 0 in padding


def draw(layout: Layout, weights: Floats, rng: np.random.Generator | None) -> Draws:
    """One epoch's samples. `weights` is [2, words], by rank.

    With no `rng`, take every word. That is the exact sum, and its size is quadratic in the vocabulary.
    """
    words, minibatches = weights.shape[1], layout.minibatches
    starts = np.arange(0, words, layout.edge)
    known = np.minimum(np.arange(len(starts)), len(layout.dense) - 1)
    samples = constants.NOISE_SAMPLES if rng else words
    shape = dealt_shape(
        len(starts) * minibatches, minibatches, layout.batching.devices, layout.batching.draws
    )
    slots = deal(np.arange(len(starts) * minibatches), shape, minibatches)
    flat = (np.prod(shape), 2, samples)
    draws = Draws(np.zeros(flat[0], np.int32), np.zeros(flat, np.int32), np.zeros(flat, np.float32))
    for side, opposite in enumerate(weights[::-1]):
        cumulative = np.append(0, np.cumsum(opposite, dtype=np.float64))
        bounds = cumulative[np.append(starts, words)]
        for block, mine in enumerate(slots.reshape(-1, minibatches)):
            outside = ~layout.dense[known[block], known]
            draws.blocks[mine] = block
            if rng is None:
                draws.others[mine, side] = np.arange(words)
                draws.weights[mine, side] = opposite * np.repeat(outside, layout.edge)[:words] / minibatches
            elif total := np.diff(bounds) @ outside:
                spots = _evenly_spread(bounds, outside, (minibatches, samples), rng)
                draws.others[mine, side] = np.searchsorted(cumulative[1:-1], spots, "right")
                draws.weights[mine, side] = total / (minibatches * samples)
    return Draws(*(array.reshape(*shape, *array.shape[1:]) for array in draws))


def _evenly_spread(
    bounds: NDArray[np.float64], allowed: NDArray[np.bool_], shape: tuple[int, int], rng: np.random.Generator
) -> NDArray[np.float64]:
    """Uniform points in the allowed intervals of `bounds`, stratified in each row to lower the variance."""
    ends = np.cumsum(np.diff(bounds) * allowed)
    spots = (np.arange(shape[1]) + rng.random(shape)) / shape[1] * ends[-1]
    interval = np.searchsorted(ends[:-1], spots, "right")
    return bounds[interval + 1] - (ends[interval] - spots)
