"""The objectives that GloVe is compared with, as expectations over the counts.

Each has a term on the non-zero cells, and one on every cell that pushes the other way:

    sum over X_ij > 0 of loss(s_ij, X_ij)  +  sum over all i, j of u_i v_j noise(s_ij)

Below, s_ij is the prediction, X_i a row's sum, and P_j the share of column j in the sum of X.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array

from glove_jax.model.objectives import Cell, Objective, Start, Survey
from glove_jax.model.params import Params
from glove_jax.model.start import Floats, random_vectors

LARGEST_EXPONENT = 16.0  # exp goes on as its tangent from here, where Q_ij is 9 million times P_j
ACCUMULATOR = 2.7  # in mean counts squared


def _shares(totals: Floats, power: float = 1.0) -> Floats:
    raised = np.where(totals > 0, totals.astype(np.float64) ** power, 0)
    return (raised / raised.sum()).astype(np.float32)


def _carrying(params: Params, bias: Floats, totals: Floats) -> Params:
    """In a model with no context bias, let the first dimension start out as one.

    Its two signs are opposite, so that it mostly cancels in W + W~.
    """
    params.word[:, 0], params.context[:, 0] = 1.5 * (totals[0] > 0), bias * (totals[1] > 0) / 1.5
    return params


class Contrastive(Objective):
    def steps_in_an_update(self, dim: int) -> int:
        return 2 if dim >= 200 else 1

    def noise(self, prediction: Array) -> Array:
        raise NotImplementedError

    def noise_weights(self, totals: Floats) -> Floats:
        """u and v, stacked, from the sums of the rows and of the columns."""
        raise NotImplementedError

    def _neutral(self, params: Params, totals: Floats) -> Params:
        """Change a random start so that it predicts words independent of their contexts."""
        raise NotImplementedError

    def start(self, survey: Survey, dim: int, seed: int) -> Start:
        mean_count = float(survey.totals[0].sum(dtype=np.float64)) / survey.cells
        vectors = random_vectors(survey.totals / mean_count, dim, seed)
        params = Params(*vectors, *np.zeros_like(survey.totals))
        return Start(self._neutral(params, survey.totals), ACCUMULATOR * mean_count**2)


class SkipGram(Contrastive):
    """Negative sampling (Mikolov et al. 2013), with s = w . w~ and noise q_j proportional to P_j^smoothing:

    -sum X_ij ln sigma(s_ij) - k sum X_i q_j ln sigma(-s_ij)
    """

    negatives: ArrayLike = 5.0
    smoothing: ArrayLike = 0.75

    rate = 1.5
    learns_biases = (False, False)

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return cell.count * (self.noise(prediction) - prediction)  # softplus(-s), sharing the work

    def noise(self, prediction: Array) -> Array:
        return jax.nn.softplus(prediction)

    def noise_weights(self, totals: Floats) -> Floats:
        return np.stack([self.negatives * totals[0], _shares(totals[1], self.smoothing)])  # type: ignore[arg-type]

    def _log_odds(self, totals: Floats) -> Floats:
        """ln(P_j / k q_j): the best prediction for a word that says nothing of its contexts."""
        noise = self.negatives * self.noise_weights(totals)[1]
        return np.log(np.divide(_shares(totals[1]), noise, np.ones_like(noise), where=noise > 0))

    def _neutral(self, params: Params, totals: Floats) -> Params:
        return _carrying(params, self._log_odds(totals), totals)


class IvLBL(SkipGram):
    """Noise-contrastive estimation (Mnih and Kavukcuoglu 2013): the same loss with a context bias.

    The paper's logit is w . w~ + c_j - ln(k q_j). Our b~_j stands for its last two terms together.
    """

    learns_biases = (False, True)

    def _neutral(self, params: Params, totals: Floats) -> Params:
        return params._replace(context_bias=self._log_odds(totals))


class Softmax(Contrastive):
    """The cross-entropy -sum X_ij ln Q_ij, Q_ij = softmax over j of w_i . w~_j (the paper's equation 13).

    The logarithm of a sampled normaliser would be biased, so each row learns its own, b_i. With b~_j
    fixed at -ln P_j, we minimise

        -sum X_ij (s_ij + ln P_j) + sum X_i P_j (exp(s_ij) - 1)

    which is never below the cross-entropy, and equals it at b_i = -ln sum_j exp(w_i . w~_j).
    """

    total: ArrayLike = 1.0  # the sum of X

    rate = 1.0
    learns_biases = (True, False)

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return -cell.count * (prediction + jnp.log(cell.context_total / self.total))

    def noise(self, prediction: Array) -> Array:
        # Pairs of rare words are seldom sampled, so one can drift until its exponential overflows.
        capped = jnp.minimum(prediction, LARGEST_EXPONENT)
        return jnp.exp(capped) * (1 + prediction - capped) - 1

    def noise_weights(self, totals: Floats) -> Floats:
        return np.stack([totals[0], _shares(totals[1])])

    def _neutral(self, params: Params, totals: Floats) -> Params:
        seen = totals[1] > 0
        log_share = np.log(_shares(totals[1]), np.zeros_like(totals[1]), where=seen)
        centre = log_share[seen].mean() + 1.5**2
        params = _carrying(params, log_share - centre, totals)
        return params._replace(word_bias=params.word_bias + centre, context_bias=-log_share)
