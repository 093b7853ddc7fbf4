"""Samples for an objective's sum over all cells, for which the host supplies only random bits.

Inside dense tiles that sum is exact, and nearly free. For the rest, every minibatch pairs each block of
words with a few others, drawn from outside its tiles in proportion to their noise weights.

A running sum of the weights in float32 would lose the rare words. So each weight v_j is rounded up to a whole
number of units, n_j. The units outside a block's tiles are cut into equal strata, one unit is drawn from
each, and its word j stands for a weight of (units in a stratum) v_j / n_j. That makes the estimate unbiased.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, UInt

from glove_jax.model import constants
from glove_jax.sharding.layout import Ints, Layout, deal
from glove_jax.sharding.mesh import SPLIT, WHOLE, place

UNITS = 2**30  # in all the weights of a side; int32 leaves room to round each of them up


class Draws(NamedTuple):
    """Leading axes as in Tiles. Side 0 pairs the block's words with contexts, and side 1 the reverse."""

    blocks: Any  # [...]
    others: Any  # [..., 2, samples]
    weights: Any  # [..., 2, samples]: the noise weight that each sample stands for; 0 in padding


def draw(
    layout: Layout, weights: Float[Array, "2 rows"], rng: np.random.Generator | None, mesh: Mesh
) -> Draws:
    """One epoch's samples, given the weights by rank. They do not depend on the devices.

    With no `rng`, take every word. That is the exact sum, and its size is quadratic in the vocabulary.
    """
    blocks = dealt_blocks(layout)
    blocks, bits = place((blocks, rng and _random_bits(layout, rng).swapaxes(0, 1)[blocks]), mesh, SPLIT)
    dense = layout.dense
    if layout.is_rounded:  # its shape, too, must be one that other counts share
        dense = np.pad(dense, (0, layout.rows // layout.edge - len(dense)))
    return on_devices(blocks, bits, weights, dense, layout.edge, layout.minibatches, mesh)


def _random_bits(
    layout: Layout, rng: np.random.Generator
) -> UInt[np.ndarray, "2 blocks minibatches samples"]:
    """The leading bits of what `rng.random` would give, so that stored runs go on with their samples."""
    known = np.minimum(np.arange(layout.blocks), len(layout.dense) - 1)
    needed, shape = np.flatnonzero(~layout.dense[known].all(1)), (layout.minibatches, constants.NOISE_SAMPLES)
    bits = np.zeros((2, len(known), *shape), np.uint32)
    for side in bits:
        for blocks in np.array_split(needed, 1 + len(needed) // 64):  # which stay in the cache
            side[blocks] = rng.bit_generator.random_raw((len(blocks), *shape)) >> 32
    return bits


def dealt_blocks(layout: Layout) -> Ints:
    """With -1 for padding."""
    blocks, dealt = np.arange(layout.blocks), np.full(layout.draws_shape, -1, np.int32)
    dealt.flat[deal(blocks, dealt.shape, 1)] = blocks
    return dealt


@jax.jit(static_argnames=("edge", "minibatches", "mesh"))
def on_devices(
    blocks: Int[Array, "devices batches batch"],
    bits: UInt[Array, "devices batches batch 2 minibatches samples"] | None,
    weights: Float[Array, "2 rows"],
    dense: Bool[Array, "known known"],
    edge: int,
    minibatches: int,
    mesh: Mesh,
) -> Draws:
    def on_device(blocks: Array, bits: Array | None, weights: Array, dense: Array) -> Draws:
        sides = jax.vmap(_in_units)(weights[::-1])

        def for_block(block: Array, bits: Array | None) -> Draws:
            outside = ~dense[jnp.clip(block, 0, len(dense) - 1)]
            if bits is None:
                others, stand_for = jax.vmap(lambda side: _every(side, outside, edge, minibatches))(sides)
            else:
                others, stand_for = jax.vmap(partial(_sampled, outside=outside, edge=edge))(sides, bits)
            stand_for = jnp.where(block < 0, 0, stand_for / minibatches)
            return Draws(
                jnp.full(minibatches, block.clip(0)), others.swapaxes(0, 1), stand_for.swapaxes(0, 1)
            )

        own = jax.tree.map(lambda x: x[0], (blocks, bits))
        draws = lax.map(lambda batch: jax.vmap(for_block)(*batch), own)
        return jax.tree.map(lambda x: jnp.moveaxis(x, 2, 0), draws)

    specs: Any = {"in_specs": (SPLIT, SPLIT, WHOLE, WHOLE), "out_specs": SPLIT}
    return jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(blocks, bits, weights, dense)


class _Side(NamedTuple):
    weights: Float[Array, " rows"]
    units: Int[Array, " rows"]
    ends: Int[Array, " rows"]  # the running sum of the units


def _in_units(weights: Float[Array, " rows"]) -> _Side:
    relative = weights / jnp.where(weights.any(), weights.max(), 1)  # so that their sum cannot overflow
    units = jnp.ceil(relative * (UNITS / jnp.maximum(relative.sum(), 1))).astype(jnp.int32)
    return _Side(weights, units, jnp.cumsum(units, dtype=jnp.int32))


def _every(side: _Side, outside: Bool[Array, " known"], edge: int, minibatches: int) -> tuple[Array, Array]:
    others = jnp.arange(len(side.weights), dtype=jnp.int32)
    weights = side.weights * outside[jnp.minimum(others // edge, len(outside) - 1)]
    return jnp.tile(others, (minibatches, 1)), jnp.tile(weights, (minibatches, 1))


def _sampled(
    side: _Side, bits: UInt[Array, "minibatches samples"], outside: Bool[Array, " known"], edge: int
) -> tuple[Int[Array, "minibatches samples"], Float[Array, "minibatches samples"]]:
    """The last of the known blocks has all the words that follow it."""
    samples = bits.shape[-1]
    block_ends = jnp.append(side.ends[edge - 1 :: edge][: len(outside) - 1], side.ends[-1])
    outside_ends = jnp.cumsum(jnp.diff(block_ends, prepend=0) * outside, dtype=jnp.int32)
    stratum = jnp.maximum(1, -(-outside_ends[-1] // samples))
    spots = stratum * jnp.arange(samples, dtype=jnp.int32)[None] + _below(stratum, bits)
    block = jnp.searchsorted(outside_ends[:-1], spots, "right")
    others = jnp.searchsorted(side.ends[:-1], block_ends[block] - (outside_ends[block] - spots), "right")
    stand_for = side.weights[others] * (stratum / jnp.maximum(side.units[others], 1))
    return others.astype(jnp.int32), jnp.where(spots < outside_ends[-1], stand_for, 0)


def _below(limit: Int[Array, ""], bits: UInt[Array, "..."]) -> Int[Array, "..."]:
    """floor(limit bits / 2^32), by halves, since JAX has no 64-bit integers by default.

    >>> _below(jnp.int32(33_000_001), jnp.uint32([0, 2**31, 2**32 - 1])).tolist()
    [0, 16500000, 33000000]
    """
    (a, b), (c, d) = (jnp.divmod(x.astype(jnp.uint32), 2**16) for x in (limit, bits))
    carry = (a * d + (b * c & 0xFFFF) + (b * d >> 16)) >> 16
    return (a * c + (b * c >> 16) + carry).astype(jnp.int32)
