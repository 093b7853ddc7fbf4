"""Splitting bytes at whitespace and numbering the distinct pieces, without a Python object for each."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

SPACE, TAB, LF = b" \t\n"


class Pieces(NamedTuple):
    """A block of text as indices into its distinct pieces. A line end is a piece of its own."""

    sequence: NDArray[np.int32]
    distinct: list[bytes]
    frequencies: NDArray[np.int64]


def split(block: bytes) -> Pieces:
    sequence, spellings = _intern(np.frombuffer(block + b" ", np.uint8))
    return Pieces(sequence, spellings.tobytes().split(b" ")[:-1], np.bincount(sequence))


@numba.njit(nogil=True, cache=True)
def _intern(text: NDArray[np.uint8]) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return each piece's number, and the distinct pieces with a space after each. `text` ends in one."""
    slots = 8
    while slots < len(text) // 2 + 4:  # more than the text can have distinct pieces
        slots *= 2
    table = np.zeros(slots, np.int32)  # open addressing; holds a piece's number + 1
    sequence = np.empty(len(text), np.int32)
    spellings = np.empty(len(text) + 2, np.uint8)
    starts = np.empty(slots, np.int32)
    starts[0] = found = distinct = at = 0
    while at < len(text):
        if text[at] == SPACE or text[at] == TAB:
            at += 1
            continue
        first, code = at, np.uint64(text[at])
        at += 1
        if text[first] != LF:
            while text[at] != SPACE and text[at] != TAB and text[at] != LF:
                code = code * np.uint64(1_000_003) + np.uint64(text[at])
                at += 1
        size = at - first
        slot = np.int64((code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & (slots - 1)
        while table[slot]:
            start, same = starts[table[slot] - 1], 0
            if starts[table[slot]] - start == size + 1:
                while same < size and spellings[start + same] == text[first + same]:
                    same += 1
            if same == size:
                break
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            start = starts[distinct]
            for k in range(size):
                spellings[start + k] = text[first + k]
            spellings[start + size] = SPACE
            distinct += 1
            table[slot], starts[distinct] = distinct, start + size + 1
        sequence[found] = table[slot] - 1
        found += 1
    return sequence[:found].copy(), spellings[: starts[distinct]]
