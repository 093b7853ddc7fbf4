"""X cut into dense tiles and a segmented tail, and dealt into minibatches and devices.

With words ranked by their totals, the counts crowd into one corner of X. Well-filled squares of it
are stored dense, and cost three matrix products each. The rest of each row is cut into segments.

Everything has two *sides*: side 0 is X, and side 1 is its transpose. A tile is stored with its
mirror image, and a word's segments hold its row and then its column. For a symmetric X, one side
stands for both.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glove_jax.model import constants

Shape = tuple[int, ...]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]


class Tiles(NamedTuple):
    """Leading axes here and in Segments: [devices * minibatches, batches, batch]. Padding has zero counts."""

    blocks: Any  # [..., 2]: which block of rows and of columns, the first never after the second
    shares: Any  # [...]: 1; or 1/2 on the diagonal, where a tile is its own mirror image; or 0 for padding
    counts: Any  # [..., sides, edge, edge]


class Segments(NamedTuple):
    owners: Any  # [...]: the word whose row or column this is part of
    others: Any  # [..., length]
    counts: Any  # [..., sides, length]


class Batching(NamedTuple):
    """How the work is shared out. It never changes what a minibatch holds."""

    devices: int
    tiles: int
    segments: int
    draws: int


class ArraySpec(NamedTuple):
    """An array that is not made yet."""

    shape: Shape
    dtype: type

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class Layout(NamedTuple):
    """Where everything goes. Words are numbered by rank, and padded to `rows`."""

    totals: Floats  # [2, words], in vocabulary order: the sums of X's rows and of its columns
    order: Longs  # the vocabulary id of each rank
    corner: Floats  # X among the first ranks, for the init
    dense: Bools  # [blocks, blocks]: where the tiles are, among the top words
    cells: int
    sides: int
    edge: int  # of a tile
    length: int  # of a segment
    minibatches: int
    tiles: int
    segments: int
    batching: Batching

    @property
    def rows(self) -> int:
        return len(self.order) + -len(self.order) % math.lcm(self.edge, self.batching.devices)

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        """The leading axes of the tiles and of the segments."""
        devices, tiles, segments, _ = self.batching
        return dealt_shape(self.tiles, self.minibatches, devices, tiles), dealt_shape(
            self.segments, self.minibatches, devices, segments
        )

    @property
    def specs(self) -> tuple[Tiles, Segments]:
        (a, b), edge, length = self.shapes, self.edge, self.length
        return (
            Tiles(
                ArraySpec((*a, 2), np.int32),
                ArraySpec(a, np.float32),
                ArraySpec((*a, self.sides, edge, edge), np.float32),
            ),
            Segments(
                ArraySpec(b, np.int32),
                ArraySpec((*b, length), np.int32),
                ArraySpec((*b, self.sides, length), np.float32),
            ),
        )

    @property
    def nbytes(self) -> int:
        return sum(spec.nbytes for kind in self.specs for spec in kind)


def minibatches_for(words: int, cells: int, updates: int = 1) -> int:
    """How many make an epoch, such that they divide among its updates."""
    wanted = cells // (4 * constants.CELLS_PER_WORD_AND_MINIBATCH * words) * 4
    return -(-max(constants.FEWEST_MINIBATCHES, wanted) // updates) * updates


def dealt_shape(items: int, minibatches: int, devices: int, batch: int) -> Shape:
    most = -(-items // (minibatches * devices))
    batches = -(-most // batch)
    return devices * minibatches, batches, -(-most // batches) if batches else 1


def deal(items: Any, shape: Shape, minibatches: int) -> Any:
    """The flat slots of items dealt like cards: one to each minibatch in a round, and rounds to devices."""
    turn, devices = items // minibatches, shape[0] // minibatches
    return (turn % devices * minibatches + items % minibatches) * shape[1] * shape[2] + turn // devices


def draw_shifts(layout: Layout, rng: np.random.Generator) -> tuple[Ints, ...]:
    """A new deal for an epoch that moves nothing: each group of rounds rotates among the minibatches.

    Returns [devices, batches, batch] for the tiles and for the segments.
    """
    shifts, devices, groups = [], layout.batching.devices, constants.SHUFFLED_GROUPS
    kinds = zip(rng.spawn(2), (layout.tiles, layout.segments), layout.shapes, strict=True)
    for stream, items, (_, batches, batch) in kinds:
        group = np.arange(batches * batch * devices) // max(1, -(-items // (layout.minibatches * groups)))
        by_round = stream.integers(layout.minibatches, size=groups)[np.minimum(group, groups - 1)]
        shifts.append(by_round.reshape(-1, devices).T.reshape(devices, batches, batch).astype(np.int32))
    return tuple(shifts)
