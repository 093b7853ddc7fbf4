"""Table 2: every method on word analogies."""

from experiments.paper import published
from experiments.paper.lab import NAMES, Lab
from experiments.paper.report import Section, cells, table

NEEDS_GENSIM = True


def section(lab: Lab) -> Section:
    name, rows = lab.benchmarks.analogies.name, []
    for method, label in NAMES.items():
        seeds = [lab.scores(run) for run in lab.repeats(method)]
        epochs = lab.size.methods.get(method, {}).get("epochs", "")
        rows.append(
            (label, epochs, *cells(seeds, ("semantic", "syntactic", name)), published.ANALOGIES[method])
        )
    covered = lab.scores(lab.main("glove"))[f"{name} covered"]
    return Section(
        "Table 2: analogies",
        [
            f"Accuracy (%) at {lab.size.dim} dimensions, on the {covered:,} questions that are covered.",
            table(("Method", "Epochs", "Semantic", "Syntactic", "Total", "Paper, d 300"), rows),
        ],
    )
