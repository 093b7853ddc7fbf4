"""The counts folder: compressed sparse rows in three .npy files, written a block of rows at a time."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from glove_jax import npy
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.errors import GloveError
from glove_jax.files import COUNTS_MANIFEST


class Rows(NamedTuple):
    """Consecutive rows of X. Row k holds `values[starts[k] : starts[k + 1]]`, by ascending column."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[Any]  # int64 in units of 2^-28 if we counted them, float64 if imported


class _Fingerprint:
    """A hash of the words and cells that does not depend on how the rows came in blocks."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.words = "\n".join(vocabulary.words).encode()
        self.digests = [xxhash.xxh3_128() for _ in Rows._fields]

    def add(self, rows: Rows) -> None:
        for digest, array in zip(self.digests, (np.diff(rows.starts), *rows[1:]), strict=True):
            digest.update(array.data)

    def __str__(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.words + b"".join(digest.digest() for digest in self.digests))


def fingerprint(vocabulary: Vocabulary, rows: Rows) -> str:
    digest = _Fingerprint(vocabulary)
    digest.add(rows)
    return str(digest)


def _starts(sizes: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return np.cumsum(np.concatenate([[0], *sizes]))


def join(blocks: Iterable[Rows]) -> Rows:
    starts, columns, values = zip(*blocks, strict=True)
    return Rows(_starts([np.diff(s) for s in starts]), np.concatenate(columns), np.concatenate(values))


def write(folder: Path, vocabulary: Vocabulary, blocks: Iterable[Rows], origin: dict[str, Any]) -> None:
    folder.mkdir()
    digest, sizes, cells = _Fingerprint(vocabulary), [], 0
    with (folder / "columns.npy").open("wb") as columns, (folder / "values.npy").open("wb") as values:
        for block in blocks:
            cells += len(block.columns)
            npy.append(columns, block.columns, cells)
            npy.append(values, block.values, cells)
            sizes.append(np.diff(block.starts))
            digest.add(block)
    with (folder / "starts.npy").open("wb") as starts:
        npy.append(starts, _starts(sizes), len(vocabulary) + 1)
    vocabulary.save(folder / VOCABULARY_FILE)
    summary = {"words": len(vocabulary), "cells": cells, "fingerprint": str(digest), "origin": origin}
    COUNTS_MANIFEST.write(folder, summary)


def read(folder: Path) -> tuple[Vocabulary, Rows, dict[str, Any]]:
    """Map the rows into memory, and check them against their fingerprint: kernels trust their indices."""
    manifest = COUNTS_MANIFEST.read(folder)
    vocabulary = Vocabulary.of_folder(folder)
    try:
        rows = Rows(*(np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in Rows._fields))
        if fingerprint(vocabulary, rows) != manifest.get("fingerprint"):
            raise ValueError("its words or cells have changed since they were written")
    except (OSError, ValueError, EOFError) as error:
        raise GloveError(f"{folder} is damaged: {error}") from error
    return vocabulary, rows, manifest
