"""The counts, runs and scores that the experiments share. Each is made once, and kept in one folder."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import glove_jax
from experiments.paper.sizes import Size
from glove_jax import Counts, Run

Scores = dict[str, Any]  # by benchmark: a fraction, or None where nothing is covered

FACTORIZATIONS = ("svd", "svd-s", "svd-l", "hpca")
WORD2VEC = ("cbow", "skip-gram")
NAMES = {
    **{"svd": "SVD", "svd-s": "SVD-S", "svd-l": "SVD-L", "hpca": "HPCA"},
    **{"cbow": "CBOW", "skip-gram": "Skip-Gram", "ivlbl": "ivLBL", "glove": "GloVe"},
}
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
    released: str | None = None  # vectors from elsewhere, for Table 4

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """A JSON value that is computed only if the folder lacks it."""
        path = self.folder / "results" / f"{name}.json"
        if not path.exists():
            text = json.dumps(compute())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".partial").write_text(text)
            path.with_suffix(".partial").replace(path)
        return json.loads(path.read_text())

    def seconds(self, name: str, job: Callable[[], Any]) -> float:
        def timed() -> float:
            started = time.perf_counter()
            job()
            return time.perf_counter() - started

        return self.remember(name, timed)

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

    def run(self, method: str, **settings: Any) -> Run:
        """Train, resume or load. `settings` may include `window`, `context` and `fraction`."""
        if method == "glove":
            settings["epochs"] = self.size.epochs_by_dim.get(settings["dim"], settings["epochs"])
        path = self.folder / "runs" / _name(method, settings)
        if (path / "config.json").exists() and (run := Run.load(path)).config["finished"]:
            return run
        if method in WORD2VEC:
            glove_jax.baseline(method, self.corpus, out=path, **self.size.counting, **settings)
            return Run.load(path)
        counting = {
            name: settings.pop(name) for name in ("window", "context", "fraction") if name in settings
        }
        if method in FACTORIZATIONS:
            glove_jax.baseline(method, self.counts(**counting), out=path, **settings)
        else:
            scored = self.reported if "eval_every" in settings else {}
            settings["weight_decay"] = 0  # the paper's loss has none
            glove_jax.train(self.counts(**counting), objective=method, out=path, **scored, **settings)
        return Run.load(path)  # which holds no arrays until they are needed

    def small(self, seed: int = 0, method: str = "glove", **changes: Any) -> Run:
        """The run of which the ablations change one thing at a time."""
        return self.run(method, seed=seed, **self.size.small | changes)

    def main(self, method: str, seed: int = 0, **changes: Any) -> Run:
        """A method's run for the tables."""
        size = self.size
        own = size.methods.get(method, {"contexts": size.contexts})
        if method not in (*FACTORIZATIONS, *WORD2VEC):
            own = own | {"eval_every": size.eval_every}
        return self.run(method, **{"dim": size.dim, "seed": seed} | own | changes)

    def repeats(self, method: str, **changes: Any) -> list[Run]:
        """`main` for each seed. A factorisation has one answer, whatever its seed."""
        seeds = self.size.seeds[:1] if method in FACTORIZATIONS else self.size.seeds
        return [self.main(method, seed, **changes) for seed in seeds]

    @property
    def reported(self) -> dict[str, Any]:
        return {"analogies": self.benchmarks.analogies, "similarity": self.benchmarks.similarity}

    @property
    def small_settings(self) -> str:
        return "{dim} dimensions, window {window} and {epochs} epochs".format(
            **self.size.small, **self.size.counting
        )

    def name(self, run: Run) -> str:
        return Path(str(run.path)).name

    def scores(
        self,
        run: Run,
        part: str = "scores",
        vectors: Callable[[Run], Any] = lambda run: run.vectors,
        **options: Any,
    ) -> Scores:
        """On the reported benchmarks. Other `vectors`, or `options` of `evaluate`, need their own `part`."""

        def compute() -> Scores:
            found = glove_jax.evaluate(vectors(Run.load(str(run.path))), **self.reported | options)
            groups = {group.name: group.accuracy for score in found.analogies for group in score.groups}
            covered = {f"{s.name} covered": s.covered for s in (*found.analogies, *found.similarity)}
            return found.summary() | groups | covered

        return self.remember(f"{self.name(run)}/{part}", compute)

    def headline(self, scores: Scores) -> Scores:
        """The two MEASURES. Sets of a few dozen pairs are too noisy to count in the mean."""
        sets = self.benchmarks.similarity
        large = [benchmark for benchmark in sets if len(benchmark.pairs) >= FEWEST_PAIRS] or sets
        known = [scores[benchmark.name] for benchmark in large if scores[benchmark.name] is not None]
        return {
            "analogies": scores[self.benchmarks.analogies.name],
            "similarity": fmean(known) if known else None,
        }


def digest(content: object) -> str:
    """Short, and different if a benchmark's file is edited."""
    return hashlib.sha256(json.dumps(content, default=vars).encode()).hexdigest()[:12]


def _name(kind: str, settings: dict[str, Any]) -> str:
    """The usual values are left out, so that two experiments which need one run find the same folder."""
    changed = sorted((name, value) for name, value in settings.items() if value != USUAL.get(name))
    return "_".join([kind, *(f"{name}={value}".replace("_", "-") for name, value in changed)])
