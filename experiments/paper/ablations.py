"""The weighting's x_max and alpha, the output W + W~, and the target ln X."""

from typing import Any

import glove_jax
from experiments.paper.lab import MEASURES, Lab, Scores
from experiments.paper.report import STYLES, Section, cells, legend, mean, panels, table


def _word_alone(run: glove_jax.Run) -> glove_jax.Vectors:
    return glove_jax.Vectors(run.vocabulary.words, run.params.word)


def section(lab: Lab) -> Section:
    size = lab.size

    def scores(seed: int = 0, **changes: Any) -> Scores:
        return lab.headline(lab.scores(lab.small(seed, **changes)))

    figure, row = panels(*(("x_max", label) for label in MEASURES.values()))
    for axes, measure in zip(row, MEASURES, strict=True):
        for alpha, style in zip(size.alphas, STYLES, strict=False):
            values = [mean([scores(x_max=x_max, alpha=alpha)[measure]]) for x_max in size.x_maxes]
            axes.semilogx(size.x_maxes, values, label=f"alpha {alpha:g}", **style)
    legend(figure)

    variants = {
        "The paper's: x_max 100, alpha 0.75, ln X, W + W~": scores,
        "x_max 10": lambda seed: scores(seed, x_max=10),
        "alpha 1": lambda seed: scores(seed, alpha=1.0),
        "ln(1 + X)": lambda seed: scores(seed, target="log1p"),
        "W alone": lambda seed: lab.headline(lab.scores(lab.small(seed), "word-alone", _word_alone)),
    }
    rows = [(name, *cells([*map(variant, size.seeds)], MEASURES)) for name, variant in variants.items()]
    return Section(
        "Ablations",
        [
            f"At {lab.small_settings}. The plots have one seed.",
            table(("", "Analogies", "Mean similarity"), rows),
        ],
        {"ablations": figure},
    )
