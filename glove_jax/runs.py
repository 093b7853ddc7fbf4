"""A trained model, and the run folder that holds it."""

import json
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.errors import GloveError
from glove_jax.files import RUN_MANIFEST, PathLike, staged
from glove_jax.params import Params
from glove_jax.tables import Table, Tabular
from glove_jax.vectors.vectors import Vectors

METRICS_FILE = "metrics.jsonl"
COUNTS_FOLDER = "counts"

Metrics = list[dict[str, Any]]


def read_metrics(folder: Path) -> Metrics:
    """The whole lines of metrics.jsonl: a killed run may have left part of one more."""
    path = folder / METRICS_FILE
    try:
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1] if line.strip()]
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise GloveError(f"{path} is damaged: {error}") from error


class Run(Tabular):
    """The result of training. A loaded run reads each part from its folder when first asked.

    Attributes:
        vectors: W + W~, ready for queries.
        params: W, W~, b and b~ as NumPy arrays, in the order of `vocabulary`.
        config: What was computed: settings, versions and fingerprints.
        metrics: A record for each epoch.
        path: The run folder, or None for a run in memory.
    """

    def __init__(self, config: dict[str, Any], path: Path | None = None) -> None:
        self.config, self.path = config, path

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(RUN_MANIFEST.read(path), Path(path))

    @classmethod
    def of(cls, config: dict[str, Any], vocabulary: Vocabulary, params: Params, metrics: Metrics) -> Self:
        run = cls(config)
        run.vocabulary, run.params, run.metrics = vocabulary, params, metrics
        run.vectors = Vectors(vocabulary.words, params.summed)
        return run

    def _folder(self) -> Path:
        assert self.path is not None, "a run in memory has all its parts"
        return self.path

    def _arrays(self, name: str) -> Any:
        if not self.config["finished"]:
            raise GloveError(f"{self.path} has not finished training: run its command again to resume")
        path = self._folder() / name
        try:
            loaded = np.load(path)
            if isinstance(loaded, np.ndarray):
                return loaded
            with loaded:
                return dict(loaded)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise GloveError(f"{path} is missing or damaged: run its command again to rewrite it") from error

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of_folder(self._folder())

    @cached_property
    def vectors(self) -> Vectors:
        matrix = self._arrays("vectors.npy")
        return Vectors(self.vocabulary.words, matrix)

    @cached_property
    def params(self) -> Params:
        return Params(**self._arrays("params.npz"))

    @cached_property
    def metrics(self) -> Metrics:
        return read_metrics(self._folder())

    def write_results(self, folder: Path) -> None:
        """Write the words and vectors, and then the config that declares them finished."""
        from glove_jax.vectors.text import write_text

        self.vocabulary.save(folder / VOCABULARY_FILE, overwrite=True)
        with (  # all three are written before any is replaced
            staged(folder / "vectors.npy", overwrite=True) as matrix,
            staged(folder / "vectors.txt", overwrite=True) as text,
            staged(folder / "params.npz", overwrite=True) as params,
        ):
            np.save(matrix, self.vectors.matrix)
            write_text(text, self.vectors.words, self.vectors.matrix)
            np.savez(params, **self.params._asdict())
        RUN_MANIFEST.write(folder, self.config)
        self.path = folder

    def summary(self) -> dict[str, Any]:
        last = self.metrics[-1] if self.metrics else {}
        return {
            "path": self.path and str(self.path),
            "words": len(self.vocabulary) if self.config["finished"] else None,
            **self.config["settings"],
            "loss": last.get("loss"),
            "seconds": sum(epoch["seconds"] for epoch in self.metrics),
        }

    def table(self) -> Table:
        return Table.of_facts(self.summary(), "GloVe run")
