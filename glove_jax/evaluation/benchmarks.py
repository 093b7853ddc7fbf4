"""Benchmarks, by name or from a user's own files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from glove_jax._support import datasets
from glove_jax._support.files import PathLike, unpacked
from glove_jax.evaluation.columns import Columns
from glove_jax.evaluation.pairs import read_pairs
from glove_jax.evaluation.questions import read_questions


@dataclass(frozen=True)
class AnalogySet:
    """Questions (a, b, c, d), read as "a is to b as c is to d", by section."""

    name: str
    sections: dict[str, list[Sequence[str]]] = field(repr=False)

    @classmethod
    def load(cls, source: PathLike | Self, columns: Columns | None = None) -> Self:
        """Read four words to a line, with optional ": section" lines; or a name such as "google".

        `columns` picks a, b, c and d, by their numbers from 1 or their names in the header.
        """
        if not isinstance(source, str | os.PathLike):
            return source
        name, path = _locate(source, "analogies")
        return cls(name, read_questions(path, columns))


@dataclass(frozen=True)
class SimilaritySet:
    """Pairs of words, each with the similarity that people gave it."""

    name: str
    pairs: list[tuple[str, str, float]] = field(repr=False)

    @classmethod
    def load(cls, source: PathLike | Self, columns: Columns | None = None) -> Self:
        """Read two words and a score to a line, among any other columns; or a name such as "rw".

        `columns` picks the two words and the score, by their numbers from 1 or their names in the header.
        """
        if not isinstance(source, str | os.PathLike):
            return source
        name, path = _locate(source, "similarity")
        return cls(name, read_pairs(path, columns))


def _locate(source: PathLike, kind: datasets.Kind) -> tuple[str, Path]:
    """A benchmark's name, and its file."""
    path = datasets.resolve(source, kind)
    return str(source) if datasets.find(source, kind) else unpacked(path).stem, path
