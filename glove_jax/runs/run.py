"""The result of training."""

import itertools
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax._support.progress import log
from glove_jax._support.tables import Table, Tabular
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model.params import Params
from glove_jax.runs.metrics import Record, read_metrics
from glove_jax.runs.results import (
    KEPT_FILES,
    MATRIX_FILE,
    PARAMS_FILE,
    SUBWORDS_FILE,
    Results,
    has_subwords,
    kept,
    remove_unkept,
    write_results,
)
from glove_jax.vectors.vectors import Provenance, Vectors


def vectors_of(config: dict[str, Any], vocabulary: Vocabulary, params: Params) -> Vectors:
    """What a run gives for these parameters."""
    provenance = provenance_of(config, vocabulary)
    if not has_subwords(config):
        return Vectors(vocabulary.words, params.summed, provenance=provenance)
    from glove_jax.vectors.subword_fit import fit_subwords  # numba is slow to import

    matrix, subwords = fit_subwords(vocabulary, params)
    return Vectors(vocabulary.words, matrix, provenance=provenance, subwords=subwords)


def provenance_of(config: dict[str, Any], vocabulary: Vocabulary) -> Provenance:
    """A baseline that reads the corpus itself has no counts, and records its tokeniser as a setting."""
    return Provenance(config.get("counts", config["settings"]), vocabulary.frequencies)


class Run(Tabular):
    """A trained model. A loaded one reads each part from its folder when first asked.

    Attributes:
        vectors: W + W~, or what `subwords=True` makes of the two, ready for queries.
        params: W, W~, b and b~ as NumPy arrays, in the order of `vocabulary`.
        config: What was computed: settings, versions and fingerprints.
        metrics: A record for each epoch that led to `vectors`, or for each so far if there are none yet.
        history: A record for each epoch so far, even those of an extension that has not finished.
        scores: The final scores, if the call that returned this run named benchmarks.
        path: The run folder, or None for a run in memory.
    """

    def __init__(self, config: dict[str, Any], path: Path | None = None) -> None:
        self.config, self.path = config, path
        self.scores: Any = None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(RUN_MANIFEST.read(path), as_path(path))

    @classmethod
    def finish(
        cls,
        config: dict[str, Any],
        vocabulary: Vocabulary,
        params: Params,
        metrics: list[Record],
        folder: Path | None,
        keep: str = "all",
        vectors: Vectors | None = None,
    ) -> Self:
        """Make a run of its parts, and write its results if it has a folder.

        `vectors` takes the place of `vectors_of`, if they are made already.
        """
        finished = sorted({*config["finished"], config["settings"].get("epochs", 0)})
        run = cls(config | {"finished": finished, "words": len(vocabulary), "kept": keep}, folder)
        run.vocabulary, run.params, run.history = vocabulary, params, metrics
        run.vectors = vectors_of(config, vocabulary, params) if vectors is None else vectors
        if folder is not None:
            run.config["checksums"] = write_results(folder, vocabulary, run.vectors, params, keep)
            RUN_MANIFEST.write(folder, run.config)  # last, since it declares the results finished
            remove_unkept(folder, keep)
            if config["finished"] and not has_subwords(config) and (folder / SUBWORDS_FILE).exists():
                (folder / SUBWORDS_FILE).unlink()
                log.warning(f"warning: {folder} no longer has subwords: add --subwords to fit them again")
        return run

    def _folder(self) -> Path:
        assert self.path is not None, "a run in memory has all its parts"
        return self.path

    def _results(self, wanted: str = MATRIX_FILE) -> Results:
        if wanted not in KEPT_FILES[keep := kept(self.config)]:
            raise GloveError(f"{self.path or 'this run'} kept only its {keep}: sweep again with --keep all")
        if self.config["diverged"] and not self.config["finished"]:
            raise GloveError(f"{self.path} has no vectors: it diverged in epoch {self.config['diverged']}")
        if not self.config["finished"]:
            raise GloveError(f"{self.path} has not finished training: run its command again to resume")
        return Results(self._folder(), self.config)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self._results().vocabulary()

    @cached_property
    def vectors(self) -> Vectors:
        words, matrix = self.vocabulary.words, self._results().matrix()
        later = Results(self._folder().absolute(), self.config)  # the working folder may change by then
        subwords = later.subwords if has_subwords(self.config) else None
        return Vectors(words, matrix, provenance=self.provenance, subwords=subwords)

    @property
    def provenance(self) -> Provenance:
        return provenance_of(self.config, self.vocabulary)

    @cached_property
    def params(self) -> Params:
        return self._results(PARAMS_FILE).params()

    @cached_property
    def history(self) -> list[Record]:
        return read_metrics(self._folder())

    @property
    def metrics(self) -> list[Record]:
        if not self.config["finished"] or "epochs" not in self.config["settings"]:
            return self.history
        return [record for record in self.history if record["epoch"] <= self.config["finished"][-1]]

    def unloaded(self) -> Self:
        """The same run, holding no arrays that its folder can give or that are not to be kept."""
        if self.path is not None:
            run = self.load(self.path)
        elif kept(self.config) == "all":
            return self
        else:
            run = type(self)(self.config)
            run.history = self.history
            if kept(self.config) == "vectors":
                run.vocabulary, run.vectors = self.vocabulary, self.vectors
        run.scores = self.scores
        return run

    def scores_by_epoch(self, benchmark: str) -> list[tuple[int, float, float]]:
        """The epoch, the seconds of training so far and the score, each time a benchmark was scored."""
        clock = itertools.accumulate(record["seconds"] for record in self.history)
        points = [
            (m["epoch"], t, m.get("scores", {}).get(benchmark))
            for m, t in zip(self.history, clock, strict=True)
        ]
        return [point for point in points if point[2] is not None]

    def summary(self) -> dict[str, Any]:
        return {
            "path": self.path and str(self.path),
            "words": self.config.get("words"),
            **self.config["settings"],
            **({"weight_decay": start["weight_decay"]} if (start := self.config.get("start")) else {}),
            "loss": self.metrics[-1].get("loss") if self.metrics else None,
            "seconds": sum(epoch["seconds"] for epoch in self.metrics),
        }

    def table(self) -> Table:
        shown = {name: value for name, value in self.summary().items() if value != 0 or name not in _QUIET}
        return Table.of_facts(shown, "Run")


_QUIET = ("sample", "anchor", "weight_decay", "tied", "subwords")  # 0 or False means that these are off
