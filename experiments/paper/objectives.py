"""A study: is the weighted log-squared error better than cross-entropy on long-tailed counts?

If it is not, are the zero cells the reason? The rivals learn from them, and GloVe's sum leaves them out.
Cross-entropy is the paper's equation 13, and SGNS is Skip-Gram with negative sampling.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import glove_jax
from experiments.paper import bands, tuning
from experiments.paper.lab import Lab, Scores
from experiments.paper.report import (
    STYLES,
    Section,
    cells,
    deviation,
    lead,
    legend,
    mean,
    panels,
    plain,
    table,
    verdict,
)
from experiments.paper.swivel import GloveWithZeros

# The same for every objective. A random init would not be fairer: from it, the rivals must spend their
# vectors on word frequency, for which GloVe has biases.
TRAINER: dict[str, Any] = {"init": "spectral", "updates": 24, "weight_decay": 0}
SAMPLE = 5e-5

GLOVE, ZEROS, RIVALS = "GloVe", "GloVe with zero cells", ("Cross-entropy", "SGNS")
ARMS: dict[str, tuple[str, dict[str, Any]]] = {
    GLOVE: ("glove", {"sample": 0, "x_max": 10}),
    ZEROS: ("glove-zeros", {"sample": 0, "zero_weight": GloveWithZeros.zero_weight}),
    "Cross-entropy": ("softmax", {"sample": 0}),
    "SGNS": ("sgns", {"sample": 0}),
    "GloVe, subsampled": ("glove", {"sample": SAMPLE, "x_max": 1}),  # the counts shrink, and so x_max does
    "Cross-entropy, subsampled": ("softmax", {"sample": SAMPLE}),
    "SGNS, subsampled": ("sgns", {"sample": SAMPLE}),
}
FACTORS = {"x_max": 10, "zero_weight": 2, "learning_rate": 2}


def _tuned(lab: Lab) -> tuple[dict[str, dict[str, Any]], list[Sequence[str]]]:
    """Each arm's best settings, and a row for each that was tuned: first its own, and then its rate."""
    best, rows = {}, []
    for arm, (method, own) in ARMS.items():
        settings = lab.size.study | TRAINER | own | ({"x_max": best[GLOVE]["x_max"]} if arm == ZEROS else {})
        for name in (*(name for name in own if name in FACTORS), "learning_rate"):
            start = settings.get(name) or lab.run(method, **settings).config["settings"][name]
            settings, tried = tuning.climb(lab, method, settings, name, start, FACTORS[name])
            scores = (f"{v:.3g}: {f'{s:.1f}' if s > -math.inf else 'diverged'}" for v, s in tried.items())
            rows.append((arm, name, f"{settings.get(name, start):.3g}", ", ".join(scores)))
        best[arm] = settings
    return best, rows


def gap_closed(measure: str, rival: str, values: Mapping[str, Sequence[float | None]]) -> str:
    """How much of a rival's lead over GloVe the zero cells win back. `values` has each arm's seeds."""
    gap, gain = (lead(values[arm], values[GLOVE]) for arm in (rival, ZEROS))
    if gap is None or gap < 0:
        return f"- {plain(measure)}: {rival} has no clear lead over GloVe, so there is no gap to close."
    start = f"- {plain(measure)}: {rival} leads GloVe by {gap:.1f} points"
    if gain is None:
        return f"{start}. The effect of the zero cells is within the seeds' spread."
    if gain < 0:
        return f"{start}. The zero cells widen that gap by {-gain:.1f}."
    return f"{start}. The zero cells add {gain:.1f}, which closes {gain / gap:.0%} of that gap."


def _verdicts(results: dict[str, list[Scores]], overall: list[str], rare: list[str]) -> Iterator[str]:
    def values(measure: str, *arms: str) -> dict[str, list[float | None]]:
        return {arm: [seed[measure] for seed in results[arm]] for arm in arms}

    pairs = [(f"{GLOVE}{how}", f"{rival}{how}") for how in ("", ", subsampled") for rival in RIVALS]
    for pair in (*pairs, (GLOVE, ZEROS)):
        yield from (verdict(measure, values(measure, *pair)) for measure in (*overall, *rare))
    for measure in rare:
        yield from (gap_closed(measure, rival, values(measure, GLOVE, ZEROS, rival)) for rival in RIVALS)


