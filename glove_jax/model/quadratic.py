"""Any objective as weighted least squares, which is what an init can be fitted to."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from glove_jax.model import constants
from glove_jax.model.objective import Cell, Objective, slopes


class Parabola(Objective):
    """weight (s - target)^2 / 2, with each cell's target and weight taken from another objective's minimum.

    It leaves out any sum over all cells.
    """

    objective: Objective
    is_exact: bool = False  # the objective is a parabola already, so no search is needed

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        if self.is_exact:
            return self.objective(prediction, cell)
        low, at_low, at_high = bracket_minimum(self.objective, cell, prediction.shape)
        weight = jnp.maximum(at_high - at_low, 0)  # the secant of the slope, and below its root
        target = low + jnp.clip(-at_low / jnp.where(weight > 0, weight, 1), 0, 1)
        return weight * (prediction - target) ** 2 / 2


def bracket_minimum(objective: Objective, cell: Cell, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Bisect around ln X for where the slope turns positive: `low`, and the slopes at low and low + 1."""
    width = 2**constants.BISECTIONS
    low = jnp.broadcast_to(jnp.log(cell.count), shape) + (1 - width) / 2
    while (width := width // 2) >= 1:
        low = jnp.where(slopes(objective, low + width, cell) <= 0, low + width, low)
    return jax.lax.stop_gradient((low, slopes(objective, low, cell), slopes(objective, low + 1, cell)))
