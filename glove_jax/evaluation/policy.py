"""The choices that change a score, and vectors prepared under them."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.checks import check_choice
from glove_jax._support.progress import log
from glove_jax.vectors.geometry import METHODS, Floats, Method, unit
from glove_jax.vectors.vectors import Vectors

Case = Literal["fold", "keep"]
Missing = Literal["skip", "fail"]


@dataclass(frozen=True)
class Policy:
    """See `evaluate` for the meanings."""

    case: Case = "fold"
    missing: Missing = "skip"
    normalize_columns: bool = False
    method: Method = "add"
    subwords: bool = True

    def __post_init__(self) -> None:
        check_choice("case", self.case, ("fold", "keep"))
        check_choice("missing", self.missing, ("skip", "fail"))
        check_choice("method", self.method, METHODS)

    def __str__(self) -> str:
        case = "folded" if self.case == "fold" else "kept"
        missing = "skipped" if self.missing == "skip" else "fail (wrong answer, cosine 0)"
        columns = "normalised" if self.normalize_columns else "not normalised"
        text = f"case {case}; missing words {missing}; columns {columns}; {METHODS[self.method]}"
        return text if self.subwords else f"{text}; subwords unused"


def fold_case(word: str) -> str:
    """Not `str.casefold`, which would make one word of the German "Maße" and "Masse".

    >>> fold_case("Maße"), fold_case("İstanbul")
    ('maße', 'istanbul')
    """
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.lower().replace("i\N{COMBINING DOT ABOVE}", "i"))


class Prepared:
    """Vectors as a policy sees them.

    Attributes:
        matrix: The vectors, with columns of length 1 if the policy says so.
        first_form: For each row, the first row that holds the same word once case is folded.
        composes: Whether subwords give a vector to the words that have no row.
    """

    def __init__(self, vectors: Vectors, policy: Policy) -> None:
        self.policy = policy
        self.matrix = unit(vectors.matrix.T).T if policy.normalize_columns else vectors.matrix
        self.composes = policy.subwords and vectors.has_subwords
        self._vectors = vectors
        self._key: Callable[[str], str] = fold_case if policy.case == "fold" else str
        self._ids: dict[str, int] = {}
        rows = map(self._ids.setdefault, map(self._key, vectors.words), range(len(vectors)))
        self.first_form = np.fromiter(rows, np.int64)

    def id(self, word: str) -> int:
        """The row of a word's most frequent form, or -1."""
        return self._ids.get(self._key(word), -1)

    def embed(self, words: Sequence[str]) -> tuple[Floats, NDArray[np.bool_]]:
        """A vector for each word, and whether it has one. If not, it gets zeros."""
        ids = np.fromiter(map(self.id, words), np.int64)
        rows = self.matrix[ids] * (ids >= 0)[:, None]
        if self.composes:
            composed = self._vectors.embed(map(self._best_form, compress(words, ids < 0)))
            if self.policy.normalize_columns:
                lengths = np.linalg.norm(self._vectors.matrix, axis=0)
                composed /= np.where(lengths > 0, lengths, 1)
            rows[ids < 0] = composed
        return rows, (ids >= 0) | rows.any(1)

    def _best_form(self, word: str) -> str:
        """As written or folded, whichever has more known n-grams: those of a cased run have capitals."""
        subwords = self._vectors.subwords
        assert subwords is not None
        return max(self._key(word), word, key=lambda form: len(subwords.ids(form)))

    def warn_uncovered(self, benchmark: str, words: Iterable[str], composed: bool = False) -> None:
        """Show some of the words that are missing: they may have a suffix, or be another column's."""
        if missing := list(dict.fromkeys(word for word in words if self.id(word) < 0)):
            shown = ", ".join(repr(word[:40]) for word in missing[:5])
            covered = "covered without subwords" if composed else "covered"
            log.warning(
                f"warning: nothing in {benchmark} is {covered}: the vectors lack words such as {shown}"
            )
