"""Where each word occurs: a counting sort of a corpus's positions, for a range of words at a time."""

from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.parallel import in_threads
from glove_jax._support.tape import spans
from glove_jax.corpus.tokens import END

LOOKAHEAD = 8  # positions that may be read past the last
TOKENS_PER_CURSOR = 32  # at least, so that the cursors are small beside the tokens
STRETCH = 4096  # tokens whose wanted positions are picked out together

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Positions = NDArray[np.uint32]


def indexes(ids: Ints, span: range, words: int, most: int, workers: int) -> Iterator[tuple[Longs, Positions]]:
    """For each range of words in turn: in `span`, its word k is at `positions[offsets[k] : offsets[k + 1]]`.

    A range has under `most` positions, apart from its first word's, and overwrites those of the last. Each
    thread takes a part of the span, and has a cursor for every word.

    >>> found = indexes(np.int32([1, 0, END, 1]), range(4), words=2, most=9, workers=1)
    >>> [(offsets.tolist(), positions[:3].tolist()) for offsets, positions in found]
    [([0, 1, 3], [1, 0, 3])]
    """
    workers = max(1, min(workers, len(span) // (TOKENS_PER_CURSOR * words)))
    cuts = np.linspace(span.start, span.stop, workers + 1).astype(np.int64)
    parts = np.split(ids, cuts)[1:-1]
    by_part = np.stack(list(in_threads(lambda part: _frequencies(part, words), parts, workers)))
    frequencies = by_part.sum(0)
    ranges = spans(frequencies, most)
    # NumPy asks for huge pages, and numba would not.
    positions = np.zeros(max(frequencies[own].sum() for own in ranges) + LOOKAHEAD, np.uint32)
    for own in ranges:
        offsets = np.append(0, frequencies[own].cumsum())
        cursors = offsets[:-1] + by_part[:, own].cumsum(0) - by_part[:, own]
        tasks = [(parts[k], cuts[k], own.start, cursors[k].copy(), positions) for k in range(workers)]
        list(in_threads(lambda task: _place(*task), tasks, workers))
        yield offsets, positions


@numba.njit(nogil=True, cache=True)
def _frequencies(ids: Ints, words: int) -> Longs:
    frequencies = np.zeros(words, np.int64)
    for word in ids:
        if word != END:
            frequencies[np.uint32(word)] += 1
    return frequencies


@numba.njit(nogil=True, cache=True)
def _place(ids: Ints, first_position: int, first_word: int, cursors: Longs, positions: Positions) -> None:
    wanted = np.empty(STRETCH, np.uint32)
    for start in range(0, len(ids), STRETCH):
        found = 0
        for at in range(start, min(start + STRETCH, len(ids))):  # no branch: it would often be mispredicted
            wanted[np.uint64(found)] = at
            found += np.uint32(ids[np.uint64(at)] - first_word) < len(cursors)
        for at in wanted[:found]:
            word = np.uint32(ids[at] - first_word)
            positions[np.uint64(cursors[word])] = first_position + at
            cursors[word] += 1
