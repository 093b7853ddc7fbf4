"""Does b_i follow ln(1 + X_i)? The derivation absorbs that term into it (equations 6 and 7)."""

import statistics

import numpy as np

from experiments.paper.lab import Lab
from experiments.paper.report import STYLES, Section, legend, panels, table


def section(lab: Lab) -> Section:
    counts = lab.counts()
    seen = np.diff(counts.rows.starts) > 0
    logs = np.log1p(
        np.add.reduceat(counts.rows.values, counts.rows.starts[:-1][seen], dtype=float) * counts.unit
    )
    seeds = [run.params.word_bias[seen] for run in lab.repeats("glove")]

    top, rows = np.argsort(-logs), []
    for name, words in ("Every word", top), ("The most frequent tenth", top[: len(top) // 10]):
        fits = [
            (np.corrcoef(logs[words], b[words])[0, 1], np.polyfit(logs[words], b[words], 1)[0]) for b in seeds
        ]
        rows.append(
            (
                name,
                *(f"{statistics.fmean(x):.3f} ± {statistics.stdev(x):.3f}" for x in zip(*fits, strict=True)),
            )
        )

    figure, (axes,) = panels(("ln(1 + X_i)", "learned bias b_i"))
    axes.scatter(logs, seeds[0], 2, STYLES[0]["color"], alpha=0.3, linewidths=0, rasterized=True)
    ends = np.array([logs.min(), logs.max()])
    line = ends + np.mean(seeds[0] - logs)
    axes.plot(ends, line, label="slope 1, as derived", **STYLES[1] | {"marker": ""})
    legend(figure)
    return Section("The biases", [table(("Words", "Correlation", "Slope"), rows)], {"biases": figure})
