"""Accuracy on analogy questions, searching the whole vocabulary."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from glove_jax.evaluation.benchmarks import AnalogySet
from glove_jax.evaluation.policy import Prepared
from glove_jax.vectors.geometry import analogy_terms, unit

Z_95 = NormalDist().inv_cdf(0.975)
COSINES_IN_A_BLOCK = 1 << 21
SCORES_IN_A_BATCH = 1 << 16  # these stay in a core's cache


@dataclass(frozen=True)
class AnalogyScore:
    """`covered` of the `total` questions have all four words. `interval` is Wilson's, at 95%.

    `groups` sums Google's sections into semantic and syntactic ones.
    """

    name: str
    accuracy: float | None
    interval: tuple[float, float] | None
    correct: int
    covered: int
    total: int
    sections: tuple["AnalogyScore", ...] = ()
    groups: tuple["AnalogyScore", ...] = ()


def score_analogies(vectors: Prepared, benchmark: AnalogySet) -> AnalogyScore:
    names = list(benchmark.sections)
    section = np.repeat(np.arange(len(names)), [len(rows) for rows in benchmark.sections.values()])
    words = [word for rows in benchmark.sections.values() for row in rows for word in row]
    questions = np.fromiter(map(vectors.id, words), np.int64).reshape(-1, 4)
    covered = (questions >= 0).all(1)
    if not covered.any():
        vectors.warn_uncovered(benchmark.name, words)
    correct = np.zeros_like(covered)
    correct[covered] = _answered(vectors, questions[covered])

    def score(name: str, chosen: NDArray[np.bool_], **parts: tuple[AnalogyScore, ...]) -> AnalogyScore:
        right, seen, total = (int(mask.sum()) for mask in (correct & chosen, covered & chosen, chosen))
        asked = seen if vectors.policy.missing == "skip" else total
        accuracy, interval = (right / asked, wilson(right, asked)) if seen else (None, None)
        return AnalogyScore(name, accuracy, interval, right, seen, total, **parts)

    sections = tuple(score(name, section == i) for i, name in enumerate(names))
    syntactic = np.array([name.lower().startswith("gram") for name in names], bool)[section]
    mixed = syntactic.any() and not syntactic.all()
    groups = (score("semantic", ~syntactic), score("syntactic", syntactic)) if mixed else ()
    return score(benchmark.name, np.ones_like(covered), sections=sections, groups=groups)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    return max(0, (centre - spread) / (trials + Z_95**2)), min(1, (centre + spread) / (trials + Z_95**2))


def _answered(vectors: Prepared, questions: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each question's best word, other than a form of a, b or c, is a form of d.

    Two things make this quick. Questions share their words (Google's 19,544 have 905), so only those
    are multiplied with the vocabulary. And the vocabulary is searched from the top, where answers
    mostly are: a question that is wrong once its answer has gone by cannot recover, and drops out.
    """
    forms, answers = vectors.first_form, questions[:, 3]
    words, places = np.unique(questions[:, :3], return_inverse=True)
    a, b, c = places.reshape(-1, 3).T
    given = unit(vectors.matrix[words])
    last_form = np.zeros_like(forms)
    np.maximum.at(last_form, forms, np.arange(len(forms)))

    best, right = np.full(len(questions), -np.inf, np.float32), np.zeros(len(questions), bool)
    width = min(max(64, COSINES_IN_A_BLOCK // max(1, len(words))), 4096)
    step = SCORES_IN_A_BATCH // width
    for start in range(0, len(forms), width):
        if not len(live := np.flatnonzero(right | (last_form[answers] >= start))):
            break
        block = slice(start, start + width)
        toward, away = analogy_terms(given @ unit(vectors.matrix[block]).T, vectors.policy.method)
        columns = np.flatnonzero(np.isin(forms[block], words))
        own = np.searchsorted(words, forms[block][columns]), columns
        toward[own] = away[own] = -np.inf
        for first in range(0, len(live), step):
            batch = live[first : first + step]
            scores = away[a[batch]]
            scores += toward[b[batch]]
            scores += toward[c[batch]]
            winners = scores.argmax(1)
            highest = scores[np.arange(len(batch)), winners]
            if (better := highest > best[batch]).any():  # a tie stays with the more frequent word
                batch = batch[better]
                best[batch], right[batch] = highest[better], forms[block][winners[better]] == answers[batch]
    return right
