"""Equations 17 to 22: if X falls as rank^-a with a > 1, its non-zero cells grow as tokens^(1/a)."""

import numpy as np

from experiments.paper import published
from experiments.paper.lab import Lab
from experiments.paper.report import PAPER_STYLE, STYLES, Section, legend, panels, table

LEVELS = 2.0 ** np.arange(-4, 36, 0.5)
CELLS_AT_A_TIME = 1 << 22


def _ranks(lab: Lab) -> list[int]:
    """How many cells are at least as large as each level."""
    counts = lab.counts()
    parts = np.array_split(counts.rows.values, counts.cells // CELLS_AT_A_TIME + 1)
    between = sum(np.histogram(part * counts.unit, [*LEVELS, np.inf])[0] for part in parts)
    return np.cumsum(np.flip(between))[::-1].tolist()


def section(lab: Lab) -> Section:
    ranks = np.array(_ranks(lab))
    fitted = (LEVELS >= 1) & (ranks >= 10)  # below 1, X is mostly the distance of a single pair
    slope, level = np.polyfit(np.log(ranks[fitted]), np.log(LEVELS[fitted]), 1)
    tokens, cells = np.array([[*lab.sizes(fraction).values()] for fraction in lab.size.fractions]).T
    growth = np.polyfit(np.log(tokens), np.log(cells), 1)[0]

    figure, (left, right) = panels(("rank of the cell", "count X"), ("tokens", "non-zero cells"))
    left.loglog(ranks[ranks > 0], LEVELS[ranks > 0], label="measured", markersize=3, **STYLES[0])
    left.loglog(
        ranks[fitted], np.exp(level) * ranks[fitted] ** slope, label="fit", **STYLES[1] | {"marker": ""}
    )
    right.loglog(tokens, cells, **STYLES[0])
    theirs = cells[0] * (tokens / tokens[0]) ** (1 / published.POWER)
    right.loglog(tokens, theirs, label="the paper's exponent, 0.8", **PAPER_STYLE | {"marker": ""})
    right.tick_params(which="minor", labelbottom=False)  # they collide within one decade
    legend(figure)
    rows = [
        ("a, fitted where X is at least 1 and the rank at least 10", f"{-slope:.2f}", published.POWER),
        ("The growth exponent that follows, min(1, 1 / a)", f"{min(1, -1 / slope):.2f}", 1 / published.POWER),
        ("The growth exponent measured, at a fixed vocabulary", f"{growth:.2f}", ""),
    ]
    return Section("The power law of X", [table(("", "Here", "Paper"), rows)], {"power-law": figure})
