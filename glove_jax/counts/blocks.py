"""X as blocks of consecutive rows, which is how it moves through a bounded memory."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.parallel import in_threads
from glove_jax._support.progress import progress
from glove_jax._support.tape import Tape, release, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BYTES_PER_CELL = 12
UNIT = 2.0**-28  # of integer values


class Rows(NamedTuple):
    """Consecutive rows of X. Row k holds `values[starts[k] : starts[k + 1]]`, by ascending column."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[Any]  # int64 in units of 2^-28 if we counted them, float64 if imported

    @classmethod
    def of(cls, matrix: Any) -> Self:
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)

    def matrix(self, words: int) -> "csr_array":
        """A view of the stored values."""
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32 if len(self.values) < 2**31 else np.int64)  # SciPy widens both
        return csr_array((self.values, self.columns, starts), shape=(len(starts) - 1, words))

    def part(self, span: slice) -> "Rows":
        """A copy of some rows, which leaves none of a mapped file resident."""
        starts = self.starts[span.start : span.stop + 1]
        cells = slice(starts[0], starts[-1])
        block = Rows(starts - starts[0], self.columns[cells].copy(), self.values[cells].copy())
        release(*self)
        return block

    def blocks(self, cells: int) -> Iterator[tuple[int, "Rows"]]:
        """Parts of about this many cells, each with the number of its first row."""
        return ((span.start, self.part(span)) for span in spans(np.diff(self.starts), cells))


def starts_of(sizes: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return np.cumsum(np.concatenate([[0], *sizes]))


def _tapes(budget: Budget) -> list[Tape]:
    """For columns and for values. Together they keep a quarter of the spare memory at most."""
    return [Tape(budget.spare() // 4 * size // BYTES_PER_CELL, budget.folder) for size in (4, 8)]


def join(blocks: Iterable[Rows], budget: Budget) -> Rows:
    """In memory if they fit, and otherwise mapped from a temporary file."""
    sizes, (columns, values) = [], _tapes(budget)
    for block in blocks:
        sizes.append(np.diff(block.starts))
        columns.append(block.columns)
        values.append(block.values)
    return Rows(starts_of(sizes), columns.array(), values.array())


def add_up(parts: Sequence[Callable[[], Rows]], budget: Budget) -> Iterator[Rows]:
    """The sum of whole matrices, in blocks. Each is opened when it is needed, so there may be thousands."""
    sizes: Any = sum(np.diff(part().starts) for part in parts)
    workers, cells = budget.sharing(len(sizes))

    def add(a: Any, b: Any) -> Any:
        total = a + b
        if total.nnz and total.data.min() < 0:
            raise GloveError(f"a cell's count passes the limit of {2**63 * UNIT:,.0f}")
        return total

    def block(span: slice) -> Rows:
        sums: list[Any] = []  # of 1, 2, 4, ... parts, so that a cell is copied only log(parts) times
        for number, part in enumerate(parts, 1):
            total = part().part(span).matrix(len(sizes))
            while number % 2 == 0:
                total, number = add(sums.pop(), total), number // 2
            sums.append(total)
        return Rows.of(functools.reduce(add, reversed(sums)))

    cuts = spans(sizes, cells)
    with progress("merging", " cells", int(sizes.sum())) as advance:
        for span, rows in zip(cuts, in_threads(block, cuts, workers), strict=True):
            yield rows
            advance(int(sizes[span].sum()))


def cells_in_a_part(budget: Budget) -> int:
    """How many cells SciPy may sort at a time, for `sum_of`."""
    return max(1, budget.spare() // (16 * BYTES_PER_CELL))


def sum_of(parts: Iterator[Rows], budget: Budget) -> Rows:
    """The sum of whole matrices that come one at a time, and need not fit in memory together."""
    head = list(itertools.islice(parts, 2))
    if len(head) == 1:
        return head[0]
    tapes = [Tape(0, budget.folder) for _ in Rows._fields]
    every = itertools.chain((head.pop(0) for _ in range(2)), parts)
    places = [[tape.append(array) for tape, array in zip(tapes, rows, strict=True)] for rows in every]
    arrays = [tape.array() for tape in tapes]

    def part(place: list[slice]) -> Rows:
        release(*arrays)
        return Rows(*(array[at] for array, at in zip(arrays, place, strict=True)))

    return join(add_up([functools.partial(part, place) for place in places], budget), budget)


def transposed(rows: Rows, budget: Budget) -> Rows:
    def flipped(first: int, block: Rows) -> Rows:
        columns = Rows.of(block.matrix(len(rows.starts) - 1).tocsc())
        columns.columns[:] += first
        return columns

    return sum_of(itertools.starmap(flipped, rows.blocks(cells_in_a_part(budget))), budget)
