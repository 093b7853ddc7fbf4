"""GloVe's objective."""

from jaxtyping import Array

from glove_jax._support.options import option
from glove_jax.model.loss import TARGETS, cell_loss
from glove_jax.model.objective import Cell, Objective


class Glove(Objective, name="glove"):
    """f(X_ij) (s_ij - t(X_ij))^2 / 2: half of the paper's equation 8, as Stanford's tool reports it."""

    x_max: float = option(100.0, float, "the count from which the weight is 1", least=1e-6, most=1e12)
    alpha: float = option(0.75, float, "the weight's exponent", least=0, most=10)
    target: str = option("log", str, "fit ln X or ln(1 + X)", choices=tuple(TARGETS))

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return cell_loss(prediction, cell.count, self.x_max, self.alpha, self.target) / 2
