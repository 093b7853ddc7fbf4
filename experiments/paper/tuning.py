"""Choosing a setting on one seed, by benchmarks that are not reported."""

import math
from typing import Any

import glove_jax
from experiments.paper.lab import Lab
from experiments.paper.report import mean


def score(lab: Lab, method: str, settings: dict[str, Any]) -> float:
    """The mean of the tuning benchmarks, or minus infinity for a run that diverges."""

    def compute() -> float:
        try:
            scores = lab.evaluate(lab.run(method, **settings), **lab.benchmarks.tuning)
        except glove_jax.Diverged:
            return -math.inf
        return mean(scores[benchmark.name] for benchmark in lab.benchmarks.tuning.values())

    return lab.remember(f"{lab.path(method, settings).name}/tuning", compute)


def climb(
    lab: Lab, method: str, settings: dict[str, Any], name: str, start: float, factor: float
) -> tuple[dict[str, Any], dict[float, float]]:
    """Multiply or divide one setting for as long as that helps. Return the best, and each value's score.

    `start` is the value that it has under `settings`.
    """

    def at(power: int) -> dict[str, Any]:
        return settings | ({name: float(f"{start * factor**power:.5g}")} if power else {})

    tried, best = {}, 0
    while untried := [p for p in (best, best - 1, best + 1) if p not in tried and abs(p) <= lab.size.steps]:
        tried |= {power: score(lab, method, at(power)) for power in untried}
        best = max(tried, key=tried.__getitem__)
    return at(best), {start * factor**power: tried[power] for power in sorted(tried)}
