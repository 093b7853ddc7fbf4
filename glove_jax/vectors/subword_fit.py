"""Fitting character n-grams to trained vectors.

Each word's unit vector t_i is modelled as the scaled sum of its n-grams' vectors z_g, plus a part of its own,
plus noise that falls with its count. With r_i = count / (count + NOISY_COUNT) and v_g an n-gram's prior
variance, ridge regression minimises

    sum_i r_i |t_i - s_i|^2 + RIDGE sum_g |z_g|^2 / v_g,    s_i = sum of its z_g / sqrt(sum of its v_g)

The word's vector is then s_i + OWN_SHARE r_i (t_i - s_i) at length 1, with its log count along one more axis.
"""

from collections import Counter
from itertools import chain

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.progress import progress
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model import constants
from glove_jax.model.params import Params
from glove_jax.vectors.geometry import Floats, unit
from glove_jax.vectors.subwords import Subwords, ngrams

BYTES_PER_WORD = 1000  # of the n-grams' text and the lists of them, beside their vectors


def fit_subwords(vocabulary: Vocabulary, params: Params) -> tuple[Floats, Subwords]:
    """The words' new vectors, and their n-grams'."""
    counts = vocabulary.frequencies
    is_trained = params.word.any(1) | params.context.any(1)
    reliability = is_trained * np.where(counts > 0, counts / (counts + constants.NOISY_COUNT), 1)
    log_counts = _centred_logs(counts)
    targets, spare_axis = _targets(params, log_counts, is_trained)

    found = shared_ngrams(vocabulary.words)
    unseen = log_counts.min() + np.log(constants.UNSEEN_COUNT) if counts.any() else 0
    rarity = constants.FREQUENCY_SCALE * unseen * spare_axis
    subwords = Subwords(found, np.zeros((len(found), targets.shape[1]), np.float32), rarity)
    vectors = ridge(vocabulary.words, subwords, targets, reliability)
    for rows in _blocks(len(vectors)):
        own = (constants.OWN_SHARE * reliability[rows, None]) * (targets[rows] - vectors[rows])
        vectors[rows] = unit(vectors[rows] + own)
        vectors[rows] += np.outer(constants.FREQUENCY_SCALE * log_counts[rows], spare_axis)
    # From here on the n-grams serve only unseen words, of whose meaning the longer ones say more.
    lengths = np.fromiter(map(len, found), np.float32)
    subwords.matrix *= np.minimum(lengths, constants.LONGEST_NGRAM + 1)[:, None]
    return vectors, subwords


def _blocks(words: int) -> list[slice]:
    """So that temporary arrays stay small."""
    return [slice(first, first + 4096) for first in range(0, words, 4096)]


def _centred_logs(counts: NDArray[np.int64]) -> Floats:
    """ln count, less its mean with the weights sqrt(count); and 0 where the count is not known."""
    logs, weights = np.log(np.maximum(counts, 1)), np.sqrt(counts)
    return np.float32(counts > 0) * (logs - logs @ weights / max(1, weights.sum())).astype(np.float32)