def _plot(results: dict[str, list[Scores]], labels: list[str]) -> Figure:
    across = "occurrences of the rarest word"
    figure, row = panels((across, "analogy accuracy (%)"), (across, "similarity (Spearman x 100)"))
    for axes, kind in zip(row, ("analogies", "similarity"), strict=True):
        for k, (arm, style) in enumerate(zip(ARMS, STYLES, strict=True)):
            values = [[seed[f"{kind} {label}"] for seed in results[arm]] for label in labels]
            x = np.arange(len(labels)) + 0.03 * (k - len(ARMS) // 2)  # apart, so that the bars show
            axes.errorbar(x, [*map(mean, values)], [*map(deviation, values)], label=arm, capsize=2, **style)
        axes.set_xticks(range(len(labels)), labels)
    legend(figure)
    return figure


def section(lab: Lab) -> Section:
    labels, banded = bands.labels(lab), bands.benchmarks(lab)

    def scored(method: str, settings: dict[str, Any]) -> list[Scores]:
        seeds = []
        for seed in lab.size.seeds:
            with suppress(glove_jax.Diverged):  # the best rate on one seed may be too much for another
                scores = lab.scores(lab.run(method, seed=seed, **settings), "bands", **banded)
                seeds.append(scores | lab.headline(scores))
        return seeds

    best, tuning_rows = _tuned(lab)
    results = {arm: scored(method, best[arm]) for arm, (method, _) in ARMS.items()}
    results["GloVe at our defaults"] = scored("glove", lab.size.study)

    overall, rare_set = ["analogies", "similarity"], lab.benchmarks.similarity[-1].name
    by_band = [f"{kind} {label}" for kind in overall for label in labels]
    covered = ["Items", *(f"{results[GLOVE][0][f'{band} covered']:,}" for band in by_band)]
    rare = [rare_set, *(f"{kind} {labels[0]}" for kind in overall)]
    tuners = plain(" and ".join(benchmark.name for benchmark in lab.benchmarks.tuning.values()))

    def rows(columns: list[str]) -> list[Sequence[str]]:
        lost = {arm: len(lab.size.seeds) - len(seeds) for arm, seeds in results.items()}
        names = {arm: f"{arm} (without {n} that diverged)" if n else arm for arm, n in lost.items()}
        return [(names[arm], *cells(seeds, columns)) for arm, seeds in results.items()]

    return Section(
        "Least squares against cross-entropy",
        [
            "Every objective has {dim} dimensions, {epochs} epochs of {updates} updates, no weight decay "
            "and `--init {init}`: principal vectors for the frequent words, from its own target. The last "
            "row has our defaults instead. Subsampled is `--sample {sample:g}`.".format(
                **lab.size.study, **TRAINER, sample=SAMPLE
            ),
            "With zero cells, GloVe's loss gains Swivel's soft hinge, c f(1) ln(1 + exp s), for each pair "
            "that never occurs. c is `zero_weight`, and x_max is GloVe's. Its init is fitted to the "
            "non-zero cells alone, which does not favour it.",
            table(("Objective", "Analogies", "Mean similarity", rare_set), rows([*overall, rare_set])),
            "By how often an item's rarest word occurs, with the similarity sets pooled by rank:",
            table(("Objective", *map(str.capitalize, by_band)), [*rows(by_band), covered]),
            f"Each setting was raised or lowered for as long as that raised the mean of {tuners} on "
            f"one seed, by at most {lab.size.steps} steps:",
            table(("Objective", "Setting", "Chosen", "Tuning score by value"), tuning_rows),
        ],
        {"objectives": _plot(results, labels)},
        list(_verdicts(results, overall, rare)),
    )
