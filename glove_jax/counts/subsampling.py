"""word2vec's subsampling of frequent words, applied to counts that are already made."""

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax.counts.matrix import Counts
from glove_jax.counts.store import Rows


def subsample(counts: Counts, sample: float) -> Counts:
    """Scale X_ij by the chance that word2vec would keep both words. 0 keeps everything.

    With t = `sample` and f a word's share of X, that chance is min(1, sqrt(t / f) + t / f) for each.
    Unlike dropping tokens, this does not widen the window.
    """
    if not sample:
        return counts
    values = _scaled(counts.rows, counts.unit, sample)
    return Counts(counts.vocabulary, counts.rows._replace(values=values), counts.origin)


@numba.njit(nogil=True, cache=True)
def _scaled(rows: Rows, unit: float, sample: float) -> NDArray[np.float64]:
    values, totals = rows.values * unit, np.zeros(len(rows.starts) - 1)
    for i in range(len(totals)):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            totals[i] += values[k]
            totals[rows.columns[k]] += values[k]
    ratio = sample * totals.sum() / totals
    keep = np.minimum(1, np.sqrt(ratio) + ratio)
    for i in range(len(totals)):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            values[k] *= keep[i] * keep[rows.columns[k]]
    return values
