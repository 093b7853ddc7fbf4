"""Figure 3: analogy accuracy by the size of the corpus."""

from experiments.paper import published
from experiments.paper.lab import Lab
from experiments.paper.report import PAPER_STYLE, STYLES, Section, legend, mean, panels


def section(lab: Lab) -> Section:
    fractions = lab.size.fractions
    tokens = [lab.sizes(fraction)["tokens"] for fraction in fractions]
    scores = [lab.scores(lab.small(fraction=fraction, dim=lab.size.corpus_dim)) for fraction in fractions]
    figure, (axes,) = panels(("tokens", "analogy accuracy (%)"))
    groups = {"semantic": "semantic", "syntactic": "syntactic", "overall": lab.benchmarks.analogies.name}
    for (label, group), style in zip(groups.items(), STYLES, strict=False):
        axes.plot(tokens, [mean([score.get(group)]) for score in scores], label=label, **style)
    theirs = published.BY_TOKENS
    axes.plot(
        list(theirs),
        list(theirs.values()),
        label="the paper's five corpora, d 300",
        **PAPER_STYLE | {"linestyle": ""},
    )
    axes.set(xscale="log", ylim=(0, 85))
    legend(figure)
    text = f"The corpus's start, with its whole vocabulary: one seed, {lab.size.corpus_dim} dimensions."
    return Section("Figure 3: corpus size", [text], {"figure3": figure})
