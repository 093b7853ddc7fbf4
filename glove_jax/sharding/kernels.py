"""The loss and its gradient over tiles, segments and noise samples, on one device.

Parameters are packed by rank in a table [rows, 2, dim + 2] that holds [w, b, 1] and [w~, 1, b~] for each
word, so that one dot product is a whole prediction. Gradients are taken for the few rows in hand,
never for the whole table.

Blocks of predictions are [2, own, other]. On side 0 `own` are words and `other` their contexts,
and on side 1 it is the reverse.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from glove_jax.model import constants
from glove_jax.model.objective import Cell, Objective, all_cell_losses, nonzero_losses, sums_all_cells
from glove_jax.model.params import Params
from glove_jax.sharding.layout import Segments, Tiles
from glove_jax.sharding.noise import Draws
from glove_jax.sharding.stream import Stream

WIDEST_JOINT_GATHER = 80

Table = Float[Array, "rows 2 width"]
ByWord = Float[Array, "2 rows"]  # a number for each word as a word, and one for it as a context
Scalar = Float[Array, ""]
Sums = tuple[Scalar, Table]


class Data(NamedTuple):
    tiles: Tiles | Stream
    segments: Segments | Stream
    totals: ByWord
    total: Scalar
    batches: Int[Array, "3"] | None = None  # see `Layout.batches_in_use`
    ids: Int[Array, " rows"] | None = None  # for parameters in vocabulary order: the word in each row,
    ranks: Int[Array, " words"] | None = None  # and the row of each word
    shifts: tuple[Any, ...] = ()  # see `draw_shifts`
    draws: Draws | None = None  # these two only for a sum over all cells
    noise_weights: ByWord | None = None


def pack(params: Params) -> Table:
    one = jnp.ones_like(params.word_bias)
    columns = params.word, params.word_bias, one, params.context, one, params.context_bias
    return jnp.column_stack(columns).reshape(len(one), 2, -1)


def unpack(table: Table) -> Params:
    return Params(table[:, 0, :-2], table[:, 1, :-2], table[:, 0, -2], table[:, 1, -1])


def add_minibatch(
    objective: Objective, table: Table, data: Data, minibatch: Int[Array, ""], sums: Sums
) -> Sums:
    """Add this device's share of one minibatch to a running loss and gradient."""

    def add_batches(
        add: Callable[..., Sums], items: Any, at: Callable[..., Any], number: Any, sums: Sums
    ) -> Sums:
        def add_batch(k: Array, sums: Sums) -> Sums:
            batch = jax.tree.map(lambda array: array.at[at(k)].get(mode="promise_in_bounds"), items)
            value, grads = add(objective, table, data, batch, sums[1])
            return sums[0] + value, grads

        return lax.fori_loop(0, number, add_batch, sums)

    def add_all(add: Callable[..., Sums], items: Any, kind: int, sums: Sums) -> Sums:
        shifts = (*data.shifts, None)[kind]

        def add_piece(number: Array, sums: Sums) -> Sums:
            piece, batches = items.fetch(minibatch, number)
            return add_batches(add, piece, lambda k: k, batches, sums)

        def in_minibatch(k: Array) -> tuple[Array, ...]:
            minibatches, _, size = items[0].shape[:3]
            return (
                (minibatch, k)
                if shifts is None
                else ((minibatch + shifts[0, k]) % minibatches, k, jnp.arange(size))
            )

        if isinstance(items, Stream):
            return lax.fori_loop(0, items.pieces, add_piece, sums) if items.pieces else sums
        batches = items[0].shape[1] if items else 0
        in_use = batches if data.batches is None else jnp.minimum(data.batches[kind], batches)
        return add_batches(add, items, in_minibatch, in_use, sums) if batches else sums

    sums = add_all(_add_tiles, data.tiles, 0, sums)
    sums = add_all(_add_segments, data.segments, 1, sums)
    return add_all(_add_draws, data.draws, 2, sums)


def _cells(data: Data, counts: Array | None, own: Array, other: Array) -> Cell:
    """A block, given the totals of `own` and `other` in both roles."""
    first_side = jnp.arange(2)[:, None, None] == 0
    word_total, context_total = (
        jnp.where(first_side, own[:1], other[:1]),
        jnp.where(first_side, other[1:], own[1:]),
    )
    return Cell(counts, word_total, context_total, data.total)


def _noise_losses(objective: Objective, prediction: Array, cell: Cell, own: Array, other: Array) -> Array:
    """The sum over all cells, given the weights of `own` and `other`."""
    return own[:, :, None] * other[:, None, :] * all_cell_losses(objective, prediction, cell)


def _product(a: Array, b: Array) -> Array:
    """The barriers stop XLA from folding transposes into the product, which takes it off the fast path."""
    return lax.optimization_barrier(
        jnp.matmul(*lax.optimization_barrier((a, b)), precision=constants.PRECISION)
    )


def _block(array: Any, block: Array, edge: int, axis: int = 0) -> Array:
    return lax.dynamic_slice_in_dim(array, block * edge, edge, axis)


