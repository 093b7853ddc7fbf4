"""X cut into dense tiles and a segmented tail, and dealt into minibatches and devices.

With words ranked by their totals, the counts crowd into one corner of X. Well-filled squares of it
are stored dense, and cost three matrix products each. The rest of each row is cut into segments.

Everything has two *sides*: side 0 is X, and side 1 is its transpose. A tile is stored with its
mirror image, and a word's segments hold its row and then its column. For a symmetric X, one side
stands for both.

Small counts take longer to compile for than to train. So their arrays have room to spare, in sizes that other
small counts share, and the kernels stop at the last batch in use.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glove_jax.model import constants

MOST_ROUNDED_WORDS, WIDEST_ROUNDED_EDGE = 8192, 64  # of small counts: about half a million tokens
FEWEST_ROUNDED_ROWS = 256
ROOM_IN_A_ROW = 0.5, 16  # tiles and segments: at least, and as much as most text needs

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
    def is_rounded(self) -> bool:
        return len(self.order) <= MOST_ROUNDED_WORDS and self.edge <= WIDEST_ROUNDED_EDGE

    def _room_for(self, items: int, least: float) -> int:
        """If rounded, a power of two."""
        return 1 << math.ceil(math.log2(max(items, least))) if self.is_rounded else items

    @property
    def rows(self) -> int:
        words = self._room_for(len(self.order), FEWEST_ROUNDED_ROWS)
        return words + -words % math.lcm(self.edge, self.batching.devices)

    @property
    def blocks(self) -> int:
        """That have any words."""
        return -(-len(self.order) // self.edge)

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        """The leading axes of the tiles and of the segments."""
        devices, *batches, _ = self.batching
        tiles, segments = (
            dealt_shape(self._room_for(items, room * self.rows), self.minibatches, devices, batch)
            for items, room, batch in zip((self.tiles, self.segments), ROOM_IN_A_ROW, batches, strict=True)
        )
        return tiles, segments

    @property
    def draws_shape(self) -> Shape:
        """[devices, batches, batch], for the blocks of a sum over all cells. Every minibatch has them all."""
        blocks = self.rows // self.edge if self.is_rounded else self.blocks
        return dealt_shape(blocks, 1, self.batching.devices, self.batching.draws)

    @property
    def batches_in_use(self) -> Ints | None:
        """Of tiles, segments and draws, in a device's share of a minibatch; or None if all are."""
        if not self.is_rounded:
            return None
        kinds = zip((self.tiles, self.segments, self.blocks), (*self.shapes, self.draws_shape), strict=True)
        return np.array([-(-items // (shares * batch)) for items, (shares, _, batch) in kinds], np.int32)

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
