"""How two sets of vectors differ, with no benchmark: by each word's neighbours, and by its place."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.checks import check_positive
from glove_jax._support.errors import GloveError, UnknownWordError
from glove_jax._support.spelling import unknown_word
from glove_jax._support.tables import Table
from glove_jax.evaluation.alignment import FREQUENT, rotation, shared_words
from glove_jax.runs.loading import VectorsLike, load
from glove_jax.vectors.geometry import Floats, unit
from glove_jax.vectors.vectors import Vectors

BLOCK = 4_000_000  # numbers worked on at a time
SAMPLE = 2_000  # words of a band whose overlap is measured, besides the frequent ones
NEIGHBOURS_SHOWN = 3

Ids = NDArray[np.int64]


class Band(NamedTuple):
    """Means over the shared words of ranks `first` to `last`. The overlap is that of `measured` of them."""

    first: int
    last: int
    overlap: float
    cosine: float
    measured: int


class Change(NamedTuple):
    """A word, with the neighbours that it has in only one of the two sets, nearest first."""

    word: str
    overlap: float
    cosine: float
    only_first: list[str]
    only_second: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class Difference:
    """What `diff` finds.

    Attributes:
        overlap, cosine: Means over the frequent words.
        bands: The same by rank, for all the shared words.
        moved: The frequent words with the lowest cosines, or the words that were asked for.
        words: The shared words, those frequent in both sets first.
        overlaps: For each, the share of its neighbours that both sets agree on, or NaN if not measured.
        cosines: For each, the cosine between its two vectors once they are aligned.
    """

    frequent: int
    neighbours: int
    overlap: float
    cosine: float
    bands: list[Band]
    moved: list[Change]
    words: list[str]
    overlaps: Floats
    cosines: Floats

    def to_json(self) -> dict[str, Any]:
        return {
            "shared": len(self.words),
            **{name: getattr(self, name) for name in ("frequent", "neighbours", "overlap", "cosine")},
            "bands": [band._asdict() for band in self.bands],
            "moved": [change._asdict() for change in self.moved],
        }

    def tables(self) -> tuple[Table, Table]:
        caption = (
            f"Of {len(self.words):,} shared words, the {self.frequent:,} most frequent keep "
            f"{self.overlap:.1%} of their {self.neighbours} nearest neighbours,\n"
            f"and align to a mean cosine of {self.cosine:.3f}"
        )
        bands = [(f"{b.first:,} to {b.last:,}", f"{b.overlap:.1%}", f"{b.cosine:.3f}") for b in self.bands]
        moved = [
            (word, f"{overlap:.0%}", f"{cosine:.3f}", *(" ".join(own[:NEIGHBOURS_SHOWN]) for own in apart))
            for word, overlap, cosine, *apart in self.moved
        ]
        return (
            Table(("ranks", "overlap", "cosine"), bands, caption),
            Table(("word", "overlap", "cosine", "near it only in the first", "only in the second"), moved),
        )

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables()))

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())


def diff(
    first: VectorsLike,
    second: VectorsLike,
    *,
    neighbours: int = 10,
    frequent: int = FREQUENT,
    top: int = 20,
    words: Iterable[str] | None = None,
) -> Difference:
    """Compare two sets of vectors on the words that they share. Their dimensions may differ.

        overlap(w) = |N1(w) & N2(w)| / k,    N(w): the k frequent words nearest to w
        cosine(w) = cos(v1(w), v2(w) R),     R: the rotation that best aligns the frequent words

    Args:
        first, second: Vectors, or anything that `load` reads.
        neighbours: k.
        frequent: How many of the shared words count as frequent. The time grows with its square.
        top: How many of those to list: the ones that moved most.
        words: Shared words to list in their place.
    """
    for name, value in ("neighbours", neighbours), ("frequent", frequent), ("top", top):
        check_positive(name, value)
    sets = load(first), load(second)
    shared = shared_words(*sets)
    frequent, dim = min(frequent, len(shared.words)), max(vectors.dim for vectors in sets)
    if frequent <= neighbours + 1:
        raise GloveError(
            f"among {frequent} shared words, the {neighbours} nearest cannot differ: ask for fewer"
        )
    asked = None if words is None else _places(words, shared.words, *sets)
    one, other = (_Space(v.matrix, rows, frequent, dim) for v, rows in zip(sets, shared.rows, strict=True))

    turn, everyone = rotation(other.frequent, one.frequent), np.arange(len(shared.words))
    cosines = np.concatenate([(one[ids] * (other[ids] @ turn)).sum(1) for ids in _blocks(everyone, dim)])
    cosines = np.clip(cosines, -1, 1)
    listed = np.argsort(cosines[:frequent], kind="stable")[:top] if asked is None else asked

    bands = np.split(everyone, [10**k for k in range(3, 10) if 10**k < len(everyone)])
    measured = np.unique(np.concatenate([everyone[:frequent], *map(_sample, bands)]))
    overlaps = np.full(len(everyone), np.nan)
    for ids in _blocks(measured, frequent):
        overlaps[ids] = _overlap(one.nearest(ids, neighbours), other.nearest(ids, neighbours))

    def band(ids: Ids) -> Band:
        fair = ids if ids[-1] < frequent else _sample(ids)
        means = float(overlaps[fair].mean()), float(cosines[ids].mean())
        return Band(int(ids[0]) + 1, int(ids[-1]) + 1, *means, len(fair))

    def change(word: int) -> Change:
        a, b = (space.nearest(np.array([word]), neighbours) for space in (one, other))
        apart = ([shared.words[k] for k in own[~np.isin(own, rest)]] for own, rest in ((a, b), (b, a)))
        return Change(shared.words[word], float(_overlap(a, b)[0]), float(cosines[word]), *apart)

    return Difference(
        frequent=frequent,
        neighbours=neighbours,
        overlap=float(overlaps[:frequent].mean()),
        cosine=float(cosines[:frequent].mean()),
        bands=list(map(band, bands)),
        moved=list(map(change, listed)),
        words=shared.words,
        overlaps=overlaps,
        cosines=cosines,
    )


class _Space:
    """One set's unit vectors, by rank among the shared words. Only the frequent ones are kept as a copy."""

    def __init__(self, matrix: Floats, rows: Ids, frequent: int, dim: int) -> None:
        self._matrix, self._rows, self._padding = matrix, rows, dim - matrix.shape[1]
        self.frequent = self[np.arange(frequent)]

    def __getitem__(self, ids: Ids) -> Floats:
        return np.pad(unit(self._matrix[self._rows[ids]]), ((0, 0), (0, self._padding)))

    def nearest(self, ids: Ids, k: int) -> Ids:
        """For each word, the k nearest frequent words other than itself, nearest first."""
        cosines = self[ids] @ self.frequent.T
        among = np.flatnonzero(ids < len(self.frequent))
        cosines[among, ids[among]] = -np.inf
        best = np.argpartition(cosines, -k)[:, -k:]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(cosines, best, 1)), 1)


def _overlap(a: Ids, b: Ids) -> Floats:
    both = np.sort(np.hstack([a, b]))
    return (both[:, 1:] == both[:, :-1]).sum(1) / a.shape[1]


def _blocks(ids: Ids, width: int) -> Iterator[Ids]:
    size = max(64, BLOCK // width)  # fewer rows would make the matrix products slow
    return (ids[at : at + size] for at in range(0, len(ids), size))


def _sample(ids: Ids) -> Ids:
    """At most SAMPLE, evenly spaced."""
    return ids[:: -(-len(ids) // SAMPLE)]


def _places(words: Iterable[str], shared: list[str], first: Vectors, second: Vectors) -> list[int]:
    index = dict(zip(shared, itertools.count()))
    words = [words] if isinstance(words, str) else list(words)
    for word in words:
        if (word in first) != (word in second):
            raise UnknownWordError(f"{word!r} is not in the {'second' if word in first else 'first'} vectors")
        if word not in index:
            raise unknown_word(word, index)
    return [index[word] for word in words]
