"""Counting X a row at a time, with no sort and no hash table.

For one word, walk its positions in the corpus and add each neighbour's weight into an accumulator
as long as the vocabulary. Rows are independent, so threads share nothing. Sums are integers, so
they do not depend on the order of addition.
"""

import itertools
from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax.corpus.tokens import END, Tokens
from glove_jax.counts.instructions import prefetch, trailing_zeros
from glove_jax.counts.matrix import UNIT
from glove_jax.counts.settings import CountSettings
from glove_jax.counts.store import Rows
from glove_jax.parallel import in_threads
from glove_jax.progress import progress

PAIRS_IN_A_BLOCK = 4_000_000
LOOKAHEAD = 8  # positions


def count_rows(tokens: Tokens, settings: CountSettings) -> Iterator[Rows]:
    """Yield all the rows of X in order, in blocks."""
    ids, frequencies = tokens.ids, tokens.vocabulary.frequencies
    distances = np.arange(1, settings.window + 1)
    weights = 1 / distances if settings.weighting == "harmonic" else np.ones(settings.window)
    weights = np.rint(weights / UNIT).astype(np.int64)
    sides = 2 if settings.context == "symmetric" else 1

    offsets = np.append(0, np.cumsum(frequencies))
    positions = _positions(ids, offsets)
    pairs = frequencies * sides * settings.window
    cuts = np.flatnonzero(np.diff(np.cumsum(pairs) // PAIRS_IN_A_BLOCK)) + 1

    def count_block(span: tuple[int, int]) -> Rows:
        first, last = span
        room = np.minimum(pairs[first:last], len(frequencies)).sum()
        block = Rows(np.zeros(last - first + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int64))
        _fill(ids, positions, offsets[first : last + 1], weights, sides, len(frequencies), *block)
        return Rows(block.starts, block.columns[: block.starts[-1]], block.values[: block.starts[-1]])

    spans = list(itertools.pairwise([0, *cuts.tolist(), len(frequencies)]))
    with progress("counting", " tokens", int(offsets[-1])) as advance:
        for (first, last), block in zip(spans, in_threads(count_block, spans, settings.workers), strict=True):
            yield block
            advance(int(offsets[last] - offsets[first]))


@numba.njit(nogil=True, cache=True)
def _positions(ids: NDArray[np.int32], offsets: NDArray[np.int64]) -> NDArray[np.uint32]:
    """Word k occurs at `positions[offsets[k] : offsets[k + 1]]`."""
    positions, cursor = np.zeros(offsets[-1] + LOOKAHEAD, np.uint32), offsets.copy()
    for position, word in enumerate(ids):
        if word != END:
            positions[cursor[word]] = position
            cursor[word] += 1
    return positions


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
