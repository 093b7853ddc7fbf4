"""Figures of vectors and of training. Each function returns a matplotlib Figure, and leaves pyplot alone."""

from glove_jax.plots.canvas import save
from glove_jax.plots.curves import learning, loss, weighting
from glove_jax.plots.maps import pairs, words

__all__ = ["learning", "loss", "pairs", "save", "weighting", "words"]
