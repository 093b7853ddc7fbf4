"""Scores against seconds, for Figure 4.

Only what is trained here is timed, and each timing keeps its sitting. The tables go on to use these runs. If
they came first, the runs are trained again in memory: nothing says that the machine was idle then.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import glove_jax
from experiments.paper import c_tool
from experiments.paper.lab import WORD2VEC, Lab
from experiments.paper.provenance import Sitting

OURS = ("glove", "sgns", "softmax")
TIMINGS = "timings"  # a folder of the results

Mark = dict[str, Any]  # `epochs`, `seconds`, `analogies` and `similarity`
Point = list[Mark]  # one for each seed


@dataclass
class Race:
    lab: Lab
    sittings: set[Sitting] = field(default_factory=set)  # of the timings that have been used

    def curves(self) -> dict[str, list[Point]]:
        curves = {method: self._one_run(method) for method in OURS}
        curves |= {method: self._whole_runs(method) for method in WORD2VEC}
        return curves | ({"c-tool": self._c_tool()} if self.lab.stanford else {})

    def _timed(self, name: str, measure: Callable[[], Any]) -> Any:
        kept = self.lab.remember(
            f"{TIMINGS}/{name}", lambda: {"found": measure(), "sitting": self.lab.sitting}
        )
        self.sittings.add(Sitting(*kept["sitting"]))
        return kept["found"]

    def _one_run(self, method: str) -> list[Point]:
        """Ours are scored as they go. Each seed pays for counting, and for the start that compiled."""
        lab = self.lab
        counting = self._timed("counting", self._counting)
        seeds = [self._timed(f"{method}_seed={s}", partial(self._epochs, method, s)) for s in lab.size.seeds]
        start = counting + max(seed["start"] for seed in seeds)
        marks = ([mark | {"seconds": start + mark["seconds"]} for mark in seed["marks"]] for seed in seeds)
        return [list(point) for point in zip(*marks, strict=True)]

    def _counting(self) -> float:
        # No method pays for imports, or for the kernels that numba compiles once for each installation.
        glove_jax.train([["a", "b"]], min_count=1, dim=1, epochs=0, init="random")
        self.lab.counts()
        for library in "orbax.checkpoint", "gensim.models":
            import_module(library)
        started = time.perf_counter()
        glove_jax.count(self.lab.corpus, **self.lab.size.counting)
        return time.perf_counter() - started

    def _epochs(self, method: str, seed: int) -> dict[str, Any]:
        """The seconds before the first epoch, and marks whose seconds are those of the epochs alone."""
        lab, ends, seconds, marks = self.lab, [], [], []
        settings = lab.main_settings(method, seed)

        def on_epoch(record: dict[str, Any], vectors: Callable[[], glove_jax.Vectors]) -> None:
            ends.append(time.perf_counter())
            seconds.append(record["seconds"])
            epoch = record["epoch"]
            if epoch < settings["epochs"] and (epoch <= 2 or epoch % lab.size.eval_every == 0):
                marks.append(self._mark(epoch, sum(seconds), vectors()))

        started = time.perf_counter()
        run = self._afresh(method, settings, on_epoch=on_epoch)
        marks.append(self._mark(len(seconds), sum(seconds), run))
        return {"start": ends[0] - started - seconds[0], "marks": marks}

    def _whole_runs(self, method: str) -> list[Point]:
        """word2vec's rate decays over a run, so each point is a run. Only the last has every seed."""
        size = self.lab.size

        def measure(seed: int, epochs: int) -> Mark:
            started = time.perf_counter()
            run = self._afresh(method, self.lab.main_settings(method, seed, epochs=epochs))
            return self._mark(epochs, time.perf_counter() - started, run)

        return [
            [
                self._timed(f"{method}_epochs={epochs}_seed={seed}", partial(measure, seed, epochs))
                for seed in (size.seeds if epochs == size.race[method][-1] else size.seeds[:1])
            ]
            for epochs in size.race[method]
        ]

    def _c_tool(self) -> list[Point]:
        lab = self.lab

        def measure(epochs: int) -> Mark:
            path, seconds = c_tool.train(lab, lab.size.dim, epochs)
            return self._mark(epochs, seconds, glove_jax.load(path))

        counting = self._timed("c-tool_counting", partial(c_tool.count, lab))
        marks = [self._timed(f"c-tool_epochs={n}", partial(measure, n)) for n in lab.size.race["c-tool"]]
        return [[mark | {"seconds": counting + mark["seconds"]}] for mark in marks]

    def _afresh(self, method: str, settings: dict[str, Any], **hooks: Any) -> glove_jax.Run:
        path = self.lab.path(method, settings)
        return self.lab.train(method, None if path.exists() else path, **settings, **hooks)

    def _mark(self, epochs: int, seconds: float, result: glove_jax.Run | glove_jax.Vectors) -> Mark:
        is_stored = isinstance(result, glove_jax.Run) and result.path is not None
        scores = self.lab.scores(result) if is_stored else self.lab.evaluate(result)
        return {"epochs": epochs, "seconds": seconds} | self.lab.headline(scores)
