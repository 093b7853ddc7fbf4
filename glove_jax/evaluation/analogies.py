"""Accuracy on analogy questions, searching the whole vocabulary."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glove_jax.evaluation.benchmarks import AnalogySet
from glove_jax.evaluation.policy import Prepared
from glove_jax.vectors.geometry import Method, analogy_terms, unit

Z_95 = NormalDist().inv_cdf(0.975)
COSINES_IN_A_BLOCK = 1 << 21
SCORES_IN_A_BATCH = 1 << 16  # these stay in a core's cache
SCORES_ON_A_DEVICE = 1 << 23  # few launches, in little memory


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


def score_analogies(vectors: Prepared, benchmark: AnalogySet, with_jax: bool = False) -> AnalogyScore:
    names = list(benchmark.sections)
    section = np.repeat(np.arange(len(names)), [len(rows) for rows in benchmark.sections.values()])
    words = [word for rows in benchmark.sections.values() for row in rows for word in row]
    questions = np.fromiter(map(vectors.id, words), np.int64).reshape(-1, 4)
    covered = (questions >= 0).all(1)
    if not covered.any():
        vectors.warn_uncovered(benchmark.name, words)
    correct = np.zeros_like(covered)
    correct[covered] = _answered(vectors, questions[covered], _search(with_jax))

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


def _terms(given: Any, rows: Any, own: Any, method: Method) -> tuple[Any, Any]:
    """`analogy_terms` of unit vectors, which bar each of `rows` where its `own` word is in the question."""
    terms: Any = analogy_terms(given @ rows.T, method)
    (toward, away), barred = terms, (own, np.arange(len(rows)))
    if isinstance(toward, np.ndarray):
        toward[barred] = away[barred] = -np.inf
        return toward, away
    return toward.at[barred].set(-np.inf), away.at[barred].set(-np.inf)


def _winners(toward: Any, away: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """Each question's best column, and its score."""
    scores = away[a]
    scores += toward[b]
    scores += toward[c]
    return scores.argmax(1), scores.max(1)


class _Search(NamedTuple):
    """The two functions above, which take NumPy's arrays or JAX's."""

    terms: Callable[..., tuple[Any, Any]]
    winners: Callable[..., tuple[Any, Any]]
    scores_in_a_batch: int


def _search(with_jax: bool) -> _Search:
    return _compiled_search() if with_jax else _Search(_terms, _winners, SCORES_IN_A_BATCH)


@cache
def _compiled_search() -> _Search:
    import jax

    terms = jax.default_matmul_precision("highest")(jax.jit(_terms, static_argnums=3))
    return _Search(terms, jax.jit(_winners), SCORES_ON_A_DEVICE)


def _answered(vectors: Prepared, questions: NDArray[np.int64], search: _Search) -> NDArray[np.bool_]:
    """Whether each question's best word, other than a form of a, b or c, is a form of d.

    Two things make this quick. Questions share their words (Google's 19,544 have 905), so only those
    are multiplied with the vocabulary. And the vocabulary is searched from the top, where answers
    mostly are: a question that is wrong once its answer has gone by cannot recover, and drops out.
    """
    forms, answers = vectors.first_form, questions[:, 3]
    words, places = np.unique(questions[:, :3], return_inverse=True)
    a, b, c = places.reshape(-1, 3).T
    given = np.pad(unit(vectors.matrix[words]), [(0, 1), (0, 0)])  # the last is in no question
    own = np.where(np.isin(forms, words), np.searchsorted(words, forms), len(words))
    last_form = np.zeros_like(forms)
    np.maximum.at(last_form, forms, np.arange(len(forms)))

    best, right = np.full(len(questions), -np.inf, np.float32), np.zeros(len(questions), bool)
    width = min(max(64, COSINES_IN_A_BLOCK // max(1, len(words))), 4096)
    step = max(1, min(search.scores_in_a_batch // width, len(questions)))
    for start in range(0, len(forms), width):
        if not len(live := np.flatnonzero(right | (last_form[answers] >= start))):
            break
        block = slice(start, start + width)
        terms = search.terms(given, unit(vectors.matrix[block]), own[block], vectors.policy.method)
        batches = np.resize(live, (-(-len(live) // step), step))  # repeats keep one shape, to compile once
        for batch in batches:
            winners, highest = map(np.asarray, search.winners(*terms, a[batch], b[batch], c[batch]))
            if (better := highest > best[batch]).any():  # a tie stays with the more frequent word
                batch = batch[better]
                best[batch], right[batch] = highest[better], forms[block][winners[better]] == answers[batch]
    return right
