"""Table 4: named-entity recognition with each method's vectors, against discrete features alone."""

from functools import partial
from pathlib import Path
from typing import Any

import glove_jax
from experiments.paper import published
from experiments.paper.lab import NAMES, Lab
from experiments.paper.report import Section, spread, table

NEEDS_GENSIM = True


def section(lab: Lab) -> Section:
    def tagged(name: str, vectors: Any) -> list[dict[str, Any]]:
        def score(benchmark: glove_jax.EntitySet) -> dict[str, Any]:
            return glove_jax.evaluate(vectors, ner=benchmark).to_json()["ner"][0]

        return [lab.remember(f"{name}/ner-{b.name}", partial(score, b)) for b in lab.benchmarks.ner]

    rows, seeds = [], []
    for method, label in NAMES.items():
        seeds = [tagged(lab.name(run), run.path) for run in lab.repeats(method, dim=lab.size.ner_dim)]
        ours = (spread(score["f1"] for score in scores) for scores in zip(*seeds, strict=True))
        rows.append((label, *ours, published.CONLL_TEST.get(method, "")))
    rows.insert(
        0, ("Discrete", *(spread([s["discrete"]]) for s in seeds[0]), published.CONLL_TEST["discrete"])
    )
    if lab.released:
        name = Path(lab.released).name
        rows.append((name, *(spread([s["f1"]]) for s in tagged(f"released/{name}", lab.released)), ""))
    header = "Features", *(benchmark.name for benchmark in lab.benchmarks.ner), "Paper, CoNLL-2003, d 50"
    return Section(
        "Table 4: named entities", [f"Test F1, with {lab.size.ner_dim} dimensions.", table(header, rows)]
    )