def _add_blocks(
    grads: Table, blocks: Int[Array, " batch"], parts: Float[Array, "batch edge 2 width"]
) -> Table:
    by_block = grads.reshape(-1, *parts.shape[1:])
    return by_block.at[blocks].add(parts, mode="promise_in_bounds").reshape(grads.shape)


def _gather_opposite(table: Table, others: Int[Array, "2 ..."]) -> Float[Array, "2 ... width"]:
    """[w~, 1, b~] for side 0's others, and [w, b, 1] for side 1's."""
    at = jnp.stack([2 * others[0] + 1, 2 * others[1]])
    return table.reshape(-1, table.shape[-1]).at[at].get(mode="promise_in_bounds")


def _add_tiles(objective: Objective, table: Table, data: Data, batch: Tiles, grads: Table) -> Sums:
    """A tile and its mirror image cost three batched products: predictions, and the two blocks' gradients."""
    edge = batch.counts.shape[-1]

    def one(tile: Tiles) -> tuple[Scalar, Array, Array]:
        left, right = (_block(table, block, edge).swapaxes(0, 1) for block in tile.blocks)
        right = right[::-1]

        def loss(prediction: Array) -> Scalar:
            own, other = (_block(data.totals, block, edge, 1) for block in tile.blocks)
            cell = _cells(data, tile.counts, own[:, :, None], other[:, None])
            losses = nonzero_losses(objective, prediction, cell)
            if sums_all_cells(objective):
                own, other = (_block(data.noise_weights, block, edge, 1) for block in tile.blocks)
                losses += _noise_losses(objective, prediction, cell, own, other[::-1])
            return tile.shares * losses.sum()

        value, slopes = jax.value_and_grad(loss)(_product(left, right.mT))
        return (
            value,
            _product(slopes, right).swapaxes(0, 1),
            _product(left.mT, slopes)[::-1].transpose(2, 0, 1),
        )

    values, for_left, for_right = jax.vmap(one)(batch)
    grads = _add_blocks(grads, batch.blocks[:, 0], for_left)
    return values.sum(), _add_blocks(grads, batch.blocks[:, 1], for_right)


def _segment_predictions(own: Table, table: Table, others: Int[Array, "batch length"]) -> Array:
    """Products of a matrix with one vector, for which XLA has a much quicker kernel than for two."""
    times = partial(jnp.einsum, "bld,bd->bl", precision=constants.PRECISION)
    if table.shape[-1] <= WIDEST_JOINT_GATHER:  # one gather of both sides, against rows padded with zeros
        gathered = table.reshape(len(table), -1).at[others].get(mode="promise_in_bounds")
        zero = jnp.zeros_like(own[:, 0])
        return jnp.stack([times(gathered, jnp.hstack(row)) for row in ([zero, own[:, 0]], [own[:, 1], zero])])
    gathered = _gather_opposite(table, jnp.stack([others, others]))
    # With two batch axes, XLA would transpose `gathered`.
    return times(lax.collapse(gathered, 0, 2), lax.collapse(own.swapaxes(0, 1), 0, 2)).reshape(
        2, *others.shape
    )


def _add_segments(objective: Objective, table: Table, data: Data, batch: Segments, grads: Table) -> Sums:
    """Only each segment's owner gets a gradient, so there is no scatter by cell.

    Every cell is in two segments, its word's and its context's. The loss counts it in the first.
    """

    def loss(own: Table) -> tuple[Scalar, Scalar]:
        prediction = _segment_predictions(own, table, batch.others)
        totals = data.totals[:, batch.owners, None], data.totals[:, batch.others]
        losses = nonzero_losses(objective, prediction, _cells(data, batch.counts.swapaxes(0, 1), *totals))
        return losses.sum(), losses[0].sum()

    parts, value = jax.grad(loss, has_aux=True)(table[batch.owners])
    return value, grads.at[batch.owners].add(parts, mode="promise_in_bounds")


def _add_draws(objective: Objective, table: Table, data: Data, batch: Draws, grads: Table) -> Sums:
    """As with segments, only the block's own words get a gradient, and side 0 gives the loss."""
    edge = (data.tiles.specs if isinstance(data.tiles, Stream) else data.tiles).counts.shape[-1]

    def one(draw: Draws) -> tuple[Scalar, Array]:
        others = _gather_opposite(table, draw.others)

        def loss(prediction: Array) -> tuple[Scalar, Scalar]:
            own = _block(data.noise_weights, draw.blocks, edge, 1)
            drawn = data.totals[
                jnp.array([[0], [1]]), draw.others[::-1]
            ]  # side 1's as words, 0's as contexts
            totals = _block(data.totals, draw.blocks, edge, 1)[:, :, None], drawn[:, None]
            losses = _noise_losses(objective, prediction, _cells(data, None, *totals), own, draw.weights)
            return losses.sum(), losses[0].sum()

        prediction = _product(_block(table, draw.blocks, edge).swapaxes(0, 1), others.mT)
        slopes, value = jax.grad(loss, has_aux=True)(prediction)
        return value, _product(slopes, others).swapaxes(0, 1)

    values, parts = jax.vmap(one)(batch)
    return values.sum(), _add_blocks(grads, batch.blocks, parts)
