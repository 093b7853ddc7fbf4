"""Counts in other tools' files: Stanford's cooccurrence.bin and SciPy's .npz."""

import itertools
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from glove_jax._support.buckets import as_path
from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_binary, unpacked
from glove_jax._support.options import refuse_unknown
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.counts.blocks import Rows, cells_in_a_part, sum_of, transposed
from glove_jax.counts.matrix import IMPORTED, LARGEST, SMALLEST, Counts

# Ids start at 1. With a one-sided window Stanford's first word is the earlier one, which is the
# paper's context: its file holds the transpose of X.
RECORD = np.dtype([("context", "<i4"), ("word", "<i4"), ("count", "<f8")])
RECORDS_AT_A_TIME = 1 << 22
MOST_RECORDS = 1 << 26  # sorted together


def _suffix(path: PathLike) -> str:
    return unpacked(Path(path)).suffix.lower()


def is_counts_file(path: PathLike) -> bool:
    return _suffix(path) in (".bin", ".npz") and not as_path(path).is_dir()


def read_counts(path: PathLike, vocab: PathLike | None = None, **options: Any) -> Counts:
    """Read Stanford's cooccurrence file (.bin, sorted or shuffled), or one from `scipy.sparse.save_npz`.

    `vocab` is the file that lists the words in the order of their ids. Stanford's file may be larger
    than the option `memory`.
    """
    refuse_unknown(options, Resources)
    return import_counts(path, vocab, Budget(Resources(**options)))


def import_counts(path: PathLike, vocab: PathLike | None, budget: Budget) -> Counts:
    if vocab is None:
        raise GloveError(f"{path} holds word ids, not words: give its vocabulary file with --vocab")
    vocabulary = Vocabulary.load(vocab)
    if _suffix(path) == ".bin":
        budget.require_rows(len(vocabulary))
        rows = sum_of(_read_stanford(path, len(vocabulary), vocab, cells_in_a_part(budget)), budget)
        if not len(rows.values):
            raise GloveError(f"{path}: the matrix has no non-zero cells")
        return Counts(vocabulary, rows, IMPORTED)
    matrix = _read_npz(path)
    try:
        return Counts.from_scipy(matrix, vocabulary)
    except GloveError as error:
        raise GloveError(f"{path}: {error}") from None


def _read_npz(path: PathLike) -> Any:
    from scipy import sparse

    with open_binary(path) as file:
        try:
            return sparse.load_npz(file)
        except (ValueError, KeyError, TypeError, zipfile.BadZipFile):
            raise GloveError(f"{path} is not a sparse matrix saved by scipy.sparse.save_npz") from None


def _read_stanford(path: PathLike, words: int, vocab: PathLike, most: int) -> Iterator[Rows]:
    """A matrix for each `most` records, and one at least."""
    most = min(most, MOST_RECORDS)
    with open_binary(path) as file:
        for first in itertools.count(0, most):
            data = file.read(most * RECORD.itemsize)
            if data or not first:
                yield _of_records(
                    data, words, vocab, lambda k, first=first: f"{path}, record {first + k + 1:,}"
                )
            if len(data) < most * RECORD.itemsize:
                return


def _of_records(data: bytes, words: int, vocab: PathLike, place: Callable[[int], str]) -> Rows:
    from scipy import sparse

    whole, extra = divmod(len(data), RECORD.itemsize)
    if extra:
        raise GloveError(f"{place(whole)}: cut short, so not a whole cooccurrence file")
    word, context, count = (np.frombuffer(data, RECORD)[name] for name in ("word", "context", "count"))
    for wrong, cause in (
        ((word < 1) | (context < 1) | (word > words) | (context > words), f"a word id is not in {vocab}"),
        (~((count == 0) | (count >= SMALLEST) & (count <= LARGEST)), "the count is not a positive number"),
    ):
        if wrong.any():
            raise GloveError(f"{place(int(wrong.argmax()))}: {cause}")
    matrix = sparse.coo_array((count, (word - 1, context - 1)), shape=(words, words)).tocsr()
    matrix.eliminate_zeros()
    return Rows.of(matrix)


def write_stanford(counts: Counts, path: PathLike) -> None:
    """Write records in the order of Stanford's `cooccur`, ready for its `shuffle`."""
    with Path(path).open("wb") as file:
        for first, block in transposed(counts.rows, Budget(out=path)).blocks(RECORDS_AT_A_TIME):
            contexts = np.repeat(np.arange(1, len(block.starts)) + first, np.diff(block.starts))
            fields = contexts, block.columns + 1, block.values * counts.unit
            file.write(np.rec.fromarrays(fields, dtype=RECORD).data)


def write_npz(counts: Counts, path: PathLike) -> None:
    """Write X for `scipy.sparse.load_npz`."""
    from scipy import sparse

    with Path(path).open("wb") as file:
        sparse.save_npz(file, counts.to_scipy(), compressed=False)
