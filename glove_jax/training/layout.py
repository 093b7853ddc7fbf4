"""X cut into dense tiles and a segmented tail, and dealt into steps and devices.

With words ranked by their totals, the counts crowd into one corner of X. Well-filled squares of it
are stored dense, and cost three matrix products each. The rest of each row is cut into segments.

Everything has two *sides*: side 0 is X, and side 1 is its transpose. A tile is stored with its
mirror image, and a word's segments hold its row and then its column. For a symmetric X, one side
stands for both.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax.counts.matrix import Counts
from glove_jax.counts.store import Rows
from glove_jax.parallel import in_threads

DENSITY = 0.05  # of non-zero cells, from which a tile is cheaper dense than in segments
MOST_BLOCKS = 4096  # dense tiles are sought in this many blocks of the top words
FEWEST_STEPS = 24
CELLS_PER_WORD_AND_STEP = 64  # a step updates every word, and this keeps that a small part of its cost
GROUPS = 64  # of rounds that move together, so that a step is a few long stretches of a file

Shape = tuple[int, ...]
Ints = NDArray[np.int32]
Unsigned = NDArray[np.unsignedinteger]
Bools = NDArray[np.bool_]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]


class Tiles(NamedTuple):
    """Leading axes here and in Segments: [devices * steps, batches, batch]. Padding has zero counts."""

    blocks: Any  # [..., 2]: which block of rows and of columns, the first never after the second
    shares: Any  # [...]: 1; or 1/2 on the diagonal, where a tile is its own mirror image; or 0 for padding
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
    draws: int


class Layout(NamedTuple):
    """Words are numbered by rank, and padded to `rows`."""

    tiles: Tiles
    segments: Segments
    totals: Floats  # [2, words], in vocabulary order: the sums of X's rows and of its columns
    order: Longs  # the vocabulary id of each rank
    dense: Bools  # [blocks, blocks]: where the tiles are, up to MOST_BLOCKS
    cells: int
    edge: int
    rows: int
    steps: int
    batching: Batching
    items: tuple[int, int]  # how many tiles and segments
    shapes: tuple[Shape, Shape]  # and their leading axes


def lay_out(
    counts: Counts,
    batching: Batching,
    workers: int | None = None,
    edge: int | None = None,
    density: float = DENSITY,
) -> Layout:
    words = len(counts.words)
    # Small counts get small tiles, so that every step still has several.
    edge = edge or max(size for size in (32, 64, 128, 256) if size == 32 or counts.cells >= 200 * size**2)
    length = min(64, edge // 2)
    steps = max(FEWEST_STEPS, counts.cells // (2 * CELLS_PER_WORD_AND_STEP * words) * 2)  # even
    sides, totals = _sides(counts)
    order = np.argsort(-totals.sum(0), kind="stable")
    rank = np.argsort(order).astype(np.uint32)
    block = np.minimum(rank // edge, MOST_BLOCKS).astype(np.uint16)

    def each_block(kernel: Callable[..., None], *args: Any) -> None:
        """Run a kernel on every side of every block of words. Blocks write to separate places
        (except those past MOST_BLOCKS, which share a row of `fill` that is not used).
        """

        def run(first: int) -> None:
            for side, (starts, columns, values) in enumerate(sides):
                # Unsigned indices spare numba its test for negative ones.
                rows = Rows(starts.view(np.uint64), columns.view(np.uint32), values)  # type: ignore[arg-type]
                kernel(rows, side, order[first : first + edge], block, *args)

        list(in_threads(run, range(0, words, edge), workers))

    fill = np.zeros((block.max() + 1,) * 2, np.int32)
    each_block(_count_fill, fill)
    dense = fill >= density * edge**2 * len(sides)
    dense[MOST_BLOCKS:] = dense[:, MOST_BLOCKS:] = False
    blocks = np.argwhere(np.triu(dense))
    tile_slots, tile_shape = deal(len(blocks), steps, batching.devices, batching.tiles)
    slot_of_tile = np.zeros_like(fill)
    slot_of_tile[tuple(blocks.T)] = tile_slots

    tail = np.zeros(words, np.int64)
    each_block(_count_tail, dense, tail)
    per_word = -(-tail[order] // length)
    segment_slots, segment_shape = deal(int(per_word.sum()), steps, batching.devices, batching.segments)

    tiles = Tiles(*_zeros(tile_shape, [(2,)], [(), (len(sides), edge, edge)]))
    segments = Segments(*_zeros(segment_shape, [(), (length,)], [(len(sides), length)]))
    tiles.blocks[tile_slots] = blocks
    tiles.shares[tile_slots] = np.where(blocks[:, 0] == blocks[:, 1], 0.5, 1)
    segments.owners[segment_slots] = np.repeat(np.arange(words), per_word)
    cursor = (np.cumsum(per_word) - per_word) * length
    each_block(
        _place, rank, counts.unit, dense, slot_of_tile, tiles.counts, segment_slots, cursor, *segments[1:]
    )

    tiles = Tiles(*(array.reshape(*tile_shape, *array.shape[1:]) for array in tiles))
    segments = Segments(*(array.reshape(*segment_shape, *array.shape[1:]) for array in segments))
    rows = words + -words % math.lcm(edge, batching.devices)
    return Layout(
        tiles,
        segments,
        totals.astype(np.float32),
        order,
        dense,
        counts.cells,
        edge,
        rows,
        steps,
        batching,
        (len(tile_slots), len(segment_slots)),
        (tile_shape, segment_shape),
    )


def _sides(counts: Counts) -> tuple[list[Rows], NDArray[np.float64]]:
    """X, and its transpose unless that is the same; and the sums of X's rows and of its columns."""
    sides = [counts.rows]
    sums, asymmetry = _survey(counts.rows, counts.unit)
    if not asymmetry:
        return sides, np.stack([sums, sums])
    sides.append(counts.transposed_rows())
    return sides, np.stack([sums, _survey(sides[1], counts.unit)[0]])


