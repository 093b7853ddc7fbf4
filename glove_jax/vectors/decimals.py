"""Rows of numbers as text, byte for byte what "%.6g" gives and over ten times as fast."""

from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.parallel import in_threads
from glove_jax.vectors.geometry import Floats

NUMBERS_IN_A_BLOCK = 1 << 18
_WIDEST = len(" -0.000123456")
_ZERO, _POINT, _MINUS, _PLUS, _E, _NEWLINE = b"0.-+e\n"

# Tables by a float32's exponent field: its lowest decimal exponent, and the powers of ten around it.
_OFFSET = 64
_POWERS = np.array([float(f"1e{power}") for power in range(-_OFFSET, _OFFSET)])
_EXPONENTS = np.floor((np.arange(256) - 127) * np.log10(2)).astype(np.int64)
_TRIPLES = np.frombuffer("".join(f"{n:03}" for n in range(1000)).encode(), np.uint8)


def lines(matrix: Floats, delimiter: bytes = b" ") -> Iterator[bytes]:
    """Each row of a finite matrix to 6 significant digits, ended by a line feed."""
    step = max(1, NUMBERS_IN_A_BLOCK // matrix.shape[1])

    def block(start: int) -> bytes:
        rows = np.array(matrix[start : start + step], np.float32, order="C")
        out = np.empty(rows.size * _WIDEST + _WIDEST, np.uint8)
        return out[: _format(rows, rows.view(np.uint32), delimiter[0], out)].tobytes()

    for text in in_threads(block, range(0, len(matrix), step)):
        yield from text.splitlines(keepends=True)


@numba.njit(cache=True, nogil=True)
def _format(rows: Floats, bits: NDArray[np.uint32], delimiter: int, out: NDArray[np.uint8]) -> int:
    at = 0
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            out[at] = _MINUS
            at += np.int64(bits[i, j] >> 31)
            size = abs(np.float64(rows[i, j]))
            exponent = _EXPONENTS[(bits[i, j] >> 23) & 255] if size else 0
            while 0 < size < _POWERS[_OFFSET + exponent]:  # subnormal
                exponent -= 1
            exponent += size >= _POWERS[_OFFSET + exponent + 1]
            if exponent <= 5:  # powers of ten above 1 are exact, and so a tie rounds to even
                digits = int(np.rint(size * _POWERS[_OFFSET + 5 - exponent]))
            else:
                digits = int(np.rint(size / _POWERS[_OFFSET + exponent - 5]))
            if digits == 1_000_000:
                digits, exponent = 100_000, exponent + 1
            scientific = exponent < -4 or exponent > 5
            whole = 1 if scientific else exponent + 1  # digits before the point
            if whole <= 0:
                for k in range(5):
                    out[at + k] = _POINT if k == 1 else _ZERO
                at += 2 - whole
            high, low = 3 * (digits // 1000), 3 * (digits % 1000)
            for k in range(3):
                out[at + k], out[at + 3 + k] = _TRIPLES[high + k], _TRIPLES[low + k]
            if whole > 0:
                for k in range(6, whole, -1):
                    out[at + k] = out[at + k - 1]
                out[at + whole] = _POINT
                at += 1
            at += 6
            while out[at - 1] == _ZERO:
                at -= 1
            at -= out[at - 1] == _POINT
            if scientific:
                out[at], out[at + 1] = _E, _MINUS if exponent < 0 else _PLUS
                out[at + 2], out[at + 3] = _ZERO + abs(exponent) // 10, _ZERO + abs(exponent) % 10
                at += 4
            out[at] = delimiter
            at += 1
        out[at - 1] = _NEWLINE
    return at
