"""Splitting bytes at whitespace and numbering the distinct pieces, without a Python object for each."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

SPACE, TAB, LF = b" \t\n"
BYTES_PER_DISTINCT_PIECE = 40  # in a large block of prose

u = np.uint64  # unsigned indices spare numba its test for negative ones
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]


class Pieces(NamedTuple):
    """A block of text as indices into its distinct pieces. A line end is a piece of its own."""

    sequence: Ints
    distinct: Bytes  # with a space after each
    frequencies: NDArray[np.int64]


class Numbering:
    """Gives each new piece the next number."""

    def __init__(self, expected: int = 0) -> None:
        self.size, slots = 0, 2 << max(11, expected.bit_length())
        self._table = np.zeros(slots, np.int32)  # open addressing; holds a piece's number + 1
        self._spellings, self._starts = np.empty(0, np.uint8), np.zeros(len(self._table), np.int64)

    @property
    def spellings(self) -> Bytes:
        """Of the pieces in order, with a space after each."""
        return self._spellings[: self._starts[self.size]]

    def add(self, text: Bytes) -> tuple[Ints, Bytes]:
        """The number of each piece of a text that ends in a space, and the new pieces."""
        known, found, at = self._starts[self.size], 0, 0
        if known + len(text) + 2 > len(self._spellings):
            self._spellings = _grown(self._spellings[:known], 2 * known + len(text) + 2)
        sequence = np.empty(len(text), np.int32)
        while True:
            self.size, found, at = _intern(text, at, sequence, found, *self._arrays(), self.size)
            if at == len(text):
                return sequence[:found].copy(), self.spellings[known:]
            self._table = np.zeros(4 * len(self._table), np.int32)
            self._starts = _grown(self._starts[: self.size + 1], len(self._table) // 2 + 1)
            _intern(self.spellings.copy(), 0, np.empty(self.size, np.int32), 0, *self._arrays(), 0)

    def _arrays(self) -> tuple[Ints, Bytes, NDArray[np.int64]]:
        return self._table, self._spellings, self._starts


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    grown = np.empty(size, array.dtype)
    grown[: len(array)] = array
    return grown


def spaced(text: bytes) -> Bytes:
    """As `Numbering.add` takes it."""
    return np.frombuffer(bytearray().join([text, b" "]), np.uint8)


def split(block: bytes) -> Pieces:
    sequence, distinct = Numbering(len(block) // BYTES_PER_DISTINCT_PIECE).add(spaced(block))
    return Pieces(sequence, distinct, np.bincount(sequence))


@numba.njit(nogil=True, cache=True)
def _intern(
    text: Bytes,
    at: int,
    sequence: Ints,
    found: int,
    table: Ints,
    spellings: Bytes,
    starts: NDArray[np.int64],
    distinct: int,
) -> tuple[int, int, int]:
    """Number pieces from `text[at]` into `sequence[found:]`, until they end or the table is half full."""
    mask = u(len(table) - 1)
    while at < len(text):
        first = at
        if text[u(at)] == SPACE or text[u(at)] == TAB:
            at += 1
            continue
        if 2 * distinct == len(table):
            break
        at, code = at + 1, u(text[u(first)])
        if text[u(first)] != LF:
            while text[u(at)] != SPACE and text[u(at)] != TAB and text[u(at)] != LF:
                at, code = at + 1, code * u(1_000_003) + u(text[u(at)])
        size, slot = at - first, (code * u(0x9E3779B97F4A7C15) >> u(32)) & mask
        while table[slot]:
            start, same = starts[u(table[slot] - 1)], 0
            if starts[u(table[slot])] - start == size + 1:
                while same < size and spellings[u(start + same)] == text[u(first + same)]:
                    same += 1
            if same == size:
                break
            slot = (slot + u(1)) & mask
        if not table[slot]:
            start = starts[u(distinct)]
            for k in range(size):
                spellings[u(start + k)] = text[u(first + k)]
            spellings[u(start + size)] = SPACE
            distinct += 1
            table[slot], starts[u(distinct)] = distinct, start + size + 1
        sequence[u(found)] = table[slot] - 1
        found += 1
    return distinct, found, at
