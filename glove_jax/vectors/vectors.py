"""Words with their vectors, and the questions that can be put to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glove_jax._support.checks import check_choice, check_positive
from glove_jax._support.errors import GloveError
from glove_jax._support.progress import log
from glove_jax._support.spelling import unknown_word
from glove_jax._support.tables import Table, Tabular
from glove_jax.vectors.geometry import METHODS, Floats, Method, analogy_terms, unit
from glove_jax.vectors.subwords import Subwords

if TYPE_CHECKING:
    from flax.linen import Embed
    from gensim.models import KeyedVectors


class Neighbour(NamedTuple):
    word: str
    cosine: float


class Neighbours(Tabular, list[Neighbour]):
    """A list of (word, cosine), best first."""

    def table(self) -> Table:
        return Table(("word", "cosine"), [(word, f"{cosine:.4f}") for word, cosine in self])


@dataclass(frozen=True, repr=False)
class Coverage(Tabular):
    """How many of a text's tokens have a vector, and how often each of the others occurs."""

    covered: int
    total: int
    missing: Counter[str]

    def table(self) -> Table:
        rows = [(word, f"{n:,}") for word, n in self.missing.most_common(10)]
        return Table(("missing", "count"), rows, f"{self.covered:,} of {self.total:,} tokens have a vector")


class Provenance(NamedTuple):
    """What vectors know of the run that made them."""

    counting: Mapping[str, Any]  # "counts" in its config.json: `tokenize`, `window` and so on, where known
    frequencies: NDArray[np.int64]  # of each word in the corpus; 0 if not known


