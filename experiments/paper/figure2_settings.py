"""Figure 2: analogy accuracy by dimension, and by window for symmetric and left contexts."""

from experiments.paper import published
from experiments.paper.lab import Lab
from experiments.paper.report import PAPER_STYLE, STYLES, Section, cells, legend, mean, panels, table, verdict


def section(lab: Lab) -> Section:
    size = lab.size
    groups = {"semantic": "semantic", "syntactic": "syntactic", "overall": lab.benchmarks.analogies.name}
    curves = [({dim: lab.small(dim=dim) for dim in size.dims}, published.BY_DIM)] + [
        ({window: lab.small(window=window, context=context) for window in size.windows}, theirs)
        for context, theirs in published.BY_WINDOW.items()
    ]
    across = "dimension", "window, symmetric context", "window, left context"
    figure, row = panels(*((label, "analogy accuracy (%)") for label in across))
    for axes, (runs, theirs) in zip(row, curves, strict=True):
        for (label, group), style in zip(groups.items(), STYLES, strict=False):
            axes.plot(
                list(runs),
                [mean([lab.scores(run).get(group)]) for run in runs.values()],
                label=label,
                **style,
            )
        axes.plot(
            list(theirs), list(theirs.values()), label="overall in the paper (6B tokens)", **PAPER_STYLE
        )
        axes.set_ylim(0, 85)
    legend(figure)

    widest = size.windows[-1]
    results = {
        context: [lab.scores(lab.small(seed, window=widest, context=context)) for seed in size.seeds]
        for context in published.BY_WINDOW
    }
    rows = [
        (context, *cells(seeds, groups.values()), published.BY_WINDOW[context].get(widest, ""))
        for context, seeds in results.items()
    ]
    verdicts = [
        verdict(label, {context: [seed.get(group) for seed in seeds] for context, seeds in results.items()})
        for label, group in groups.items()
    ]
    return Section(
        "Figure 2: dimension, window and context",
        [
            f"The plots have one seed, and vary one thing from {lab.small_settings}. "
            f"The paper's windows are at 100 dimensions. At window {widest}:",
            table(("Context", "Semantic", "Syntactic", "Overall", "Paper, d 100"), rows),
        ],
        {"figure2": figure},
        verdicts,
    )
