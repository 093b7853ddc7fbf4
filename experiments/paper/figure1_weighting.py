"""Figure 1: the weighting function."""

from experiments.paper.lab import Lab
from experiments.paper.report import Section
from glove_jax import plots


def section(lab: Lab) -> Section:
    return Section("Figure 1: the weighting function", [], {"figure1": plots.weighting(100, lab.size.alphas)})
