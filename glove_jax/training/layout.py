"""X cut into dense tiles and a segmented tail, and dealt into steps and devices.

With words ranked by their totals, the counts crowd into one corner of X. Well-filled squares of it
are stored dense, and cost three matrix products each. The rest of each row is cut into segments.

Everything has two *sides*: side 0 is X, and side 1 is its transpose. A tile is stored with its
mirror image, and a word's segments hold its row and then its column. For a symmetric X, one side
stands for both.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax.counts.matrix import Counts
from glove_jax.counts.store import Rows
from glove_jax.parallel import in_threads

DENSITY = 0.03  # of non-zero cells, from which a tile is cheaper dense than in segments
MOST_BLOCKS = 2048  # dense tiles are sought in this many blocks of the top words
FEWEST_STEPS = 16
CELLS_PER_WORD_AND_STEP = 64  # a step updates every word, and this keeps that a small part of its cost

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]


class Tiles(NamedTuple):
    """Leading axes here and in Segments: [devices * steps, batches, batch]. Padding has zero counts."""

    blocks: Any  # [..., 2]: which block of rows and of columns, the first never after the second
    counts: Any  # [..., sides, edge, edge]


class Segments(NamedTuple):
    owners: Any  # [...]: the word whose row or column this is part of
    others: Any  # [..., length]
    counts: Any  # [..., sides, length]


class Batching(NamedTuple):
    """How the work is shared out. It never changes what a step holds."""

    devices: int
    tiles: int
    segments: int


class Layout(NamedTuple):
    """Words are numbered by rank, and padded to `rows`."""

    tiles: Tiles
    segments: Segments
    totals: Floats  # [rows, 2]: the sums of X's rows and of its columns, or 1 where there are none
    order: Longs  # the vocabulary id of each rank
    steps: int


def lay_out(counts: Counts, batching: Batching, edge: int | None = None, density: float = DENSITY) -> Layout:
    words = len(counts.words)
    edge = edge or int(np.clip(2 ** (math.isqrt(counts.cells // 200).bit_length() - 1), 32, 512))
    length = min(64, edge // 2)
    steps = max(FEWEST_STEPS, counts.cells // (CELLS_PER_WORD_AND_STEP * words))
    sides, totals = _sides(counts)
    order = np.argsort(-totals.sum(1), kind="stable")
    rank = np.argsort(order).astype(np.int32)
    shift = edge.bit_length() - 1

    def each_block(kernel: Callable[..., None], *args: Any) -> None:
        """Run a kernel on every side of every block of words. Blocks write to separate places."""

        def run(first: int) -> None:
            for side, rows in enumerate(sides):
                kernel(rows, side, order[first : first + edge], rank, shift, *args)

        list(in_threads(run, range(0, words, edge)))

    fill = np.zeros((min(-(-words // edge), MOST_BLOCKS),) * 2, np.int64)
    each_block(_count_fill, fill)
    dense = fill >= density * edge**2 * len(sides)
    blocks = np.argwhere(np.triu(dense))
    tile_slots, tile_shape = _deal(len(blocks), steps, batching.devices, batching.tiles)
    slot_of_tile = np.zeros_like(fill)
    slot_of_tile[tuple(blocks.T)] = tile_slots

    tail = np.zeros(words, np.int64)
    each_block(_count_tail, dense, tail)
    per_word = -(-tail // length)
    segment_slots, segment_shape = _deal(per_word.sum(), steps, batching.devices, batching.segments)

    tiles = _allocate(Tiles, tile_shape, (2,), (len(sides), edge, edge))
    segments = _allocate(Segments, segment_shape, (), (length,), (len(sides), length))
    tiles.blocks[tile_slots] = blocks
    segments.owners[segment_slots] = np.repeat(np.arange(words), per_word)
    cursor = (np.cumsum(per_word) - per_word) * length
    each_block(_place, counts.unit, dense, slot_of_tile, tiles.counts, segment_slots, cursor, *segments[1:])

    padding = -words % math.lcm(edge, batching.devices)
    totals = np.pad(totals[order], ((0, padding), (0, 0))).astype(np.float32)
    return Layout(
        Tiles(*(array.reshape(*tile_shape, *array.shape[1:]) for array in tiles)),
        Segments(*(array.reshape(*segment_shape, *array.shape[1:]) for array in segments)),
        np.where(totals > 0, totals, np.float32(1)),
        order,
        steps,
    )


def _sides(counts: Counts) -> tuple[list[Rows], NDArray[np.float64]]:
    """X, and its transpose unless that is the same; and the sums of X's rows and of its columns."""
    sides = [counts.rows]
    sums, asymmetry = _survey(counts.rows, counts.unit)
    if not asymmetry:
        return sides, np.stack([sums, sums], 1)
    sides.append(counts.transposed_rows())
    return sides, np.stack([sums, _survey(sides[1], counts.unit)[0]], 1)


