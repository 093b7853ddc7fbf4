"""Building the layout from counts, in a few passes that each hold only a part of them in memory."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.budget import Budget
from glove_jax._support.parallel import in_threads
from glove_jax._support.tape import release, spans
from glove_jax.counts.blocks import Rows, transposed
from glove_jax.counts.matrix import Counts
from glove_jax.model import constants
from glove_jax.sharding.layout import (
    ArraySpec,
    Batching,
    Bools,
    Floats,
    Ints,
    Layout,
    Longs,
    Tiles,
    deal,
)

BYTES_PER_CELL = 150  # of mapped pages, read and written, at worst
CELLS_IN_A_TASK = 250_000
TASKS_IN_A_STRETCH = 32  # for each thread, if memory allows

Unsigned = NDArray[np.unsignedinteger]


class Tiling:
    """`layout` is known once this is made, so its size can decide where `fill` puts it."""

    def __init__(
        self,
        counts: Counts,
        minibatches: int,
        batching: Batching,
        budget: Budget,
        edge: int | None = None,
        density: float | None = None,
    ) -> None:
        words, self._unit, self._budget = len(counts.words), counts.unit, budget
        filled = [size for size in constants.TILE_EDGES if counts.cells >= constants.FEWEST_TILES * size**2]
        edge, density = (
            edge or max(filled, default=constants.TILE_EDGES[0]),
            density or constants.TILE_DENSITY,
        )
        self._set_rank(np.arange(words), edge)
        self._sides, totals = [counts.rows], np.zeros((2, words))
        if sum(self._each(_sum_rows, counts.unit, totals)) % 2**64:  # X is not its own transpose
            self._sides.append(transposed(counts.rows, budget))
            self._each(_sum_rows, counts.unit, totals)
        totals[1] = totals[len(self._sides) - 1]
        order = np.argsort(-totals.sum(0), kind="stable")
        self._set_rank(np.argsort(order), edge)

        fill = np.zeros((self._block.max() + 1,) * 2, np.int32)
        self._each(_count_fill, self._block, fill)
        dense = fill >= density * edge**2 * len(self._sides)
        dense[constants.MOST_BLOCKS :] = dense[:, constants.MOST_BLOCKS :] = False
        tail, length = np.zeros(words, np.int64), min(constants.LONGEST_SEGMENT, edge // 2)
        self._each(_count_tail, self._block, dense, tail)
        self._per_word = -(-tail[order] // length)  # segments
        corner = np.zeros((min(constants.CORNER, words),) * 2, np.float32)
        self._each(_fill_corner, counts.unit, self._rank, corner)
        self.layout = Layout(
            totals=totals.astype(np.float32),
            order=order,
            corner=corner,
            dense=dense,
            cells=counts.cells,
            sides=len(self._sides),
            edge=edge,
            length=length,
            minibatches=minibatches,
            tiles=int(np.triu(dense).sum()),
            segments=int(self._per_word.sum()),
            batching=batching,
        )

    def _set_rank(self, rank: Longs, edge: int) -> None:
        self._rank = rank.astype(np.uint32)
        self._block = np.minimum(rank // edge, constants.MOST_BLOCKS).astype(np.uint16)

    def _each(self, kernel: Callable[..., Any], *args: Any, reserved: int = 0) -> list[Any]:
        """Run a kernel on every word of every side. No two threads have words of one block.

        The rows go by in stretches, after each of which the mapped pages of rows and arguments are let go.
        """
        cells, results = (self._budget.spare() - reserved) // BYTES_PER_CELL, []
        cells = min(max(cells, CELLS_IN_A_TASK), TASKS_IN_A_STRETCH * CELLS_IN_A_TASK * self._budget.workers)
        for side, rows in enumerate(self._sides):
            # Unsigned indices spare numba its test for negative ones.
            unsigned = Rows(rows.starts.view(np.uint64), rows.columns.view(np.uint32), rows.values)  # type: ignore[arg-type]
            sizes = np.diff(rows.starts)
            for span in spans(sizes, cells):
                words = span.start + np.argsort(self._rank[span])
                firsts = np.append(0, np.flatnonzero(np.diff(self._block[words])) + 1)
                cuts = [
                    firsts[run.start] for run in spans(np.add.reduceat(sizes[words], firsts), CELLS_IN_A_TASK)
                ]
                tasks = ((unsigned, side, part, *args) for part in np.split(words, cuts[1:]))
                results += in_threads(lambda task: kernel(*task), tasks, self._budget.workers)
                release(*rows, *args)
        return results

    def in_memory(self) -> tuple[Any, Any]:
        """The Tiles and the Segments."""
        tiles, segments = (kind._make(map(_zeros, kind)) for kind in self.layout.specs)
        self.fill(tiles, segments, self.layout.nbytes)
        return tiles, segments

    def fill(self, tiles: Any, segments: Any, reserved: int = 0) -> None:
        """Fill zeroed arrays of the layout's specs, which will then take `reserved` bytes of memory."""
        layout = self.layout
        tiles, segments = (
            [array.reshape(-1, *array.shape[3:]) for array in kind] for kind in (tiles, segments)
        )
        tiles, blocks = Tiles(*tiles), np.argwhere(np.triu(layout.dense))
        slots = deal(np.arange(layout.tiles), layout.shapes[0], layout.minibatches)
        tiles.blocks[slots] = blocks
        tiles.shares[slots] = np.where(blocks[:, 0] == blocks[:, 1], 0.5, 1)
        slot_of_tile = np.zeros(layout.dense.shape, np.int32)
        slot_of_tile[tuple(blocks.T)] = slots
        cursor = (np.cumsum(self._per_word) - self._per_word) * layout.length
        places = (
            self._block,
            self._rank,
            layout.dense,
            slot_of_tile,
            layout.shapes[1],
            layout.minibatches,
            cursor,
        )
        self._each(_place, self._unit, *places, tiles.counts, *segments, reserved=reserved)


