"""Table 3: every method on word similarity, with each dimension normalised first, as in the paper."""

from experiments.paper import published
from experiments.paper.lab import IN_TABLES, NAMES, WORD2VEC, Lab
from experiments.paper.report import Section, cells, table, verdict

NEEDS_GENSIM = True


def section(lab: Lab) -> Section:
    names, rows = [benchmark.name for benchmark in lab.benchmarks.similarity], []
    results = {
        method: [
            lab.scores(run, "normalised", analogies=None, normalize_columns=True)
            for run in lab.repeats(method)
        ]
        for method in IN_TABLES
    }
    for method, seeds in results.items():
        theirs = dict(zip(published.SIMILARITY_SETS, published.SIMILARITY.get(method, ()), strict=False))
        ours = zip(names, cells(seeds, names), strict=True)
        rows.append(
            (NAMES[method], *(f"{cell} ({theirs[name]})" if name in theirs else cell for name, cell in ours))
        )
    rows.append(("Pairs covered", *(results["glove"][0][f"{name} covered"] for name in names)))
    return Section(
        "Table 3: similarity",
        [
            f"Spearman's correlation (x 100) at {lab.size.dim} dimensions, with columns normalised. "
            "In brackets, the paper's at 300.",
            table(("Method", *names), rows),
        ],
        verdicts=[
            verdict(
                name, {NAMES[method]: [seed[name] for seed in results[method]] for method in ("glove", rival)}
            )
            for rival in WORD2VEC
            for name in names
        ],
    )
