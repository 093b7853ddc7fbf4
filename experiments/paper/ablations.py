"""The weighting's x_max and alpha, the output W + W~, and the target ln X, under both recipes."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from matplotlib.figure import Figure

from experiments.paper import c_tool
from experiments.paper.lab import MEASURES, NAMES, RECIPES, Lab, Scores
from experiments.paper.report import STYLES, Section, cells, legend, mean, panels, table, verdict

BASE, W_ALONE = "x_max 100, alpha 0.75, ln X, W + W~", "W alone"
VARIANTS: dict[str, dict[str, Any]] = {
    BASE: {},
    "x_max 10": {"x_max": 10},
    "alpha 1": {"alpha": 1},
    "ln(1 + X)": {"target": "log1p"},
    W_ALONE: {},
}


def _scores(lab: Lab, run: Any, variant: str = BASE) -> Scores:
    return lab.headline(lab.scores(run, "word-alone", model=1) if variant == W_ALONE else lab.scores(run))


def _plot(lab: Lab) -> Figure:
    size, grid = lab.size, list(product(RECIPES, MEASURES))
    figure, row = panels(*(("x_max", MEASURES[measure]) for _, measure in grid), rows=len(RECIPES))
    for k, (axes, (recipe, measure)) in enumerate(zip(row, grid, strict=True)):
        for alpha, style in zip(size.alphas, STYLES, strict=False):
            runs = [lab.small(x_max=x_max, alpha=alpha, **RECIPES[recipe]) for x_max in size.x_maxes]
            values = [mean([_scores(lab, run)[measure]]) for run in runs]
            axes.semilogx(size.x_maxes, values, label=f"alpha {alpha:g}", **style)
        axes.set_title(recipe, fontsize="medium")
        if k >= len(MEASURES):
            axes.sharey(row[k - len(MEASURES)])
            axes.autoscale(axis="y")
    legend(figure)
    return figure


def section(lab: Lab) -> Section:
    rows: list[Sequence[str]] = []
    verdicts = []
    for recipe, settings in RECIPES.items():
        results = {
            variant: [
                _scores(lab, lab.small(seed, **settings, **changes), variant) for seed in lab.size.seeds
            ]
            for variant, changes in VARIANTS.items()
        }
        rows += [(recipe, variant, *cells(seeds, MEASURES)) for variant, seeds in results.items()]
        for variant, measure in product(list(VARIANTS)[1:], MEASURES):
            sides = {"the paper's choice": results[BASE], variant: results[variant]}
            values = {name: [seed[measure] for seed in seeds] for name, seeds in sides.items()}
            verdicts.append(verdict(f"{recipe}, {measure}", values))
    for variant in (BASE, W_ALONE) if lab.stanford else ():
        rows.append((NAMES["c-tool"], variant, *cells([_scores(lab, c_tool.small(lab), variant)], MEASURES)))
    return Section(
        "Ablations",
        [
            f"At {lab.small_settings}. The paper's recipe is `--init random`, and ours is the default, "
            "with its fitted init and weight decay. The plots have one seed.",
            table(("Trainer", "Variant", "Analogies", "Mean similarity"), rows),
        ],
        {"ablations": _plot(lab)},
        verdicts,
    )
