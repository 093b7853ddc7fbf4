"""The softmax's cross-entropy. X_i is a row's sum, and P_j the share of column j in the sum of X."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from glove_jax.model import constants
from glove_jax.model.contrastive import Contrastive, shares, with_bias_in_first_dimension
from glove_jax.model.objective import Cell, Totals
from glove_jax.model.params import Params


class Softmax(Contrastive, name="softmax"):
    """-sum X_ij ln Q_ij, where Q_ij = softmax over j of w_i . w~_j (the paper's equation 13).

    The logarithm of a sampled normaliser would be biased, so each row learns its own, b_i. With b~_j
    fixed at -ln P_j, we minimise

        -sum X_ij (s_ij + ln P_j) + sum X_i P_j (exp(s_ij) - 1)

    which is never below the cross-entropy, and equals it at b_i = -ln sum_j exp(w_i . w~_j).
    """

    default_rate = 1.0
    fixed_biases = ("context_bias",)
    bias_dims = 1

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return -cell.count * (prediction + jnp.log(cell.context_total / cell.total))

    def all_cells(self, prediction: Array, cell: Cell) -> Array:
        capped = jnp.minimum(prediction, constants.LARGEST_EXPONENT)
        return jnp.exp(capped) * (1 + prediction - capped) - 1

    def all_cells_weights(self, totals: Totals) -> Totals:
        return np.stack([totals[0], shares(totals[1])])

    def plain_biases(self, totals: Totals) -> Totals:
        seen = totals[1] > 0
        log_share = np.log(shares(totals[1]), np.zeros_like(totals[1]), where=seen)
        return np.stack([np.full_like(log_share, -np.log(seen.sum())), -log_share])

    def independent(self, params: Params, totals: Totals) -> Params:
        log_share = -self.plain_biases(totals)[1]
        centre = (
            log_share[totals[1] > 0].mean() + constants.BIAS_COORDINATE**2
        )  # so that w_0 + w~_0 is near 0
        params = with_bias_in_first_dimension(params, log_share - centre, totals)
        return params._replace(word_bias=params.word_bias + centre, context_bias=-log_share)
