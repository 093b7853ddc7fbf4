"""The co-occurrence matrix with its vocabulary."""

from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.buckets import as_path
from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, staged
from glove_jax._support.manifests import COUNTS_FOLDER, COUNTS_MANIFEST, RUN_MANIFEST
from glove_jax._support.spelling import unknown_word
from glove_jax._support.tables import Table, Tabular
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.counts import store
from glove_jax.counts.blocks import UNIT, Rows, join
from glove_jax.counts.ratios import Ratios, most_telling

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SMALLEST, LARGEST = 1e-30, 1e30  # imported values, which training holds as float32
IMPORTED: dict[str, Any] = {"imported": True}


class Counts(Tabular):
    """X, where X[i, j] is the weighted number of times that word j is in the context of word i.

    `origin` says how the counts were made: the counting settings, or that they were imported.
    """

    def __init__(self, vocabulary: Vocabulary, rows: Rows, origin: dict[str, Any]) -> None:
        self.vocabulary, self.rows, self.origin = vocabulary, rows, origin

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @property
    def cells(self) -> int:
        """The number of non-zero cells."""
        return len(self.rows.values)

    @property
    def unit(self) -> float:
        """What a stored value of 1 is worth."""
        return UNIT if self.rows.values.dtype == np.int64 else 1.0

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the words and the cells."""
        return store.Digest(self.rows).fingerprint(self.words)

    @staticmethod
    def folder_of(path: PathLike) -> Path:
        kept = as_path(path) / COUNTS_FOLDER
        if RUN_MANIFEST.marks(path) and not COUNTS_MANIFEST.marks(kept):
            raise GloveError(f"{path} is a run that keeps no counts: give the counts folder it came from")
        return kept if COUNTS_MANIFEST.marks(kept) else as_path(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a counts folder, or the counts kept in a run folder. The cells are mapped, not copied."""
        with store.on_disk(cls.folder_of(path)) as folder:
            vocabulary, rows, manifest = store.read(folder)
        counts = cls(vocabulary, rows, manifest["origin"])
        counts.fingerprint = manifest["fingerprint"]
        return counts

    @classmethod
    @contextmanager
    def made(cls, out: PathLike | None) -> Generator[Callable[..., Self]]:
        """Give a function that makes counts of blocks of rows. `out` is locked, and appears at the end."""

        def make(
            vocabulary: Vocabulary, blocks: Iterable[Rows], origin: dict[str, Any], budget: Budget
        ) -> Self:
            if folder is None:
                return cls(vocabulary, join(blocks, budget), origin)
            fingerprint = store.write(folder, vocabulary, blocks, origin)
            counts = cls(vocabulary, store.open_rows(folder), origin)
            counts.fingerprint = fingerprint
            return counts

        with nullcontext() if out is None else staged(out) as folder:
            yield make

    def save(self, path: PathLike) -> None:
        """Write a new counts folder."""
        with staged(path) as folder:
            store.write(folder, self.vocabulary, [self.rows], self.origin)

    @classmethod
    def from_scipy(cls, matrix: Any, words: Iterable[str] | Vocabulary) -> Self:
        """Copy a square sparse or dense matrix whose rows are words and whose columns are their contexts."""
        from scipy.sparse import csr_array

        vocabulary = words if isinstance(words, Vocabulary) else Vocabulary.from_words(words)
        if np.iscomplexobj(matrix):
            raise GloveError("the matrix is complex, and counts must be real")
        if hasattr(matrix, "check_format"):  # before any conversion: SciPy's loops trust the indices
            try:
                matrix.check_format(full_check=True)
            except ValueError as error:
                raise GloveError(f"the matrix is damaged: {error}") from error
        matrix = csr_array(
            matrix.astype(np.float64) if hasattr(matrix, "astype") else matrix, dtype=np.float64
        )
        if matrix.shape != (len(vocabulary),) * 2:
            raise GloveError(f"the matrix has shape {matrix.shape}, but there are {len(vocabulary):,} words")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if not matrix.nnz:
            raise GloveError("the matrix has no non-zero cells")
        if len(bad := np.flatnonzero(~((matrix.data >= SMALLEST) & (matrix.data <= LARGEST)))):
            word = vocabulary.words[np.searchsorted(matrix.indptr, bad[0], "right") - 1]
            raise GloveError(
                f"the count of {word!r} with {vocabulary.words[matrix.indices[bad[0]]]!r} is "
                f"{matrix.data[bad[0]]}: counts must be 0, or from {SMALLEST} to {LARGEST}"
            )
        return cls(vocabulary, Rows.of(matrix), IMPORTED)

    def to_scipy(self) -> "csr_array":
        """A float64 copy of X."""
        return self.rows.matrix(len(self.words)) * self.unit

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: k for k, word in enumerate(self.words)}

    def index(self, word: str) -> int:
        if word not in self._ids:
            raise unknown_word(word, self._ids)
        return self._ids[word]

    def row(self, word: str) -> NDArray[np.float64]:
        """The counts of every context of `word`, in vocabulary order."""
        cells = slice(*self.rows.starts[self.index(word) :][:2])
        row = np.zeros(len(self.words))
        row[self.rows.columns[cells]] = self.rows.values[cells] * self.unit
        return row

    def ratios(self, a: str, b: str, probes: Iterable[str] | None = None, top: int = 10) -> Ratios:
        """P(k | a), P(k | b) and their ratio for each probe k, as in the paper's Table 1.

        With no probes, use the `top` words that most favour `a` and the `top` that most favour `b`.
        """
        row_a, row_b = self.row(a), self.row(b)
        for word, row in ((a, row_a), (b, row_b)):
            if not row.any():
                raise GloveError(f"{word!r} has no contexts in these counts")
        probes = [probes] if isinstance(probes, str) else probes
        ids = most_telling(row_a, row_b, top) if probes is None else [self.index(word) for word in probes]
        return Ratios(a, b, [self.words[k] for k in ids], row_a[ids] / row_a.sum(), row_b[ids] / row_b.sum())

    def summary(self) -> dict[str, Any]:
        sizes = {
            "words": len(self.words),
            "tokens": int(self.vocabulary.frequencies.sum()),
            "cells": self.cells,
        }
        return sizes | {name: value for name, value in self.origin.items() if name != "corpus"}

    def table(self) -> Table:
        return Table.of_facts(self.summary(), "Co-occurrence counts")
