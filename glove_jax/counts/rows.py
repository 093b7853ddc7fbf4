"""Counting X a row at a time, with no sort and no hash table.

For one word, walk its positions in the corpus and add each neighbour's weight into an accumulator
as long as the vocabulary. Rows are independent, so threads share nothing. Sums are integers, so
they do not depend on the order of addition.
"""

from collections.abc import Callable, Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.budget import Sharing
from glove_jax._support.parallel import in_threads
from glove_jax._support.tape import loaded, spans
from glove_jax.corpus.tokens import END
from glove_jax.counts.blocks import UNIT, Rows
from glove_jax.counts.instructions import prefetch, trailing_zeros
from glove_jax.counts.settings import CountSettings

LOOKAHEAD = 8  # positions
PAIRS_IN_A_BLOCK = 250_000  # so that its arrays are reused, and still in the cache when they are written
TOKENS_PER_CURSOR = 32  # at least, so that the cursors are small beside the index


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
    advance: Callable[[int], None],
) -> Iterator[Rows]:
    """Yield all the rows of X in order, in blocks, for the windows that are centred in `span`."""
    margin, weights = min(span.start, settings.window), _weights(settings)
    ids = loaded(np.asarray(corpus[span.start - margin : span.stop + settings.window]))
    offsets, positions = _index(ids, margin, margin + len(span), words, sharing.workers)
    pairs = np.diff(offsets) * settings.sides * settings.window

    def count_block(rows: slice) -> Rows:
        room, own = np.minimum(pairs[rows], words).sum(), offsets[rows.start : rows.stop + 1]
        block = Rows(np.zeros(len(own), np.int64), np.empty(room, np.int32), np.empty(room, np.int64))
        _fill(ids, positions, own, weights, settings.sides, words, *block)
        return Rows(block.starts, block.columns[: block.starts[-1]], block.values[: block.starts[-1]])

    cuts = spans(pairs, min(sharing.cells, max(PAIRS_IN_A_BLOCK, 2 * words)))
    advance(len(span) - int(offsets[-1]))  # the ends of documents
    for rows, block in zip(cuts, in_threads(count_block, cuts, sharing.workers), strict=True):
        yield block
        advance(int(offsets[rows.stop] - offsets[rows.start]))


@numba.njit(nogil=True, cache=True)
def _count_words(ids: NDArray[np.int32], frequencies: NDArray[np.int64]) -> None:
    for word in ids:
        if word != END:
            frequencies[np.uint32(word)] += 1


@numba.njit(nogil=True, cache=True)
def _place_words(
    ids: NDArray[np.int32], first: int, cursor: NDArray[np.int64], positions: NDArray[np.uint32]
) -> None:
    for position, word in enumerate(ids):
        if word != END:
            positions[np.uint64(cursor[np.uint32(word)])] = first + position
            cursor[np.uint32(word)] += 1


def _index(
    ids: NDArray[np.int32], first: int, last: int, words: int, workers: int
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """From `first` to `last`, word k occurs at `positions[offsets[k] : offsets[k + 1]]`.

    Each thread takes a part of the span, and has a cursor for every word.
    """
    workers = max(1, min(workers, (last - first) // (TOKENS_PER_CURSOR * words)))
    cuts = np.linspace(first, last, workers + 1).astype(np.int64)
    parts, frequencies = np.split(ids, cuts)[1:-1], np.zeros((workers, words), np.int64)
    list(in_threads(lambda k: _count_words(parts[k], frequencies[k]), range(workers), workers))
    offsets = np.append(0, frequencies.sum(0).cumsum())
    cursors = offsets[:-1] + frequencies.cumsum(0) - frequencies
    positions = np.zeros(offsets[-1] + LOOKAHEAD, np.uint32)  # NumPy asks for huge pages, and numba would not
    list(
        in_threads(lambda k: _place_words(parts[k], cuts[k], cursors[k], positions), range(workers), workers)
    )
    return offsets, positions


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