def deal(items: int, steps: int, devices: int, batch: int) -> tuple[Longs, Shape]:
    """Deal items like cards, one to each step in a round, and the rounds to devices. Return flat slots."""
    most = -(-items // (steps * devices))
    batches = -(-most // batch)
    batch = -(-most // batches) if batches else 1
    turn, step = np.divmod(np.arange(items), steps)
    place, device = np.divmod(turn, devices)
    return (device * steps + step) * batches * batch + place, (devices * steps, batches, batch)


def draw_shifts(layout: Layout, rng: np.random.Generator) -> tuple[Ints, ...]:
    """A new deal for an epoch that moves nothing: each group of rounds rotates among the steps.

    Returns [devices, batches, batch] for the tiles and for the segments.
    """
    shifts, devices = [], layout.batching.devices
    for stream, items, (_, batches, batch) in zip(rng.spawn(2), layout.items, layout.shapes, strict=True):
        group = np.arange(batches * batch * devices) // max(1, -(-items // (layout.steps * GROUPS)))
        by_round = stream.integers(layout.steps, size=GROUPS)[np.minimum(group, GROUPS - 1)]
        shifts.append(by_round.reshape(-1, devices).T.reshape(devices, batches, batch).astype(np.int32))
    return tuple(shifts)


def _zeros(slots: Shape, indices: list[Shape], numbers: list[Shape]) -> Iterator[NDArray[Any]]:
    """An array for each shape of item, on a 64-byte boundary, so that CPU devices use it without a copy."""
    for shapes, kind in ((indices, np.int32), (numbers, np.float32)):
        for shape in shapes:
            size = math.prod((*slots, *shape))
            memory = np.zeros(size + 16, kind)
            yield memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(math.prod(slots), *shape)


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
def _place(
    rows: Rows,
    side: int,
    words: Longs,
    block: Unsigned,
    rank: Unsigned,
    unit: float,
    dense: Bools,
    slot_of_tile: Ints,
    tiles: Floats,
    segment_slots: Longs,
    cursor: Longs,
    others: Ints,
    segments: Floats,
) -> None:
    within, length = np.uint32(tiles.shape[-1] - 1), others.shape[1]
    for word in words:
        segment, at = divmod(cursor[rank[word]], length)
        a, i = block[word], rank[word] & within
        for k in range(rows.starts[word], rows.starts[word + 1]):
            column = rows.columns[k]
            if not dense[a, block[column]]:
                others[segment_slots[segment], at] = rank[column]
                segments[segment_slots[segment], side, at] = rows.values[k] * unit
                segment, at = (segment, at + 1) if at + 1 < length else (segment + 1, 0)
            elif a <= block[column]:
                tiles[slot_of_tile[a, block[column]], side, i, rank[column] & within] = rows.values[k] * unit
        cursor[rank[word]] = segment * length + at
