"""Table 3: every method on word similarity, with each dimension normalised first, as in the paper."""

from experiments.paper import published
from experiments.paper.lab import NAMES, Lab
from experiments.paper.report import Section, cells, table

NEEDS_GENSIM = True


def section(lab: Lab) -> Section:
    names, rows = [benchmark.name for benchmark in lab.benchmarks.similarity], []
    seeds = []
    for method, label in NAMES.items():
        seeds = [
            lab.scores(run, "normalised", analogies=None, normalize_columns=True)
            for run in lab.repeats(method)
        ]
        theirs = dict(zip(published.SIMILARITY_SETS, published.SIMILARITY.get(method, ()), strict=False))
        ours = zip(names, cells(seeds, names), strict=True)
        rows.append((label, *(f"{cell} ({theirs[name]})" if name in theirs else cell for name, cell in ours)))
    rows.append(("Pairs covered", *(seeds[0][f"{name} covered"] for name in names)))
    return Section(
        "Table 3: similarity",
        [
            f"Spearman's correlation (x 100) at {lab.size.dim} dimensions. In brackets, the paper's at 300.",
            table(("Method", *names), rows),
        ],
    )
