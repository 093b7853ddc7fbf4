"""Turning one set of vectors to face another, by orthogonal Procrustes."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from glove_jax._support.checks import check_positive
from glove_jax._support.errors import GloveError
from glove_jax._support.progress import log
from glove_jax.runs.loading import VectorsLike, load
from glove_jax.vectors.geometry import Floats, unit
from glove_jax.vectors.subwords import Subwords
from glove_jax.vectors.vectors import Vectors

FREQUENT = 10_000
LEAST_WORDS_PER_DIMENSION = 5  # there, unrelated vectors already align to a mean cosine near 0.4


class Shared(NamedTuple):
    """The words that two sets of vectors both have, and their rows in each."""

    words: list[str]
    rows: NDArray[np.int64]  # [2, words]


def shared_words(first: Vectors, second: Vectors) -> Shared:
    """Ordered by the lower of their two ranks, so that the first are frequent in both.

    A zero vector has no direction to compare, so its word is left out.
    """
    rows = np.array([np.arange(len(first)), second.ids(first.words, unknown="extra")], np.int64)
    rows = rows[:, rows[1] < len(second)]
    rows = rows[:, np.take(first.matrix.any(1), rows[0]) & np.take(second.matrix.any(1), rows[1])]
    if not rows.size:
        raise GloveError(
            f"the vectors share no word: one starts with {first.words[:3]}, and the other {second.words[:3]}"
        )
    rows = rows[:, np.lexsort((rows.min(0), rows.max(0)))]
    return Shared([first.words[row] for row in rows[0]], rows)


def rotation(source: Floats, target: Floats) -> NDArray[np.float32]:
    """The orthogonal R that minimises ||source R - target|| (Schönemann 1966). It changes no cosine."""
    words, dim = source.shape
    if words < LEAST_WORDS_PER_DIMENSION * dim:
        log.warning(
            f"warning: on only {words:,} words in {dim} dimensions, even unrelated vectors align well"
        )
    return orthogonal_procrustes(source, target)[0].astype(np.float32)


def align(vectors: VectorsLike, reference: VectorsLike, *, frequent: int = FREQUENT) -> Vectors:
    """All of `vectors`, rotated so that the words which `reference` shares lie nearest to their places there.

    The rotation is fitted to the unit vectors of the `frequent` words that are most frequent in both.

    >>> north_up = Vectors(["north", "east"], [[0, 1], [1, 0]])
    >>> east_up = Vectors(["north", "east", "west"], [[-1, 0], [0, 1], [0, -1]])
    >>> align(east_up, north_up)["west"].round().tolist() == [-1, 0]
    True
    """
    check_positive("frequent", frequent)
    vectors, reference = load(vectors), load(reference)
    if vectors.dim != reference.dim:
        raise GloveError(f"vectors in {vectors.dim} dimensions cannot be rotated onto {reference.dim}")
    own, theirs = shared_words(vectors, reference).rows[:, :frequent]
    turn = rotation(unit(vectors.matrix[own]), unit(reference.matrix[theirs]))
    subwords = partial(_turned_subwords, vectors, turn) if vectors.has_subwords else None
    return Vectors(vectors.words, vectors.matrix @ turn, provenance=vectors.provenance, subwords=subwords)


def _turned_subwords(vectors: Vectors, turn: NDArray[np.float32]) -> Subwords:
    own = vectors.subwords
    assert own is not None
    return Subwords(own.ngrams, own.matrix @ turn, np.broadcast_to(own.rarity, vectors.dim) @ turn)
