"""Figure 4, accuracy against time, as a study: is GloVe better than word2vec when each has the same time?

The paper gave word2vec one epoch, and varied its time through the number of negatives. Here it gets more
epochs. Its rate decays over a run, so each of its points is a whole run. Use an idle machine.
"""

import os
import statistics
from typing import Any

import jax

import glove_jax
from experiments.paper import published
from experiments.paper.lab import MEASURES, NAMES, WORD2VEC, Lab
from experiments.paper.report import STYLES, Section, cells, deviation, legend, mean, panels, table, verdict

NEEDS_GENSIM = True

Point = list[dict[str, Any]]  # for each seed: `epochs`, `seconds`, `analogies` and `similarity`


def _curves(lab: Lab) -> dict[str, list[Point]]:
    size = lab.size

    def timed(epochs: int, seconds: float, scores: dict[str, Any]) -> dict[str, Any]:
        return {"epochs": epochs, "seconds": seconds} | lab.headline(scores)

    # Each method pays for all that it needs before its first epoch.
    start = lab.seconds("start", lambda: glove_jax.train(lab.corpus, **size.counting, dim=size.dim, epochs=0))
    reading = lab.seconds("reading", lambda: glove_jax.vocab(lab.corpus))
    seeds = [
        [
            timed(epoch, start + seconds, run.metrics[epoch - 1]["scores"])
            for epoch, seconds, _ in run.scores_by_epoch(lab.benchmarks.analogies.name)
        ]
        for run in lab.repeats("glove")
    ]
    curves = {"glove": [list(point) for point in zip(*seeds, strict=True)]}
    for method in WORD2VEC:
        *shorter, longest = size.race[method]
        runs = [
            *([lab.main(method, epochs=epochs)] for epochs in shorter),
            lab.repeats(method, epochs=longest),
        ]
        curves[method] = [
            [timed(len(run.metrics), reading + run.summary()["seconds"], lab.scores(run)) for run in point]
            for point in runs
        ]
    return curves


def _seconds(point: Point) -> float:
    return statistics.median(seed["seconds"] for seed in point)


def section(lab: Lab) -> Section:
    curves = _curves(lab)
    figure, row = panels(*(("seconds from text to vectors", label) for label in MEASURES.values()))
    for axes, measure in zip(row, MEASURES, strict=True):
        for (method, points), style in zip(curves.items(), STYLES, strict=False):
            values = [[seed[measure] for seed in point] for point in points]
            x, y, errors = [*map(_seconds, points)], [*map(mean, values)], [*map(deviation, values)]
            axes.errorbar(x, y, errors, label=NAMES[method], capsize=2, markersize=4, **style)
        axes.set_xlim(left=0)
    legend(figure)

    hardware = lab.remember(
        "hardware", lambda: f"GloVe on {jax.devices()[0].device_kind} and word2vec on {os.cpu_count()} cores"
    )
    rows, verdicts = [], []
    for method in WORD2VEC:
        rival = curves[method][-1]
        in_time = [point for point in curves["glove"] if _seconds(point) <= _seconds(rival)] or curves[
            "glove"
        ][:1]
        best = max(in_time, key=lambda point: sum(mean(seed[m] for seed in point) for m in MEASURES))
        for name, point in (
            (NAMES[method], rival),
            ("GloVe", in_time[-1]),
            ("GloVe at its best epoch so far", best),
        ):
            rows.append((name, point[0]["epochs"], f"{_seconds(point):.0f}", *cells(point, MEASURES)))
        verdicts += [
            verdict(m, {"GloVe": [seed[m] for seed in best], NAMES[method]: [seed[m] for seed in rival]})
            for m in MEASURES
        ]
    return Section(
        "Figure 4: GloVe against word2vec at equal time",
        [
            table(("Method", "Epochs", "Seconds", "Analogies", "Mean similarity"), rows),
            f"Seconds are the median of the seeds, with {hardware}. In the paper, {published.BY_HOURS}.",
            "With GloVe stopped at its best epoch, which favours it:",
            "\n".join(verdicts),
        ],
        {"figure4": figure},
    )