class Vectors(Tabular):
    """Distinct words, the most frequent first, and a read-only float32 matrix with a row for each.

    A run's vectors also have a `provenance`. For those of a file it is None. A run that was trained with
    `subwords=True` also gives them `subwords`, or a function that reads those when they are first needed.

    >>> vectors = Vectors(["frog", "toad", "iron"], [[1, 0], [4, 3], [0, 1]])
    >>> vectors.nearest("frog", top=1)
    word  cosine
    toad  0.8000
    """

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        *,
        provenance: Provenance | None = None,
        subwords: Subwords | Callable[[], Subwords] | None = None,
    ) -> None:
        self.words: list[str] = list(map(str, words))
        self.provenance, self._subwords = provenance, subwords
        with np.errstate(over="ignore"):
            self.matrix: NDArray[np.float32] = np.asarray(matrix, np.float32).view()
        self.matrix.flags.writeable = False  # queries keep a normalised copy
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.words) or not self.matrix.size:
            raise GloveError(f"{len(self):,} words do not fit a matrix of shape {self.matrix.shape}")
        if has_repeats(self.words):
            raise GloveError(f"{Counter(self.words).most_common(1)[0][0]!r} has more than one vector")
        if (row := first_not_finite(self.matrix)) is not None:
            raise GloveError(f"record {row + 1}, the vector of {self.words[row]!r}, is not finite")

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def index(self) -> dict[str, int]:
        """Each word's row."""
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def unit(self) -> Floats:
        """The matrix with rows of length 1."""
        return unit(self.matrix)

    @property
    def has_subwords(self) -> bool:
        """Without reading them: they may be several times the size of the matrix."""
        return self._subwords is not None

    @cached_property
    def subwords(self) -> Subwords | None:
        """The character n-grams' vectors, if there are any."""
        return self._subwords() if callable(self._subwords) else self._subwords

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def __getitem__(self, words: str | Iterable[str]) -> NDArray[np.float32]:
        """The vector of a word, or a matrix for several."""
        return self.matrix[self.ids([words])[0] if isinstance(words, str) else self.ids(words)]

    def embed(self, words: str | Iterable[str]) -> NDArray[np.float32]:
        """The vector of any word, or a matrix for several.

        A word outside the vocabulary is spelt as the run's tokeniser would spell it, and if it is still
        unknown, composed of its n-grams; with none that is known, it gets zeros. Without `subwords` it is
        an error.
        """
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.embed([words])[0]
        if not self.has_subwords:
            return self[words]
        rows = [self._embedded(self._spelt(word)) for word in words]
        return np.array(rows, np.float32).reshape(-1, self.dim)

    def _spelt(self, word: str) -> str:
        if not isinstance(word, str):
            raise unknown_word(word, self.index)
        if word in self:
            return word
        counting = self.provenance.counting if self.provenance else {}
        if counting.get("tokenize") != "words":
            return word.strip(" \t\r\n")
        from glove_jax.corpus.words import normalize

        return normalize(word, counting.get("keep_case", False)).strip()

    def _embedded(self, word: str) -> NDArray[np.float32]:
        return self[word] if word in self or self.subwords is None else self.subwords.compose(word)

    def _asked(self, *words: str) -> tuple[NDArray[np.float32], list[int]]:
        """The vectors of a query's words, and the rows of those that are in the vocabulary."""
        vectors = self.embed(words)
        spelt = dict(zip(map(self._spelt, words), vectors, strict=True))
        for word, vector in spelt.items():
            if word not in self:
                if not vector.any():
                    raise unknown_word(word, self.index)
                log.info(f"{word!r} is not in the vocabulary, so its vector is composed of its subwords")
        return vectors, [self.index[word] for word in spelt if word in self]

    def embed_text(
        self, texts: str | Iterable[str], *, tokenize: str | None = None, keep_case: bool | None = None
    ) -> NDArray[np.float32]:
        """The mean of a text's word vectors, or a matrix for several texts.

        Tokens are those of the run's own tokeniser, unless the options name another. Words with no vector,
        even from subwords, are left out, and a text with none gets zeros.

        >>> Vectors(["frog", "toad"], [[1, 0], [0, 1]]).embed_text(["Frog and toad.", ""]).tolist()
        [[0.5, 0.5], [0.0, 0.0]]
        """
        from glove_jax.vectors.documents import embed_text

        return embed_text(self, texts, tokenize, keep_case)

    def head(self, limit: int | None) -> Self:
        """The first words, with all that these vectors carry from their run."""
        if limit is None:
            return self
        check_positive("limit", limit)
        known = self.provenance
        known = known and known._replace(frequencies=known.frequencies[:limit])
        return type(self)(self.words[:limit], self.matrix[:limit], provenance=known, subwords=self._subwords)

    def ids(self, words: Iterable[str], unknown: Literal["error", "extra"] = "error") -> NDArray[np.int32]:
        """Row numbers. With `unknown="extra"`, a word with no vector gets len(self): see `to_flax`."""
        check_choice("unknown", unknown, ("error", "extra"))
        words = _tokens(words)
        if unknown == "error":
            for word in words:
                if word not in self.index:
                    raise unknown_word(word, self.index)
        return np.array([self.index.get(word, len(self)) for word in words], np.int32)

    def similarity(self, first: str, second: str) -> float:
        """The cosine between two words."""
        a, b = unit(self._asked(first, second)[0].astype(np.float64))
        return float(np.clip(a @ b, -1, 1))

    def nearest(self, query: str | ArrayLike, top: int = 10) -> Neighbours:
        """The words with the highest cosine to a vector, or to a word other than itself."""
        (target,), asked = self._asked(query) if isinstance(query, str) else ([query], [])
        problem = f"a query is a word or {self.dim} finite numbers"
        try:
            target = np.asarray(target, np.float32)
        except (TypeError, ValueError):
            raise GloveError(f"{problem}, such as the mean of several words' vectors") from None
        if target.shape != (self.dim,) or not np.isfinite(target).all():
            raise GloveError(problem)
        return self._best(self.unit @ unit(target), target, asked, top)

    def analogy(self, a: str, b: str, c: str, top: int = 10, method: Method = "add") -> Neighbours:
        """Complete "a is to b as c is to ?" with any other word, by 3CosAdd or 3CosMul.

        Whichever rule ranks the answers, each comes with its cosine to b - a + c.
        """
        check_choice("method", method, METHODS)
        vectors, asked = self._asked(a, b, c)
        given = unit(vectors)
        toward, away = analogy_terms(given @ self.unit.T, method)
        return self._best(away[0] + toward[1] + toward[2], given[1] - given[0] + given[2], asked, top)

    def _best(self, scores: Floats, target: Floats, excluded: list[int], top: int) -> Neighbours:
        check_positive("top", top)
        scores[excluded] = -np.inf
        place = min(top, len(self))
        leaders = np.flatnonzero((scores >= np.partition(scores, -place)[-place]) & (scores > -np.inf))
        best = leaders[np.argsort(-scores[leaders], kind="stable")][:top]  # ties go to the more frequent
        cosines = np.clip(self.unit[best] @ unit(target), -1, 1)
        return Neighbours(map(Neighbour, [self.words[i] for i in best], cosines.tolist()))

    def coverage(self, tokens: Iterable[str]) -> Coverage:
        """Count the tokens that have a vector: low coverage often means another tokenisation."""
        seen = Counter(_tokens(tokens))
        missing = Counter({word: n for word, n in seen.items() if word not in self})
        return Coverage(seen.total() - missing.total(), seen.total(), missing)

    def to_flax(self, unknown: Literal["zero", "mean"] = "zero") -> tuple["Embed", dict[str, Any]]:
        """A `flax.linen.Embed` and its variables, with one extra last row for every unknown word.

        That row is zero or the mean vector. Look up `vectors.ids(tokens, unknown="extra")`.
        """
        import jax.numpy as jnp
        from flax.linen import Embed

        check_choice("unknown", unknown, ("zero", "mean"))
        extra = self.matrix.mean(0, np.float64) if unknown == "mean" else np.zeros(self.dim)
        table = jnp.asarray(np.vstack([self.matrix, extra], dtype=np.float32))
        return Embed(len(table), self.dim), {"params": {"embedding": table}}

    def to_gensim(self) -> "KeyedVectors":
        """A copy, as gensim's KeyedVectors."""
        try:
            from gensim.models import KeyedVectors
        except ImportError as error:
            raise GloveError("this needs gensim: install glove-jax with its [gensim] extra") from error
        keyed = KeyedVectors(self.dim)
        keyed.add_vectors(self.words, self.matrix)
        return keyed

    @classmethod
    def from_gensim(cls, model: Any) -> Self:
        """Copy gensim's KeyedVectors, or those of a model such as Word2Vec."""
        keyed = getattr(model, "wv", model)
        return cls(keyed.index_to_key, np.array(keyed.vectors))

    def table(self) -> Table:
        shown, more = min(self.dim, 5), ["..."] * (self.dim > 5)
        rows = [(w, *(f"{x:.4f}" for x in self[w][:shown]), *more) for w in self.words[:5]]
        caption = f"{len(self):,} words in {self.dim} dimensions"
        return Table(("word", *map(str, range(shown)), *more), rows, caption)


def has_repeats(words: list[str]) -> bool:
    """Compares hashes first: a set of all the words would add much to the peak memory of a load."""
    hashes = np.sort(np.fromiter(map(hash, words), np.int64, len(words)))
    return bool((hashes[1:] == hashes[:-1]).any()) and len(set(words)) < len(words)


def first_not_finite(matrix: Floats) -> int | None:
    """The first row that holds a NaN or an infinity. A mask of the whole matrix would be large."""
    with np.errstate(invalid="ignore"):
        rows = np.flatnonzero(~np.isfinite(matrix.sum(1, np.float64)))
    return int(rows[0]) if len(rows) else None


def _tokens(tokens: Iterable[str]) -> list[str]:
    if isinstance(tokens, str):
        raise GloveError("expected a list of words, not one string: split the text first")
    return list(tokens)
