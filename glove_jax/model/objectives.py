"""What the trainer minimises, and GloVe's own objective."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.typing import ArrayLike
from jaxtyping import Array
from numpy.typing import NDArray

from glove_jax._support.errors import GloveError
from glove_jax.model.loss import cell_loss
from glove_jax.model.params import Params
from glove_jax.model.spectral import principal_vectors
from glove_jax.model.start import Floats, fit_biases, random_vectors

ACCUMULATOR = 5000.0  # over dim, in mean weights squared; large, so that rare words are not overfitted early
NOISE = 0.1  # of the random start, that stays beside the principal vectors


class Cell(NamedTuple):
    """What is known of a block of cells. Each array is positive, and broadcasts against their predictions."""

    count: Array  # type: ignore[assignment]  # X_ij
    word_total: Array  # the sum of row i
    context_total: Array  # the sum of column j


CellLoss = Callable[[Array, Cell], Array]


class Corner(NamedTuple):
    """X among its heaviest words, dense."""

    ids: NDArray[np.int64]
    counts: Floats


class Survey(Protocol):
    """What an objective may ask of the counts in order to choose its start."""

    cells: int
    totals: Floats  # [2, words]: the sums of the rows and of the columns
    corner: Corner

    def gradient(self, params: Params, objective: "Objective") -> tuple[float, Params]: ...


class Start(NamedTuple):
    params: Params
    accumulator: float  # AdaGrad's first, which scales as the square of the loss does


class Objective(struct.PyTreeNode):
    """A sum over the non-zero cells of an elementwise function of w_i . w~_j + b_i + b~_j.

    Its numbers are traced, so one compilation serves a whole sweep.
    """

    rate: ClassVar[float]  # the default learning rate, times sqrt(dim)
    learns_biases: ClassVar[tuple[bool, bool]] = (True, True)  # b and b~; one that is not learnt stays put

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        raise NotImplementedError

    def steps_in_an_update(self, dim: int) -> int:
        """1, 2 or 4. An update visits every parameter, so take as few as reach a cost in the same epochs."""
        raise NotImplementedError

    def masked(self, prediction: Array, cell: Cell) -> Array:
        """The losses of a block that has empty cells. Masking only afterwards would leave NaN gradients."""
        safe = jax.tree.map(lambda x: jnp.where(x > 0, x, 1), cell)
        return jnp.where(cell.count > 0, self(prediction, safe), 0).astype(prediction.dtype)

    def start(self, survey: Survey, dim: int, seed: int) -> Start:
        raise NotImplementedError

    def warm(self, survey: Survey, params: Params, seed: int) -> Params:
        """Improve on the random vectors of a start."""
        return params

    def settle(self, survey: Survey, params: Params) -> Params:
        """Suit the rest of a start to vectors that came from elsewhere."""
        return params


class Glove(Objective):
    """J / 2, the cost that Stanford's tool reports."""

    x_max: ArrayLike = 100.0
    alpha: ArrayLike = 0.75
    target: str = struct.field(pytree_node=False, default="log")

    rate = 1.5

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return cell_loss(prediction, cell.count, self.x_max, self.alpha, self.target) / 2

    def steps_in_an_update(self, dim: int) -> int:
        return 4

    @property
    def _squares(self) -> "Glove":
        """A subclass's loss need not be quadratic."""
        return Glove(self.x_max, self.alpha, self.target)

    def _fit_biases(self, survey: Survey, word: Floats, context: Floats) -> tuple[Floats, Floats]:
        def moments(biases: Floats, features: Floats) -> Floats:
            """Features ride in extra dimensions, each opposite zeros: they change no prediction."""
            zeros, k = np.zeros_like(features[0]), features.shape[-1]
            vectors = np.hstack([features[0], zeros, word]), np.hstack([zeros, features[1], context])
            grads = survey.gradient(Params(*vectors, *biases), self._squares)[1]
            return np.stack([grads.word[:, k : 2 * k], grads.context[:, :k]])

        return fit_biases(moments, survey.totals)

    def start(self, survey: Survey, dim: int, seed: int) -> Start:
        none = np.zeros((survey.totals.shape[1], 0), np.float32)
        biases, weights = self._fit_biases(survey, none, none)
        mean_weight = float(weights[0].sum(dtype=np.float64)) / survey.cells
        if not mean_weight > 1e-12:
            raise GloveError(
                f"x_max {self.x_max:g} and alpha {self.alpha:g} give every count a weight near 0"
            )
        params = Params(*random_vectors(weights / mean_weight, dim, seed), *biases)
        return Start(params, ACCUMULATOR / dim * mean_weight**2)

    def warm(self, survey: Survey, params: Params, seed: int) -> Params:
        slopes, weights = _on_corner(self._squares, survey, params)
        vectors = principal_vectors(weights, -slopes, params.word.shape[1], seed)
        for array, principal in zip(params, vectors, strict=False):
            array *= NOISE
            array[survey.corner.ids] += principal
        return params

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

    def start(self, survey: Survey, dim: int, seed: int) -> Start:
        """The accumulator follows the function's curvature, so that a multiple of a loss trains alike."""
        params, accumulator = super().start(survey, dim, seed)
        own, usual = (
            np.square(_on_corner(objective, survey, params)[1], dtype=np.float64).sum()
            for objective in (self, self._squares)
        )
        return Start(params, float(accumulator * own / usual) if own and usual else accumulator)


def _on_corner(objective: Objective, survey: Survey, params: Params) -> tuple[Floats, Floats]:
    """The slope of each of the corner's losses at b + b~, and its rise from there to b + b~ + 1."""
    ids, counts = survey.corner
    cell = Cell(counts, survey.totals[0, ids, None], survey.totals[None, 1, ids])  # type: ignore[arg-type]
    prediction = params.word_bias[ids, None] + params.context_bias[ids]
    here, further = (np.asarray(_slopes(objective, prediction + shift, cell)) for shift in (0, 1))
    return here, further - here


@jax.jit
def _slopes(objective: Objective, prediction: Array, cell: Cell) -> Array:
    return jax.grad(lambda prediction: objective.masked(prediction, cell).sum())(prediction)
