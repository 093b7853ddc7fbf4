"""word2vec's subsampling of frequent words, applied to counts that are already made."""

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.budget import Budget
from glove_jax._support.tape import Tape
from glove_jax.counts.blocks import Rows
from glove_jax.counts.matrix import Counts

Floats = NDArray[np.float64]


def subsample(counts: Counts, sample: float, budget: Budget) -> Counts:
    """Scale X_ij by the chance that word2vec would keep both words. 0 keeps everything.

    With t = `sample` and f a word's share of X, that chance is min(1, sqrt(t / f) + t / f) for each.
    Unlike dropping tokens, this does not widen the window.
    """
    if not sample:
        return counts
    totals, cells = np.zeros(len(counts.words)), budget.sharing(len(counts.words)).cells
    for first, block in counts.rows.blocks(cells):
        _add_totals(block, first, counts.unit, totals)
    ratio = sample * totals.sum() / np.where(totals > 0, totals, 1)
    keep, values = np.minimum(1, np.sqrt(ratio) + ratio), Tape(budget.spare() // 4, budget.folder)
    for first, block in counts.rows.blocks(cells):
        values.append(_scaled(block, first, counts.unit, keep))
    return Counts(counts.vocabulary, counts.rows._replace(values=values.array()), counts.origin)


@numba.njit(nogil=True, cache=True)
def _add_totals(rows: Rows, first: int, unit: float, totals: Floats) -> None:
    for i in range(len(rows.starts) - 1):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            totals[first + i] += rows.values[k] * unit
            totals[rows.columns[k]] += rows.values[k] * unit


@numba.njit(nogil=True, cache=True)
def _scaled(rows: Rows, first: int, unit: float, keep: Floats) -> Floats:
    values = rows.values * unit
    for i in range(len(rows.starts) - 1):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            values[k] *= keep[first + i] * keep[rows.columns[k]]
    return values
