"""Counting X a row at a time, with no sort and no hash table.

For one word, walk its positions in the corpus and add each neighbour's weight into an accumulator
as long as the vocabulary. Rows are independent, so threads share nothing. Sums are integers, so
they do not depend on the order of addition.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.budget import Sharing
from glove_jax._support.parallel import in_threads
from glove_jax._support.tape import loaded, spans
from glove_jax.corpus.tokens import END
from glove_jax.counts.blocks import UNIT, Rows
from glove_jax.counts.instructions import prefetch, trailing_zeros
from glove_jax.counts.positions import LOOKAHEAD, indexes
from glove_jax.counts.settings import CountSettings

PAIRS_IN_A_BLOCK = 250_000  # so that its arrays are reused, and still in the cache when they are written


def _weights(settings: CountSettings) -> NDArray[np.int64]:
    distances = np.arange(1, settings.window + 1)
    weights = 1 / distances if settings.weighting == "harmonic" else np.ones(settings.window)
    return np.rint(weights / UNIT).astype(np.int64)


def longest_span(settings: CountSettings) -> int:
    """The most tokens whose sums cannot overflow, even if they are all one word."""
    return (2**63 - 1) // (settings.sides * int(_weights(settings).sum()))


def count_rows(
    corpus: NDArray[np.int32],
    span: range,
    words: int,
    settings: CountSettings,
    sharing: Sharing,
    indexed: int,
    advance: Callable[[int], None],
) -> Iterator[Rows]:
    """Yield all the rows of X in order, in blocks, for the windows that are centred in `span`.

    About `indexed` positions are in memory at once.
    """
    margin, weights = min(span.start, settings.window), _weights(settings)
    ids = loaded(np.asarray(corpus[span.start - margin : span.stop + settings.window]))
    pairs_in_a_block, counted = min(sharing.cells, max(PAIRS_IN_A_BLOCK, 2 * words)), 0

    def count_block(positions: NDArray[np.uint32], offsets: NDArray[np.int64]) -> Rows:
        room = np.minimum(np.diff(offsets) * settings.sides * settings.window, words).sum()
        block = Rows(np.zeros(len(offsets), np.int64), np.empty(room, np.int32), np.empty(room, np.int64))
        _fill(ids, positions, offsets, weights, settings.sides, words, *block)
        return Rows(block.starts, block.columns[: block.starts[-1]], block.values[: block.starts[-1]])

    for offsets, positions in indexes(
        ids, range(margin, margin + len(span)), words, indexed, sharing.workers
    ):
        cuts = spans(np.diff(offsets) * settings.sides * settings.window, pairs_in_a_block)
        parts = [offsets[rows.start : rows.stop + 1] for rows in cuts]
        blocks = in_threads(partial(count_block, positions), parts, sharing.workers)
        for own, block in zip(parts, blocks, strict=True):
            yield block
            advance(int(own[-1] - own[0]))
        counted += int(offsets[-1])
    advance(len(span) - counted)  # the ends of documents


@numba.njit(nogil=True, cache=True)
def _fill(
    ids: NDArray[np.int32],
    positions: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    weights: NDArray[np.int64],
    sides: int,
    words: int,
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[np.int64],
) -> None:
    """Count the rows whose words occur at `offsets` into `starts`, `columns` and `values`."""
    sums = np.zeros(words, np.int64)
    met = np.empty(words + 1, np.uint32)  # the row's distinct contexts, in the order met
    bits = np.zeros(words // 64 + 1, np.int64)  # a bit for each of those,
    summary = np.zeros(words // 4096 + 1, np.int64)  # and one for each non-zero entry of `bits`
    window, cells = len(weights), 0
    for row in range(len(offsets) - 1):
        distinct = 0
        for k in range(offsets[row], offsets[row + 1]):
            for reach in (-window, 0, window):  # a word's positions are far apart: each is a cache miss
                prefetch(ids, positions[k + LOOKAHEAD] + reach)
            for side in range(sides):
                at, direction = np.int64(positions[k]), 2 * side - 1
                for weight in weights:
                    at += direction
                    neighbour = ids[np.uint64(at)]  # unsigned, to spare numba's test for negative indices
                    if neighbour == END:
                        break
                    context = np.uint32(neighbour)
                    met[np.uint64(distinct)] = context
                    distinct += sums[context] == 0  # no branch: it would often be mispredicted
                    sums[context] += weight

        for context in met[:distinct]:
            bits[context >> 6] |= 1 << (context & 63)
            summary[context >> 12] |= 1 << (context >> 6 & 63)
        for high in range(len(summary)):  # reading the bits back gives the contexts in order
            while summary[high]:
                middle = 64 * high + trailing_zeros(summary[high])
                summary[high] &= summary[high] - 1
                remaining, bits[middle] = bits[middle], 0
                while remaining:
                    column = np.uint64(64 * middle + trailing_zeros(remaining))
                    remaining &= remaining - 1
                    columns[cells], values[cells] = column, sums[column]
                    sums[column] = 0
                    cells += 1
        starts[row + 1] = cells
