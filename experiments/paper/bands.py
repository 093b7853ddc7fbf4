"""The benchmarks' items, by how often their rarest word occurs."""

import bisect
from collections.abc import Sequence
from typing import Any

from scipy.stats import rankdata

import glove_jax
from experiments.paper.lab import Lab


def labels(lab: Lab) -> list[str]:
    edges = lab.size.bands
    return [f"under {edges[0]:,}", *map("{:,} to {:,}".format, edges, edges[1:]), f"{edges[-1]:,} and up"]


def benchmarks(lab: Lab) -> dict[str, Any]:
    """The reported ones, and "analogies LABEL" and "similarity LABEL". Pairs pool by rank in their set."""
    vocabulary, names, sets = lab.counts().vocabulary, labels(lab), lab.benchmarks
    frequency = dict(zip(vocabulary.words, vocabulary.frequencies.tolist(), strict=True))

    def band(words: Sequence[str]) -> str:
        return names[bisect.bisect(lab.size.bands, min(frequency.get(word.lower(), 0) for word in words))]

    questions = [row for rows in sets.analogies.sections.values() for row in rows]
    pairs = [
        (a, b, rank / len(benchmark.pairs))
        for benchmark in sets.similarity
        for (a, b, _), rank in zip(
            benchmark.pairs, rankdata([pair[2] for pair in benchmark.pairs]), strict=True
        )
        if a.lower() != b.lower()  # SCWS has these, and every method gives them a cosine of 1
    ]
    sections = {f"analogies {name}": [q for q in questions if band(q) == name] for name in names}
    pooled = [
        glove_jax.SimilaritySet(f"similarity {name}", [pair for pair in pairs if band(pair[:2]) == name])
        for name in names
    ]
    return {
        "analogies": glove_jax.AnalogySet(sets.analogies.name, sections),
        "similarity": [*sets.similarity, *pooled],
    }