def _deal(items: int, steps: int, devices: int, batch: int) -> tuple[Longs, tuple[int, int, int]]:
    """Deal items like cards: first to steps, and within a step to devices. Return their flat slots."""
    most = -(-items // (steps * devices))
    batches = -(-most // batch)
    batch = -(-most // batches) if batches else 1
    turn, step = np.divmod(np.arange(items), steps)
    place, device = np.divmod(turn, devices)
    return (device * steps + step) * batches * batch + place, (devices * steps, batches, batch)


def _allocate(kind: Any, slots: tuple[int, ...], *shapes: tuple[int, ...]) -> Any:
    """Zeroed indices and then counts, on 64-byte boundaries, which CPU devices use without a copy."""
    arrays = []
    for name, shape in zip(kind._fields, shapes, strict=True):
        size = math.prod((*slots, *shape))
        memory = np.zeros(size + 16, np.float32 if name == "counts" else np.int32)
        arrays.append(memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(math.prod(slots), *shape))
    return kind(*arrays)


@numba.njit(nogil=True, cache=True)
def _survey(rows: Rows, unit: float) -> tuple[NDArray[np.float64], bool]:
    """The row sums, and whether X differs from its transpose in float32.

    Each cell's hash is added above the diagonal and subtracted below it, so mirror images cancel.
    """
    sums, balance = np.zeros(len(rows.starts) - 1), np.uint64(0)
    for i in range(len(sums)):
        total = 0.0
        for k in range(np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1])):
            j, count = rows.columns[k], rows.values[k] * unit
            total += count
            code = np.uint64(min(i, j) << 32 | max(i, j)) * np.uint64(0x9E3779B97F4A7C15)
            code = (code ^ np.uint64(np.float32(count).view(np.uint32))) * np.uint64(0xD6E8FEB86659FD93)
            code = (code ^ code >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            balance += code * np.uint64((i < j) - (i > j))
        sums[i] = total
    return sums, bool(balance)


@numba.njit(inline="always")
def _is_dense(dense: NDArray[np.bool_], a: int, b: int) -> bool:
    return a < len(dense) and b < len(dense) and dense[a, b]


@numba.njit(nogil=True, cache=True)
def _count_fill(rows: Rows, side: int, words: Longs, rank: Ints, shift: int, fill: Longs) -> None:
    for word in words:
        for column in rows.columns[rows.starts[word] : rows.starts[word + 1]]:
            a, b = rank[word] >> shift, rank[column] >> shift
            if a < len(fill) and b < len(fill):
                fill[a, b] += 1


@numba.njit(nogil=True, cache=True)
def _count_tail(
    rows: Rows, side: int, words: Longs, rank: Ints, shift: int, dense: NDArray[np.bool_], tail: Longs
) -> None:
    for word in words:
        cells = 0
        for column in rows.columns[rows.starts[word] : rows.starts[word + 1]]:
            cells += not _is_dense(dense, rank[word] >> shift, rank[column] >> shift)
        tail[rank[word]] += cells


@numba.njit(nogil=True, cache=True)
def _place(
    rows: Rows,
    side: int,
    words: Longs,
    rank: Ints,
    shift: int,
    unit: float,
    dense: NDArray[np.bool_],
    slot_of_tile: Longs,
    tiles: Floats,
    segment_slots: Longs,
    cursor: Longs,
    others: Ints,
    segments: Floats,
) -> None:
    within, length = (1 << shift) - 1, others.shape[1]
    for word in words:
        i = rank[word]
        segment, at = divmod(cursor[i], length)
        for k in range(rows.starts[word], rows.starts[word + 1]):
            j = rank[rows.columns[k]]
            if not _is_dense(dense, i >> shift, j >> shift):
                others[segment_slots[segment], at] = j
                segments[segment_slots[segment], side, at] = rows.values[k] * unit
                segment, at = (segment, at + 1) if at + 1 < length else (segment + 1, 0)
            elif i >> shift <= j >> shift:
                tiles[slot_of_tile[i >> shift, j >> shift], side, i & within, j & within] = rows.values[k] * unit
        cursor[i] = segment * length + at
