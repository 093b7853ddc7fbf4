"""The counts folder: compressed sparse rows in three .npy files, written a block of rows at a time."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from glove_jax._support import npy
from glove_jax._support.errors import GloveError
from glove_jax._support.manifests import COUNTS_MANIFEST
from glove_jax._support.tape import stretches
from glove_jax._support.transfers import fetched_folder
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.counts.blocks import Rows, starts_of


class Digest:
    """A hash of cells that does not depend on how their rows came in blocks."""

    def __init__(self, *blocks: Rows) -> None:
        self._parts = [xxhash.xxh3_128() for _ in Rows._fields]
        for block in blocks:
            self.add(block)

    def add(self, rows: Rows) -> None:
        for digest, array in zip(self._parts, (np.diff(rows.starts), *rows[1:]), strict=True):
            for _, part in stretches(array):
                digest.update(part.data)

    def fingerprint(self, words: Iterable[str] = ()) -> str:
        return xxhash.xxh3_128_hexdigest(
            "\n".join(words).encode() + b"".join(p.digest() for p in self._parts)
        )


def write_rows(folder: Path, blocks: Iterable[Rows]) -> Digest:
    folder.mkdir()
    digest, sizes, cells = Digest(), [], 0
    with (folder / "columns.npy").open("wb") as columns, (folder / "values.npy").open("wb") as values:
        for block in blocks:
            cells += len(block.columns)
            npy.append(columns, block.columns, cells)
            npy.append(values, block.values, cells)
            sizes.append(np.diff(block.starts))
            digest.add(block)
    with (folder / "starts.npy").open("wb") as file:
        npy.append(file, starts := starts_of(sizes), len(starts))
    return digest


def open_rows(folder: Path) -> Rows:
    """Mapped, and not checked."""
    return Rows(*(np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in Rows._fields))


def write(folder: Path, vocabulary: Vocabulary, blocks: Iterable[Rows], origin: dict[str, Any]) -> str:
    """Return the fingerprint of the words and cells."""
    fingerprint = write_rows(folder, blocks).fingerprint(vocabulary.words)
    vocabulary.save(folder / VOCABULARY_FILE)
    sizes = {"words": len(vocabulary), "cells": len(open_rows(folder).values)}
    COUNTS_MANIFEST.write(folder, sizes | {"fingerprint": fingerprint, "origin": origin})
    return fingerprint


def on_disk(folder: Path) -> AbstractContextManager[Path]:
    """A counts folder, or a local copy if it is in a bucket."""
    COUNTS_MANIFEST.read(folder)
    return fetched_folder(folder, (COUNTS_MANIFEST.name, *COUNTS_MANIFEST.proof))


def read(folder: Path) -> tuple[Vocabulary, Rows, dict[str, Any]]:
    """Map the rows into memory, and check them against their fingerprint: kernels trust their indices."""
    manifest = COUNTS_MANIFEST.read(folder)
    vocabulary = Vocabulary.of_folder(folder)
    try:
        rows = open_rows(folder)
        if Digest(rows).fingerprint(vocabulary.words) != manifest.get("fingerprint") or rows.starts[0]:
            raise ValueError("its words or cells have changed since they were written")
    except (OSError, ValueError, EOFError) as error:
        raise GloveError(
            f"{folder} is damaged ({error}): restore it, or remove it and count again"
        ) from error
    return vocabulary, rows, manifest
