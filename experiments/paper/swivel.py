"""GloVe with Swivel's term for the zero cells, written as any user's objective would be."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import glove_jax
from glove_jax import Cell


class GloveWithZeros(glove_jax.Objective):
    """sum over X_ij > 0 of f(X_ij) (s_ij - ln X_ij)^2 / 2  +  c f(1) sum over X_ij = 0 of ln(1 + exp s_ij)

    Swivel (Shazeer et al. 2016) fits pointwise mutual information, and gives a zero cell the soft hinge
    ln(1 + exp(prediction - what a count of 1 would make its target)). GloVe's target there is ln 1 = 0.

    c is `zero_weight`: a zero cell's weight, over that of a cell whose count is 1. Swivel's is 1 / 0.35. The
    fitted init sees only `__call__`, and from a c of about 1 it starts too high to recover.
    """

    x_max: float = 100.0
    alpha: float = 0.75
    zero_weight: float = 0.25

    def _hinge(self, prediction: jax.Array) -> jax.Array:
        return self.zero_weight * glove_jax.weight(1.0, self.x_max, self.alpha) * jax.nn.softplus(prediction)

    def __call__(self, prediction: jax.Array, cell: Cell) -> jax.Array:
        error = prediction - jnp.log(cell.count)
        squared = glove_jax.weight(cell.count, self.x_max, self.alpha) * error**2 / 2
        return squared - self._hinge(prediction)  # which `all_cells` adds to these cells too

    def all_cells_weights(self, totals: Any) -> Any:
        """Frequent words have most of the hinge's sum, so they are sampled more often."""
        return np.sqrt(totals)

    def all_cells(self, prediction: jax.Array, cell: Cell) -> jax.Array:
        """Divided by those weights, so that every zero cell counts alike."""
        return self._hinge(prediction) * (1 / jnp.sqrt(cell.word_total)) * (1 / jnp.sqrt(cell.context_total))
