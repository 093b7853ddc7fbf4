"""The counts, runs and scores that the experiments share. Each is made once, and kept in one folder."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import glove_jax
from experiments.paper.provenance import Sitting
from experiments.paper.sizes import Size
from experiments.paper.swivel import GloveWithZeros
from glove_jax import Counts, Run
from glove_jax._support.files import staged

Scores = dict[str, Any]  # by benchmark: a fraction, or None where nothing is covered

FACTORIZATIONS = ("svd", "svd-s", "svd-l", "hpca")
WORD2VEC = ("cbow", "skip-gram")
NAMES = {
    **{"svd": "SVD", "svd-s": "SVD-S", "svd-l": "SVD-L", "hpca": "HPCA"},
    **{"cbow": "CBOW", "skip-gram": "Skip-Gram", "ivlbl": "ivLBL", "glove": "GloVe"},
    "c-tool": "Stanford's C tool",
}
IN_TABLES = (*FACTORIZATIONS, *WORD2VEC, "ivlbl", "glove")
RECIPES: dict[str, dict[str, Any]] = {"The paper's recipe": {"init": "random"}, "Our recipe": {}}
MEASURES = {"analogies": "analogy accuracy (%)", "similarity": "mean similarity (Spearman x 100)"}
FEWEST_PAIRS = 100
USUAL = {"context": "symmetric", "window": 10, "fraction": 1, "x_max": 100, "alpha": 0.75, "seed": 0}


@dataclass(frozen=True)
class Benchmarks:
    analogies: Any
    similarity: list[Any]  # the last is of rare words
    tuning: dict[str, Any]  # these choose learning rates, and are never reported
    ner: list[Any]


@dataclass(frozen=True)
class Lab:
    corpus: list[str]
    folder: Path
    size: Size
    benchmarks: Benchmarks
    probes: list[str]
    sitting: Sitting
    released: str | None = None  # vectors from elsewhere, for Table 4
    stanford: Path | None = None  # the C tool's programs

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """A JSON value that is computed only if the folder lacks it."""
        path = self.folder / "results" / f"{name}.json"
        if not path.exists():
            self.store(name, compute())
        return json.loads(path.read_text())

    def store(self, name: str, value: Any) -> None:
        with staged(self.folder / "results" / f"{name}.json", overwrite=True) as new:
            new.write_text(json.dumps(value))

    def counts(self, fraction: int = 1, **changes: Any) -> Counts:
        """Counts of the first 1/`fraction` of the corpus. Every part has the whole corpus's words."""
        path = self.folder / "counts" / _name("counts", changes | {"fraction": fraction})
        if path.exists():
            return Counts.load(path)
        if fraction == 1:
            return glove_jax.count(self.corpus, out=path, **self.size.counting | changes)
        tokens = self.counts().vocabulary.frequencies.sum() // fraction
        vocab = path.with_name("counts") / "vocab.txt"
        settings: dict[str, Any] = {"window": self.size.counting["window"], "vocab": vocab}
        return glove_jax.count(self._first(tokens), out=path, **settings | changes)

    def sizes(self, fraction: int) -> dict[str, int]:
        def compute() -> dict[str, int]:
            summary = self.counts(fraction).summary()
            return {name: summary[name] for name in ("tokens", "cells")}

        return self.remember(f"sizes-{fraction}", compute)

    def _first(self, tokens: int) -> Iterator[list[str]]:
        reading = {name: value for name, value in self.size.counting.items() if name != "window"}
        for line in glove_jax.documents(self.corpus, **reading):
            yield line[:tokens]
            if (tokens := tokens - len(line)) <= 0:
                return

    def path(self, method: str, settings: dict[str, Any]) -> Path:
        return self.folder / "runs" / _name(method, settings)

    def train(self, method: str, out: Path | None, **settings: Any) -> Run:
        """`settings` may include `window`, `context` and `fraction`."""
        if method in WORD2VEC:
            return glove_jax.baseline(method, self.corpus, out=out, **self.size.counting, **settings)
        counting = {
            name: settings.pop(name) for name in ("window", "context", "fraction") if name in settings
        }
        if method in FACTORIZATIONS:
            return glove_jax.baseline(method, self.counts(**counting), out=out, **settings)
        objective = GloveWithZeros() if method == "glove-zeros" else method
        return glove_jax.train(self.counts(**counting), objective=objective, out=out, **settings)

    def run(self, method: str, **settings: Any) -> Run:
        """Train, resume or load."""
        path = self.path(method, settings)
        if not ((path / "config.json").exists() and Run.load(path).config["finished"]):
            self.train(method, path, **settings)
        return Run.load(path)  # which holds no arrays until they are needed

    def small(self, seed: int = 0, **changes: Any) -> Run:
        """The GloVe run of which the ablations change one thing at a time."""
        return self.run("glove", seed=seed, **self._epochs_by_dim(self.size.small | changes))

    def main_settings(self, method: str, seed: int = 0, **changes: Any) -> dict[str, Any]:
        own = self.size.methods.get(method, {"contexts": self.size.contexts})
        settings = {"dim": self.size.dim, "seed": seed} | own | changes
        return self._epochs_by_dim(settings) if method == "glove" else settings

    def _epochs_by_dim(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings | {"epochs": self.size.epochs_by_dim.get(settings["dim"], settings["epochs"])}

    def main(self, method: str, seed: int = 0, **changes: Any) -> Run:
        """A method's run for the tables."""
        return self.run(method, **self.main_settings(method, seed, **changes))

    def repeats(self, method: str) -> list[Run]:
        """`main` for each seed. A factorisation has one answer, whatever its seed."""
        seeds = self.size.seeds[:1] if method in FACTORIZATIONS else self.size.seeds
        return [self.main(method, seed) for seed in seeds]

    @property
    def small_settings(self) -> str:
        return "{dim} dimensions, window {window} and {epochs} epochs".format(
            **self.size.small, **self.size.counting
        )

    def evaluate(self, vectors: Any, **options: Any) -> Scores:
        """On the reported benchmarks, unless the `options` of `glove_jax.evaluate` name others."""
        reported: dict[str, Any] = {
            "analogies": self.benchmarks.analogies,
            "similarity": self.benchmarks.similarity,
        }
        found = glove_jax.evaluate(vectors, **reported | options)
        parts = [part for score in found.analogies for part in (*score.sections, *score.groups)]
        covered = {f"{s.name} covered": s.covered for s in (*parts, *found.analogies, *found.similarity)}
        return {part.name: part.accuracy for part in parts} | found.summary() | covered

    def scores(self, run: Any, part: str = "scores", model: int = 2, **options: Any) -> Scores:
        """Of a Run or the C tool's file, kept. `options`, or `load`'s `model`, need their own `part`."""
        path = path_of(run)
        return self.remember(
            f"{path.name}/{part}", lambda: self.evaluate(glove_jax.load(path, model=model), **options)
        )

    @property
    def averaged(self) -> list[str]:
        """The sets in the mean similarity. Those of a few dozen pairs are too noisy."""
        sets = self.benchmarks.similarity
        return [s.name for s in [s for s in sets if len(s.pairs) >= FEWEST_PAIRS] or sets]

    def headline(self, scores: Scores) -> Scores:
        """The two MEASURES."""
        known = [scores[name] for name in self.averaged if scores[name] is not None]
        return {
            "analogies": scores[self.benchmarks.analogies.name],
            "similarity": fmean(known) if known else None,
        }


def path_of(run: Run | Path) -> Path:
    return Path(str(run.path)) if isinstance(run, Run) else run


def digest(content: object) -> str:
    """Short, and different if a benchmark's file is edited."""
    return hashlib.sha256(json.dumps(content, default=vars).encode()).hexdigest()[:12]


def _name(kind: str, settings: dict[str, Any]) -> str:
    """The usual values are left out, so that two experiments which need one run find the same folder."""
    changed = sorted((name, value) for name, value in settings.items() if value != USUAL.get(name))
    parts = (f"{name}={value}".removesuffix(".0").replace("_", "-") for name, value in changed)
    return "_".join([kind, *parts])
