"""Table 4: named-entity recognition with each method's vectors, against discrete features alone."""

from functools import partial
from pathlib import Path
from typing import Any

import glove_jax
from experiments.paper import published
from experiments.paper.lab import IN_TABLES, NAMES, Lab, digest, path_of
from experiments.paper.report import Section, spread, table

NEEDS_GENSIM = True


def section(lab: Lab) -> Section:
    def tagged(name: str, vectors: Any) -> list[dict[str, Any]]:
        def score(benchmark: glove_jax.EntitySet) -> dict[str, Any]:
            return glove_jax.evaluate(vectors, ner=benchmark).to_json()["ner"][0]

        return [lab.remember(f"{name}/ner-{digest(b)}", partial(score, b)) for b in lab.benchmarks.ner]

    def row(label: str, scores: list[dict[str, Any]], theirs: object) -> list[object]:
        cells: list[object] = []
        for score in scores:
            low, high = (100 * end for end in score["gain_interval"])
            cells += spread([score["f1"]]), f"{low:+.1f} to {high:+.1f}"
        return [label, *cells, theirs]

    paths = {method: path_of(lab.main(method, dim=lab.size.ner_dim)) for method in IN_TABLES}
    results = {method: tagged(path.name, path) for method, path in paths.items()}
    rows = [row(NAMES[name], scores, published.CONLL_TEST.get(name, "")) for name, scores in results.items()]
    alone = (cell for score in results["glove"] for cell in (spread([score["discrete"]]), ""))
    rows.insert(0, ["Discrete", *alone, published.CONLL_TEST["discrete"]])
    if lab.released:
        vectors = glove_jax.load(lab.released)
        key = digest([len(vectors), vectors.matrix[:: len(vectors) // 100 + 1].tolist()])
        rows.append(row(Path(lab.released).name, tagged(f"released-{key}", vectors), ""))
    columns = (column for benchmark in lab.benchmarks.ner for column in (benchmark.name, "Gain"))
    return Section(
        "Table 4: named entities",
        [
            f"Test F1, with {lab.size.ner_dim} dimensions and one seed. The gain over discrete features is a "
            "95% interval from a bootstrap over the test sentences.",
            table(("Features", *columns, "Paper, CoNLL-2003, d 50"), rows),
        ],
    )
