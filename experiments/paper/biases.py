"""Does b_i follow ln(1 + X_i)? The derivation absorbs that term into it (equations 6 and 7)."""

from typing import Any

import numpy as np

import glove_jax
from experiments.paper import c_tool
from experiments.paper.lab import NAMES, RECIPES, Lab
from experiments.paper.report import STYLES, Section, legend, panels, spread, table


def _log_totals(counts: glove_jax.Counts) -> dict[str, float]:
    """ln(1 + X_i), for each word that has any cells."""
    seen = np.flatnonzero(np.diff(counts.rows.starts))
    totals = np.add.reduceat(counts.rows.values, counts.rows.starts[seen], dtype=float) * counts.unit
    return dict(zip((counts.words[k] for k in seen), np.log1p(totals).tolist(), strict=True))


def _points(run: Any, logs: dict[str, float]) -> np.ndarray:
    """ln(1 + X_i) and b_i, from the most frequent word down. The C tool orders tied words in its own way."""
    vocabulary, params = glove_jax.load_params(run)
    pairs = zip(vocabulary.words, params.word_bias.tolist(), strict=True)
    return np.array(sorted(((logs[word], bias) for word, bias in pairs if word in logs), reverse=True)).T


def _fit(seeds: list[np.ndarray]) -> list[str]:
    """The correlation and the slope."""
    fits = [(np.corrcoef(x, y)[0, 1], np.polyfit(x, y, 1)[0]) for x, y in seeds]
    return [spread(values, scale=1, digits=3) for values in zip(*fits, strict=True)]


def section(lab: Lab) -> Section:
    runs: dict[str, list[Any]] = {
        recipe: [lab.small(seed, **settings) for seed in lab.size.seeds]
        for recipe, settings in RECIPES.items()
    }
    if lab.stanford:
        runs[NAMES["c-tool"]] = [c_tool.small(lab)]
    logs, rows = _log_totals(lab.counts()), []
    figure, row = panels(*[("ln(1 + X_i)", "learned bias b_i")] * len(runs))
    for axes, (trainer, own) in zip(row, runs.items(), strict=True):
        seeds = [_points(run, logs) for run in own]
        rows.append((trainer, *_fit(seeds), *_fit([seed[:, : seed.shape[1] // 10] for seed in seeds])))
        x, y = seeds[0]
        axes.scatter(x, y, 2, STYLES[0]["color"], alpha=0.3, linewidths=0, rasterized=True)
        ends = x[[-1, 0]]
        axes.plot(ends, ends + np.mean(y - x), label="slope 1, as derived", **STYLES[1] | {"marker": ""})
        axes.set_title(trainer, fontsize="medium")
    legend(figure)
    header = (
        "Trainer",
        "Correlation",
        "Slope",
        "Correlation, most frequent tenth",
        "Slope, most frequent tenth",
    )
    text = f"b_i against ln(1 + X_i), for the runs in the ablations' first rows: {lab.small_settings}."
    return Section("The biases", [text, table(header, rows)], {"biases": figure})
