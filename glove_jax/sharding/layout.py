"""X cut into dense tiles and a segmented tail, and dealt into steps and devices.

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

GROUPS = 64  # of rounds that move together, so that a step is a few long stretches of a file

Shape = tuple[int, ...]
Ints = NDArray[np.int32]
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


class Form(NamedTuple):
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
    corner: Floats  # X among the first ranks, for the start
    dense: Bools  # [blocks, blocks]: where the tiles are, among the top words
    cells: int
    sides: int
    edge: int  # of a tile
    length: int  # of a segment
    steps: int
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
        return dealt_shape(self.tiles, self.steps, devices, tiles), dealt_shape(
            self.segments, self.steps, devices, segments
        )

    @property
    def forms(self) -> tuple[Tiles, Segments]:
        (a, b), edge, length = self.shapes, self.edge, self.length
        return (
            Tiles(
                Form((*a, 2), np.int32), Form(a, np.float32), Form((*a, self.sides, edge, edge), np.float32)
            ),
            Segments(
                Form(b, np.int32), Form((*b, length), np.int32), Form((*b, self.sides, length), np.float32)
            ),
        )

    @property
    def nbytes(self) -> int:
        return sum(form.nbytes for kind in self.forms for form in kind)


def dealt_shape(items: int, steps: int, devices: int, batch: int) -> Shape:
    most = -(-items // (steps * devices))
    batches = -(-most // batch)
    return devices * steps, batches, -(-most // batches) if batches else 1


def deal(items: Any, shape: Shape, steps: int) -> Any:
    """The flat slots of items dealt like cards, one to each step in a round, and the rounds to devices."""
    turn, devices = items // steps, shape[0] // steps
    return (turn % devices * steps + items % steps) * shape[1] * shape[2] + turn // devices


def draw_shifts(layout: Layout, rng: np.random.Generator) -> tuple[Ints, ...]:
    """A new deal for an epoch that moves nothing: each group of rounds rotates among the steps.

    Returns [devices, batches, batch] for the tiles and for the segments.
    """
    shifts, devices = [], layout.batching.devices
    kinds = zip(rng.spawn(2), (layout.tiles, layout.segments), layout.shapes, strict=True)
    for stream, items, (_, batches, batch) in kinds:
        group = np.arange(batches * batch * devices) // max(1, -(-items // (layout.steps * GROUPS)))
        by_round = stream.integers(layout.steps, size=GROUPS)[np.minimum(group, GROUPS - 1)]
        shifts.append(by_round.reshape(-1, devices).T.reshape(devices, batches, batch).astype(np.int32))
    return tuple(shifts)
