"""The result of training."""

import itertools
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from glove_jax._support import npy
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, staged
from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax._support.tables import Table, Tabular
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.model.params import Params
from glove_jax.runs.folder import MATRIX_FILE, PARAMS_FILE, TEXT_FILE
from glove_jax.runs.metrics import Record, read_metrics
from glove_jax.vectors.vectors import Vectors


class Run(Tabular):
    """A trained model. A loaded one reads each part from its folder when first asked.

    Attributes:
        vectors: W + W~, ready for queries.
        params: W, W~, b and b~ as NumPy arrays, in the order of `vocabulary`.
        config: What was computed: settings, versions and fingerprints.
        metrics: A record for each epoch.
        scores: The final scores, if the call that returned this run named benchmarks.
        path: The run folder, or None for a run in memory.
    """

    def __init__(self, config: dict[str, Any], path: Path | None = None) -> None:
        self.config, self.path = config, path
        self.scores: Any = None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(RUN_MANIFEST.read(path), Path(path))

    @classmethod
    def finish(
        cls,
        config: dict[str, Any],
        vocabulary: Vocabulary,
        params: Params,
        metrics: list[Record],
        folder: Path | None,
    ) -> Self:
        """Make a run of its parts, and write its results if it has a folder."""
        finished = sorted({*config["finished"], config["settings"].get("epochs", 0)})
        run = cls(config | {"finished": finished, "words": len(vocabulary)}, folder)
        run.vocabulary, run.params, run.metrics = vocabulary, params, metrics
        run.vectors = Vectors(vocabulary.words, params.summed)
        if folder is not None:
            run._write(folder)
        return run

    def _write(self, folder: Path) -> None:
        from glove_jax.vectors.text import write_text

        self.vocabulary.save(folder / VOCABULARY_FILE, overwrite=True)
        with (  # all three are written before any is replaced
            staged(folder / MATRIX_FILE, overwrite=True) as matrix,
            staged(folder / TEXT_FILE, overwrite=True) as text,
            staged(folder / PARAMS_FILE, overwrite=True) as params,
        ):
            np.savez(params, **self.params._asdict())
            write_text(text, self.vectors)
            with matrix.open("wb") as file:
                npy.append(file, self.vectors.matrix, len(self.vectors))
        RUN_MANIFEST.write(folder, self.config)  # last, since it declares the results finished

    def _folder(self) -> Path:
        assert self.path is not None, "a run in memory has all its parts"
        return self.path

    def _finished_folder(self) -> Path:
        if self.config["diverged"] and not self.config["finished"]:
            raise GloveError(f"{self.path} has no vectors: it diverged in epoch {self.config['diverged']}")
        if not self.config["finished"]:
            raise GloveError(f"{self.path} has not finished training: run its command again to resume")
        return self._folder()

    def _arrays(self, name: str) -> Any:
        path = self._finished_folder() / name
        try:
            loaded = np.load(path)
            if isinstance(loaded, np.ndarray):
                return loaded
            with loaded:
                return dict(loaded)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise GloveError(f"{path} is missing or damaged: remove it and run its command again") from error

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of_folder(self._finished_folder())

    @cached_property
    def vectors(self) -> Vectors:
        return Vectors(self.vocabulary.words, self._arrays(MATRIX_FILE))

    @cached_property
    def params(self) -> Params:
        return Params(**self._arrays(PARAMS_FILE))

    @cached_property
    def metrics(self) -> list[Record]:
        return read_metrics(self._folder())

    def unloaded(self) -> Self:
        """The same run, holding no arrays until they are asked for again, if it has a folder."""
        if self.path is None:
            return self
        run = self.load(self.path)
        run.scores = self.scores
        return run

    def scores_by_epoch(self, benchmark: str) -> list[tuple[int, float, float]]:
        """The epoch, the seconds of training so far and the score, each time a benchmark was scored."""
        clock = itertools.accumulate(record["seconds"] for record in self.metrics)
        points = [
            (m["epoch"], t, m.get("scores", {}).get(benchmark))
            for m, t in zip(self.metrics, clock, strict=True)
        ]
        return [point for point in points if point[2] is not None]

    def summary(self) -> dict[str, Any]:
        return {
            "path": self.path and str(self.path),
            "words": self.config.get("words"),
            **self.config["settings"],
            "loss": self.metrics[-1].get("loss") if self.metrics else None,
            "seconds": sum(epoch["seconds"] for epoch in self.metrics),
        }

    def table(self) -> Table:
        shown = {name: value for name, value in self.summary().items() if value != 0 or name not in _QUIET}
        return Table.of_facts(shown, "Run")


_QUIET = ("sample", "anchor")  # 0 means that these are off
