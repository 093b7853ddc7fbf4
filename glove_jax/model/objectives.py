"""What the trainer minimises: a sum over non-zero cells of an elementwise function."""

from collections.abc import Callable
from typing import NamedTuple

from flax import struct
from jax.typing import ArrayLike
from jaxtyping import Array

from glove_jax.model.loss import cell_loss


class Cell(NamedTuple):
    """What is known of a block of cells. Each array broadcasts against their predictions, and is positive."""

    count: Array  # type: ignore[assignment]  # X_ij
    word_total: Array  # the sum of row i
    context_total: Array  # the sum of column j


Objective = Callable[[Array, Cell], Array]


class Glove(struct.PyTreeNode):
    """J / 2, the cost that Stanford's tool reports. One compilation serves every x_max and alpha."""

    x_max: ArrayLike = 100.0
    alpha: ArrayLike = 0.75
    target: str = struct.field(pytree_node=False, default="log")

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return cell_loss(prediction, cell.count, self.x_max, self.alpha, self.target) / 2