def _targets(params: Params, log_counts: Floats, is_trained: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Unit vectors that say nothing of frequency, and an axis that they leave free for it.

    Along some axes W~ is near -W. Those hold syntax, and cancel in W + W~, so W~ is first turned onto W by
    orthogonal Procrustes. The few strongest axes of the sum would rule every cosine, so they are shortened.
    """
    word, context = unit(params.word), unit(params.context)
    trend = np.column_stack([np.ones_like(log_counts), log_counts]) * is_trained[:, None]
    blocks, least_squares = _blocks(len(word)), np.linalg.pinv(trend)
    for side in word, context:
        slopes = least_squares @ side
        for rows in blocks:
            side[rows] -= trend[rows] @ slopes
    left, _, right = np.linalg.svd(context.T @ word)
    rotation = left @ right
    for rows in blocks:
        word[rows] += context[rows] @ rotation
    variances, axes = np.linalg.eigh(word.T @ word)
    most = constants.STRONGEST_AXIS * variances.mean()
    scales = np.sqrt(np.divide(most, variances, np.ones_like(variances), where=variances > most))
    weakest = axes[:, 0] * np.sign(axes[:, 0].sum()) * (len(axes) >= constants.FEWEST_DIMS_WITH_FREQUENCY)
    scales[0] = not weakest.any()
    rescaling = (axes * scales) @ axes.T
    for rows in blocks:
        word[rows] = unit(word[rows] @ rescaling)
    return word, weakest


def shared_ngrams(words: list[str]) -> list[str]:
    """The n-grams that two words have, the most widely shared first.

    >>> shared_ngrams(["frog", "frogs", "fry"])
    ['<fr', 'fro', 'rog', '<fro', 'frog', '<frog']
    """
    most = max(constants.MOST_NGRAMS, constants.MOST_NGRAMS_PER_WORD * len(words))
    shared: Counter[str] = Counter()
    for length in range(constants.SHORTEST_NGRAM, constants.LONGEST_PREFIX + 1):
        places = None if length <= constants.LONGEST_NGRAM else 1
        seen = Counter(chain.from_iterable(dict.fromkeys(ngrams(word, length)[:places]) for word in words))
        shared.update({ngram: owners for ngram, owners in seen.items() if owners > 1})
    return [ngram for ngram, _ in shared.most_common(most)]


def ridge(words: list[str], subwords: Subwords, targets: Floats, reliability: Floats) -> Floats:
    """Solve for `subwords.matrix`, which starts at zero, and return every s_i.

    This is dual coordinate ascent (Shalev-Shwartz and Zhang 2013). A pass visits each word once, and cuts
    the error by a factor that does not depend on the vocabulary.
    """
    rows = [np.array(subwords.ids(word), np.int32) for word in words]
    starts, columns = np.cumsum([0, *map(len, rows)]), np.concatenate(rows)
    del rows
    is_prefix = np.array([ngram.startswith("<") for ngram in subwords.ngrams], bool)
    variances = np.where(is_prefix, constants.PREFIX_VARIANCE, 1).astype(np.float32)
    problem = starts, columns, variances, subwords.matrix

    duals, rng, fitted = np.zeros_like(targets), np.random.default_rng(0), np.flatnonzero(reliability)
    with progress("fitting subwords", " passes", constants.RIDGE_PASSES) as advance:
        for _ in range(constants.RIDGE_PASSES):
            _ascend(*problem, targets, reliability / constants.RIDGE, duals, rng.permutation(fitted))
            advance(1)
    for word, row in enumerate(duals):  # their memory serves for the result
        _predict(*problem, word, row)
    return duals


@numba.njit(nogil=True, cache=True)
def _predict(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    variances: Floats,
    matrix: Floats,
    word: int,
    out: Floats,
) -> float:
    """Write s_i, and return the scale of its sum: 0 for a word with no n-gram."""
    out[:], total = 0, 0.0
    for ngram in columns[starts[word] : starts[word + 1]]:
        total += variances[ngram]
        for d in range(len(out)):
            out[d] += matrix[ngram, d]
    scale = total**-0.5 if total else 0.0
    out *= scale
    return scale


@numba.njit(nogil=True, cache=True)
def _ascend(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    variances: Floats,
    matrix: Floats,
    targets: Floats,
    precisions: Floats,
    duals: Floats,
    order: NDArray[np.int64],
) -> None:
    """For each word in turn, make its dual a_i equal to precision_i (t_i - s_i), as it is at the minimum.

    All along, z_g = v_g sum of scale_i a_i over the words that have g. So a step in a_i moves s_i by as much.
    """
    step = np.empty(targets.shape[1], np.float32)
    for word in order:
        scale, precision = _predict(starts, columns, variances, matrix, word, step), precisions[word]
        for d in range(len(step)):
            step[d] = (precision * (targets[word, d] - step[d]) - duals[word, d]) / (1 + precision)
            duals[word, d] += step[d]
        for ngram in columns[starts[word] : starts[word + 1]]:
            share = np.float32(scale * variances[ngram])
            for d in range(len(step)):
                matrix[ngram, d] += share * step[d]
