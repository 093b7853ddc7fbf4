"""The loss and its gradient over tiles and segments, on one device.

Parameters are packed in a table [rows, 2, dim + 2] that holds [w, b, 1] and [w~, 1, b~] for each
word, so that one dot product is a whole prediction.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from glove_jax.model.objectives import Cell, Objective
from glove_jax.params import Params
from glove_jax.training.layout import Segments, Tiles

PRECISION = "highest"  # accelerators default to TF32 or bfloat16, too coarse for the biases in the products
WIDEST_JOINT_GATHER = 80

Table = Float[Array, "rows 2 width"]
Totals = Float[Array, "rows 2"]
Scalar = Float[Array, ""]


class Data(NamedTuple):
    tiles: Tiles
    segments: Segments
    totals: Totals


def pack(params: Params) -> Table:
    one = jnp.ones_like(params.word_bias)
    columns = params.word, params.word_bias, one, params.context, one, params.context_bias
    return jnp.column_stack(columns).reshape(len(one), 2, -1)


def unpack(table: Table) -> Params:
    return Params(table[:, 0, :-2], table[:, 1, :-2], table[:, 0, -2], table[:, 1, -1])


def _cell_losses(
    objective: Objective,
    prediction: Float[Array, "2 a b"],
    counts: Float[Array, "sides a b"],
    own: Float[Array, "a 1 2"],
    other: Float[Array, "#a b 2"],
) -> Float[Array, "2 a b"]:
    """Apply the objective to the non-zero cells. On side 1, `own` are contexts and `other` are words."""
    first_side = jnp.arange(2)[:, None, None] == 0
    cell = Cell(
        count=jnp.where(counts > 0, counts, 1),  # masking ln 0 afterwards would still give NaN gradients
        word_total=jnp.where(first_side, own[None, ..., 0], other[None, ..., 0]),
        context_total=jnp.where(first_side, other[None, ..., 1], own[None, ..., 1]),
    )
    return jnp.where(counts > 0, objective(prediction, cell), 0)


def _tile_gradient(
    objective: Objective, table: Table, totals: Totals, blocks: Int[Array, "2"], counts: Array
) -> tuple[Scalar, Float[Array, "edge 2 width"], Float[Array, "edge 2 width"]]:
    """The loss of one tile and its mirror image, and its gradient for their two blocks of the table."""
    edge = counts.shape[-1]
    left, right = (lax.dynamic_slice_in_dim(table, block * edge, edge) for block in blocks)
    own, other = (lax.dynamic_slice_in_dim(totals, block * edge, edge) for block in blocks)
    left, right = left.swapaxes(0, 1), right[:, ::-1].swapaxes(0, 1)
    share = jnp.where(blocks[0] == blocks[1], 0.5, 1).astype(table.dtype)  # on the diagonal, its own mirror

    def loss(prediction: Array) -> Scalar:
        return share * _cell_losses(objective, prediction, counts, own[:, None], other[None]).sum()

    value, slopes = jax.value_and_grad(loss)(_product(left, right.mT))
    return value, _product(slopes, right).swapaxes(0, 1), _product(left.mT, slopes).transpose(2, 0, 1)[:, ::-1]


def _product(a: Array, b: Array) -> Array:
    """The barrier stops XLA from folding transposes into the product, which takes it off the fast path."""
    return lax.optimization_barrier(jnp.matmul(*lax.optimization_barrier((a, b)), precision=PRECISION))


def _add_tiles(objective: Objective, table: Table, totals: Totals, batch: Tiles, grads: Table) -> Any:
    values, *parts = jax.vmap(lambda *tile: _tile_gradient(objective, table, totals, *tile))(*batch)
    by_block = grads.reshape(-1, *parts[0].shape[1:])
    for blocks, part in zip(batch.blocks.T, parts, strict=True):
        by_block = by_block.at[blocks].add(part, mode="promise_in_bounds")
    return values.sum(), by_block.reshape(grads.shape)


def _segment_predictions(own: Table, table: Table, others: Int[Array, "batch length"]) -> Array:
    width = table.shape[-1]
    if width <= WIDEST_JOINT_GATHER:  # one gather of both sides, against two rows padded with zeros
        gathered = table.reshape(len(table), -1).at[others].get(mode="promise_in_bounds")
        zero = jnp.zeros_like(own[:, 0])
        padded = jnp.stack([zero, own[:, 0], own[:, 1], zero], 1).reshape(len(own), 2, -1)
        return jnp.einsum("bsd,bld->bsl", padded, gathered, precision=PRECISION).swapaxes(0, 1)
    opposite = jnp.concatenate([2 * others + 1, 2 * others])
    gathered = table.reshape(-1, width).at[opposite].get(mode="promise_in_bounds")
    own = own.swapaxes(0, 1).reshape(-1, width)
    return jnp.einsum("bld,bd->bl", gathered, own, precision=PRECISION).reshape(2, *others.shape)


def _add_segments(objective: Objective, table: Table, totals: Totals, batch: Segments, grads: Table) -> Any:
    """Only each segment's owner gets a gradient, so there is no scatter by cell.

    Every cell is in two segments, its word's and its context's. The loss counts it in the first.
    """

    def loss(own: Table) -> tuple[Scalar, Scalar]:
        prediction = _segment_predictions(own, table, batch.others)
        known = batch.counts.swapaxes(0, 1), totals[batch.owners, None], totals[batch.others]
        losses = _cell_losses(objective, prediction, *known)
        return losses.sum(), losses[0].sum()

    parts, value = jax.grad(loss, has_aux=True)(table[batch.owners])
    return value, grads.at[batch.owners].add(parts, mode="promise_in_bounds")


def add_step(
    objective: Objective, table: Table, data: Data, step: Int[Array, ""], sums: tuple[Scalar, Table]
) -> tuple[Scalar, Table]:
    """Add this device's share of one step to a running loss and gradient."""

    def add_all(add: Callable[..., Any], items: Any, sums: tuple[Scalar, Table]) -> tuple[Scalar, Table]:
        def add_batch(k: Array, sums: tuple[Scalar, Table]) -> tuple[Scalar, Table]:
            batch = jax.tree.map(lambda array: array[step, k], items)
            value, grads = add(objective, table, data.totals, batch, sums[1])
            return sums[0] + value, grads

        batches = items.counts.shape[1]
        return lax.fori_loop(0, batches, add_batch, sums) if batches else sums

    return add_all(_add_segments, data.segments, add_all(_add_tiles, data.tiles, sums))
