"""A study: is the weighted log-squared error better than cross-entropy on long-tailed counts?

The counts, the model's size, the epochs and the trainer are the same for all. Each objective's rate is
doubled or halved for as long as that helps on benchmarks that are not reported, which also choose GloVe's
x_max. Cross-entropy is the paper's equation 13, and SGNS is Skip-Gram with negative sampling.
"""

import bisect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import rankdata

import glove_jax
from experiments.paper.lab import Lab, Scores
from experiments.paper.report import STYLES, Section, cells, deviation, legend, mean, panels, table, verdict

ARMS: dict[str, dict[str, Any]] = {
    "GloVe": {},
    "Cross-entropy": {"method": "softmax", "sample": 0},
    "SGNS": {"method": "sgns", "sample": 0},
    "GloVe, subsampled": {"sample": 5e-5},
    "Cross-entropy, subsampled": {"method": "softmax"},
    "SGNS, subsampled": {"method": "sgns"},
}


def _tuned(lab: Lab, arm: dict[str, Any]) -> tuple[dict[str, Any], dict[int, float]]:
    """The arm at its best, and the tuning score for each power of 2 times the default rate that was tried."""

    def score(settings: dict[str, Any]) -> float:
        try:
            scores = lab.scores(lab.small(**settings), "tuning", **lab.benchmarks.tuning)
        except glove_jax.Diverged:
            return -math.inf
        return mean(scores[benchmark.name] for benchmark in lab.benchmarks.tuning.values())

    if "method" not in arm:  # subsampling shrinks the counts, and with them the best x_max
        x_maxes = [x_max / 10 if arm else x_max for x_max in lab.size.x_maxes]
        arm = max((arm | {"x_max": x_max} for x_max in x_maxes), key=score)
    default, tried, best = lab.small(**arm).config["settings"]["learning_rate"], {}, 0

    def at(power: int) -> dict[str, Any]:
        return arm | ({"learning_rate": round(default * 2**power, 5)} if power else {})

    while untried := [
        p for p in (best, best - 1, best + 1) if p not in tried and abs(p) <= lab.size.doublings
    ]:
        tried |= {power: score(at(power)) for power in untried}
        best = max(tried, key=tried.__getitem__)
    return at(best), dict(sorted(tried.items()))


def _by_band(lab: Lab, labels: list[str]) -> dict[str, Any]:
    """The benchmarks' items by the frequency of their rarest word. Pairs pool by rank in their set."""
    vocabulary = lab.counts().vocabulary
    frequency = dict(zip(vocabulary.words, vocabulary.frequencies.tolist(), strict=True))

    def band(words: Sequence[str]) -> str:
        return labels[bisect.bisect(lab.size.bands, min(frequency.get(word.lower(), 0) for word in words))]

    questions = [row for rows in lab.benchmarks.analogies.sections.values() for row in rows]
    pairs = [
        (a, b, rank / len(benchmark.pairs))
        for benchmark in lab.benchmarks.similarity
        for (a, b, _), rank in zip(
            benchmark.pairs, rankdata([pair[2] for pair in benchmark.pairs]), strict=True
        )
        if a.lower() != b.lower()  # SCWS has these, and every method gives them a cosine of 1
    ]
    return {
        "analogies": [
            glove_jax.AnalogySet(f"analogies {label}", {"all": [q for q in questions if band(q) == label]})
            for label in labels
        ],
        "similarity": [
            glove_jax.SimilaritySet(f"similarity {label}", [p for p in pairs if band(p[:2]) == label])
            for label in labels
        ],
    }


def _plot(results: dict[str, list[Scores]], banded: dict[str, Any], labels: list[str]) -> Figure:
    across = "occurrences of the rarest word"
    figure, row = panels((across, "analogy accuracy (%)"), (across, "similarity (Spearman x 100)"))
    for axes, sets in zip(row, banded.values(), strict=True):
        for k, (name, style) in enumerate(zip(ARMS, STYLES, strict=True)):
            values = [[seed[band.name] for seed in results[name]] for band in sets]
            x = np.arange(len(sets)) + 0.03 * (k - 2.5)  # apart, so that the bars show
            axes.errorbar(x, [*map(mean, values)], [*map(deviation, values)], label=name, capsize=2, **style)
        axes.set_xticks(range(len(labels)), labels)
    legend(figure)
    return figure


def section(lab: Lab) -> Section:
    edges = lab.size.bands
    labels = [f"under {edges[0]:,}", *map("{:,} to {:,}".format, edges, edges[1:]), f"{edges[-1]:,} and up"]
    banded, rates = _by_band(lab, labels), []

    def scored(arm: dict[str, Any]) -> list[Scores]:
        runs = [lab.small(seed, **arm) for seed in lab.size.seeds]
        return [lab.scores(r) | lab.headline(lab.scores(r)) | lab.scores(r, "bands", **banded) for r in runs]

    results = {"GloVe, untuned": scored({})}  # tuning on one seed can pick a setting that is no better
    for name, arm in ARMS.items():
        arm, tried = _tuned(lab, arm)
        results[name], settings = scored(arm), lab.small(**arm).config["settings"]
        scores = ", ".join(f"x {2.0**power:g}: {score:.1f}" for power, score in tried.items())
        x_max = f"{arm['x_max']:g}" if "x_max" in arm else ""
        rates.append((name, x_max, f"{settings['learning_rate']:.3f}", scores))

    overall = ["analogies", "similarity", lab.benchmarks.similarity[-1].name]
    bands = [band.name for sets in banded.values() for band in sets]
    covered = ["Items", *(results["GloVe"][0][f"{band} covered"] for band in bands)]
    rare = [*overall, *(sets[0].name for sets in banded.values())]
    rivals = [
        (f"GloVe{how}", f"{name}{how}") for how in ("", ", subsampled") for name in ("Cross-entropy", "SGNS")
    ]
    verdicts = [
        verdict(measure, {name: [seed[measure] for seed in results[name]] for name in pair})
        for pair in rivals
        for measure in rare
    ]
    return Section(
        "Least squares against cross-entropy",
        [
            f"At {lab.small_settings}.",
            table(
                ("Objective", *overall), [(name, *cells(seeds, overall)) for name, seeds in results.items()]
            ),
            table(
                ("Objective", *bands),
                [*((name, *cells(seeds, bands)) for name, seeds in results.items()), covered],
            ),
            table(("Objective", "x_max", "Rate", "Tuning score by multiple of the default rate"), rates),
            "\n".join(verdicts),
        ],
        {"objectives": _plot(results, banded, labels)},
    )
