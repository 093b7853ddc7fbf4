"""Counts in other tools' files: Stanford's cooccurrence.bin and SciPy's .npz."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.counts.matrix import LARGEST, SMALLEST, Counts
from glove_jax.errors import GloveError
from glove_jax.files import COMPRESSIONS, PathLike, open_binary

# Ids start at 1. With a one-sided window Stanford's first word is the earlier one, which is the
# paper's context: its file holds the transpose of X.
RECORD = np.dtype([("context", "<i4"), ("word", "<i4"), ("count", "<f8")])
RECORDS_AT_A_TIME = 1 << 22


def _suffix(path: PathLike) -> str:
    name = Path(Path(path).name.lower())
    return (Path(name.stem) if name.suffix in COMPRESSIONS else name).suffix


def is_counts_file(path: PathLike) -> bool:
    return _suffix(path) in (".bin", ".npz") and not Path(path).is_dir()


def read_counts(path: PathLike, vocab: PathLike | None = None) -> Counts:
    """Read Stanford's cooccurrence file (.bin, sorted or shuffled), or one from `scipy.sparse.save_npz`.

    `vocab` is the file that lists the words in the order of their ids.
    """
    if vocab is None:
        raise GloveError(f"{path} holds word ids, not words: give its vocabulary file with --vocab")
    vocabulary = Vocabulary.load(vocab)
    matrix = _read_npz(path) if _suffix(path) == ".npz" else _read_stanford(path, len(vocabulary), vocab)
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


def _read_stanford(path: PathLike, words: int, vocab: PathLike) -> Any:
    from scipy import sparse

    with open_binary(path) as file:
        data = file.read()
    whole, extra = divmod(len(data), RECORD.itemsize)
    if extra:
        raise GloveError(f"{path}, record {whole + 1:,}: cut short, so not a whole cooccurrence file")
    records = np.frombuffer(data, RECORD)
    word, context, count = (records[name].copy() for name in ("word", "context", "count"))
    del data, records
    for wrong, cause in (
        ((word < 1) | (context < 1) | (word > words) | (context > words), f"a word id is not in {vocab}"),
        (~((count == 0) | (count >= SMALLEST) & (count <= LARGEST)), "the count is not a positive number"),
    ):
        if wrong.any():
            raise GloveError(f"{path}, record {wrong.argmax() + 1:,}: {cause}")
    word -= 1
    context -= 1
    return sparse.coo_array((count, (word, context)), shape=(words, words)).tocsr()


def write_stanford(counts: Counts, path: PathLike) -> None:
    """Write records in the order of Stanford's `cooccur`, ready for its `shuffle`."""
    matrix = counts.to_scipy().tocsc().tocoo(copy=False)
    with Path(path).open("wb") as file:
        for start in range(0, matrix.nnz, RECORDS_AT_A_TIME):
            part = slice(start, start + RECORDS_AT_A_TIME)
            fields = matrix.col[part] + 1, matrix.row[part] + 1, matrix.data[part]
            file.write(np.rec.fromarrays(fields, dtype=RECORD).data)


def write_npz(counts: Counts, path: PathLike) -> None:
    """Write X for `scipy.sparse.load_npz`."""
    from scipy import sparse

    with Path(path).open("wb") as file:
        sparse.save_npz(file, counts.to_scipy(), compressed=False)
