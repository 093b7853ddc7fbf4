"""Table 2: every method on word analogies."""

from experiments.paper import published
from experiments.paper.lab import IN_TABLES, NAMES, WORD2VEC, Lab
from experiments.paper.report import Section, cells, table, verdict

NEEDS_GENSIM = True


def section(lab: Lab) -> Section:
    name, rows = lab.benchmarks.analogies.name, []
    results = {method: [lab.scores(run) for run in lab.repeats(method)] for method in IN_TABLES}
    for method, seeds in results.items():
        epochs = lab.main_settings(method).get("epochs", "")
        scores = cells(seeds, ("semantic", "syntactic", name))
        rows.append((NAMES[method], epochs, *scores, published.ANALOGIES[method]))
    covered = lab.scores(lab.main("glove"))[f"{name} covered"]
    return Section(
        "Table 2: analogies",
        [
            f"Accuracy (%) at {lab.size.dim} dimensions, on the {covered:,} questions that are covered.",
            table(("Method", "Epochs", "Semantic", "Syntactic", "Total", "Paper, d 300"), rows),
        ],
        verdicts=[
            verdict(
                name, {NAMES[method]: [seed[name] for seed in results[method]] for method in ("glove", rival)}
            )
            for rival in (*WORD2VEC, "ivlbl")
        ],
    )
