"""Table 1: ratios of co-occurrence probabilities."""

from experiments.paper import published
from experiments.paper.lab import Lab
from experiments.paper.report import Section, table


def section(lab: Lab) -> Section:
    a, b, *probes = lab.probes
    found = lab.counts().ratios(a, b, probes)
    theirs = published.RATIOS if (a, b) == ("ice", "steam") else {}
    rows = [
        (word, f"{p:.1e}", f"{q:.1e}", f"{ratio:.3g}", theirs.get(word, ""))
        for word, p, q, ratio in zip(found.probes, found.given_a, found.given_b, found.ratio, strict=True)
    ]
    header = "k", f"P(k given {a})", f"P(k given {b})", "Ratio", "Paper's ratio"
    return Section("Table 1: probability ratios", [table(header, rows)])