def _zeros(spec: ArraySpec) -> NDArray[Any]:
    """On a 64-byte boundary, so that CPU devices use it without a copy."""
    memory = np.zeros(math.prod(spec.shape) + 16, spec.dtype)
    return memory[-memory.ctypes.data % 64 // 4 :][: math.prod(spec.shape)].reshape(spec.shape)


@numba.njit(nogil=True, cache=True)
def _sum_rows(rows: Rows, side: int, words: Longs, unit: float, totals: NDArray[np.float64]) -> np.uint64:
    """Sum rows into `totals`. The results of all the rows add to 0 if X equals its transpose in float32.

    Each cell's hash is added above the diagonal and subtracted below it, so mirror images cancel.
    """
    balance = np.uint64(0)
    for i in words:
        total = 0.0
        for k in range(rows.starts[i], rows.starts[i + 1]):
            j, count = np.int64(rows.columns[k]), rows.values[k] * unit
            total += count
            code = np.uint64(min(i, j) << 32 | max(i, j)) * np.uint64(0x9E3779B97F4A7C15)
            code = (code ^ np.uint64(np.float32(count).view(np.uint32))) * np.uint64(0xD6E8FEB86659FD93)
            code = (code ^ code >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            balance += code * np.uint64((i < j) - (i > j))
        totals[side, i] = total
    return balance


@numba.njit(nogil=True, cache=True)
def _count_fill(rows: Rows, side: int, words: Longs, block: Unsigned, fill: Ints) -> None:
    for word in words:
        cells = fill[block[word]]
        for k in range(rows.starts[word], rows.starts[word + 1]):
            cells[block[rows.columns[k]]] += 1


@numba.njit(nogil=True, cache=True)
def _count_tail(rows: Rows, side: int, words: Longs, block: Unsigned, dense: Bools, tail: Longs) -> None:
    for word in words:
        in_tile, cells = dense[block[word]], 0
        for k in range(rows.starts[word], rows.starts[word + 1]):
            cells += not in_tile[block[rows.columns[k]]]
        tail[word] += cells


@numba.njit(nogil=True, cache=True)
def _fill_corner(rows: Rows, side: int, words: Longs, unit: float, rank: Unsigned, corner: Floats) -> None:
    for word in words[(rank[words] < len(corner)) & (side == 0)]:
        for k in range(rows.starts[word], rows.starts[word + 1]):
            if rank[rows.columns[k]] < len(corner):
                corner[rank[word], rank[rows.columns[k]]] = rows.values[k] * unit


_deal: Any = numba.njit(deal, cache=True)


@numba.njit(nogil=True, cache=True)
def _place(
    rows: Rows,
    side: int,
    words: Longs,
    unit: float,
    block: Unsigned,
    rank: Unsigned,
    dense: Bools,
    slot_of_tile: Ints,
    shape: tuple[int, int, int],
    minibatches: int,
    cursor: Longs,
    tiles: Floats,
    owners: Ints,
    others: Ints,
    segments: Floats,
) -> None:
    within, length = np.uint32(tiles.shape[-1] - 1), others.shape[1]
    for word in words:
        segment, at = divmod(cursor[rank[word]], length)
        a, i, slot = block[word], rank[word] & within, _deal(segment, shape, minibatches)
        for k in range(rows.starts[word], rows.starts[word + 1]):
            column = rows.columns[k]
            if not dense[a, block[column]]:
                owners[slot], others[slot, at] = rank[word], rank[column]
                segments[slot, side, at] = rows.values[k] * unit
                at += 1
                if at == length:
                    segment, at, slot = segment + 1, 0, _deal(segment + 1, shape, minibatches)
            elif a <= block[column]:
                tiles[slot_of_tile[a, block[column]], side, i, rank[column] & within] = rows.values[k] * unit
        cursor[rank[word]] = segment * length + at
