"""What the trainer minimises, and GloVe's own objective."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.typing import ArrayLike
from jaxtyping import Array

from glove_jax.errors import GloveError
from glove_jax.model.loss import cell_loss
from glove_jax.model.start import Floats, fit_biases, random_vectors
from glove_jax.params import Params


class Cell(NamedTuple):
    """What is known of a block of cells. Each array is positive, and broadcasts against their predictions."""

    count: Array  # type: ignore[assignment]  # X_ij
    word_total: Array  # the sum of row i
    context_total: Array  # the sum of column j


CellLoss = Callable[[Array, Cell], Array]


class Survey(Protocol):
    """What an objective may ask of the counts in order to choose its start."""

    cells: int
    totals: Floats  # [2, words]: the sums of the rows and of the columns

    def gradient(self, params: Params, objective: "Objective") -> tuple[float, Params]: ...


class Start(NamedTuple):
    params: Params
    scale: float  # the size of a typical cell's gradient, which sets AdaGrad's first accumulator


class Objective(struct.PyTreeNode):
    """A sum over the non-zero cells of an elementwise function of w_i . w~_j + b_i + b~_j.

    Its numbers are traced, so one compilation serves a whole sweep.
    """

    rate: ClassVar[float]  # the default learning rate, times sqrt(dim)
    learns_biases: ClassVar[tuple[bool, bool]] = (True, True)  # b and b~; one that is not learnt stays put

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        raise NotImplementedError

    def start(self, survey: Survey, dim: int, seed: int) -> Start:
        raise NotImplementedError

    def settle(self, survey: Survey, params: Params) -> Params:
        """Suit the rest of a start to vectors that came from elsewhere."""
        return params


class Glove(Objective):
    """J / 2, the cost that Stanford's tool reports."""

    x_max: ArrayLike = 100.0
    alpha: ArrayLike = 0.75
    target: str = struct.field(pytree_node=False, default="log")

    rate = 1.0

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return cell_loss(prediction, cell.count, self.x_max, self.alpha, self.target) / 2

    def _fit_biases(self, survey: Survey, word: Floats, context: Floats) -> tuple[Floats, Floats]:
        squares = Glove(self.x_max, self.alpha, self.target)  # a subclass's loss need not be quadratic
        return fit_biases(
            lambda b: np.stack(survey.gradient(Params(word, context, *b), squares)[1][2:]), len(word)
        )

    def start(self, survey: Survey, dim: int, seed: int) -> Start:
        none = np.zeros((survey.totals.shape[1], 0), np.float32)
        biases, weights = self._fit_biases(survey, none, none)
        mean_weight = float(weights[0].sum(dtype=np.float64)) / survey.cells
        if not mean_weight > 1e-12:
            raise GloveError(
                f"x_max {self.x_max:g} and alpha {self.alpha:g} give every count a weight near 0"
            )
        return Start(Params(*random_vectors(weights / mean_weight, dim, seed), *biases), mean_weight)

    def settle(self, survey: Survey, params: Params) -> Params:
        return Params(*params[:2], *self._fit_biases(survey, *params[:2])[0])


class Custom(Glove):
    """A user's function in place of GloVe's, from GloVe's start and at its rate."""

    function: CellLoss = struct.field(pytree_node=False, default=None)

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        losses = self.function(prediction, cell)
        if jnp.shape(losses) != prediction.shape:
            raise GloveError("an objective must return one loss for each prediction: do not sum them")
        return losses
