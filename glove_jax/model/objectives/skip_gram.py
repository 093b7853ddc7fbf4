"""Negative sampling and noise-contrastive estimation.

X_i is a row's sum, P_j the share of column j in the sum of X, and the noise q_j is proportional to
P_j^smoothing.
"""

import jax
import numpy as np
from jaxtyping import Array

from glove_jax._support.options import option
from glove_jax.model.contrastive import ByWord, Contrastive, shares, with_bias_in_first_dimension
from glove_jax.model.objective import Cell, Totals
from glove_jax.model.params import Params


class SkipGram(Contrastive, name="sgns"):
    """Skip-Gram with k negative samples (Mikolov et al. 2013), where s = w . w~:

    -sum X_ij ln sigma(s_ij) - k sum X_i q_j ln sigma(-s_ij)
    """

    negatives: float = option(5.0, float, "noise pairs to a real pair", least=0.01, most=10_000)
    smoothing: float = option(0.75, float, "noise follows frequency to this power", least=0, most=2)

    fixed_biases = ("word_bias", "context_bias")
    bias_dims = 1

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return cell.count * (
            jax.nn.softplus(prediction) - prediction
        )  # softplus(-s), sharing work with below

    def all_cells(self, prediction: Array, cell: Cell) -> Array:
        return jax.nn.softplus(prediction)

    def all_cells_weights(self, totals: Totals) -> Totals:
        return np.stack([self.negatives * totals[0], shares(totals[1], self.smoothing)])

    def log_odds(self, totals: Totals) -> ByWord:
        """ln(P_j / k q_j): the best prediction for a word that says nothing of its contexts."""
        noise = self.negatives * self.all_cells_weights(totals)[1]
        return np.log(np.divide(shares(totals[1]), noise, np.ones_like(noise), where=noise > 0))

    def independent(self, params: Params, totals: Totals) -> Params:
        return with_bias_in_first_dimension(params, self.log_odds(totals), totals)


class IvLBL(SkipGram, name="ivlbl"):
    """Noise-contrastive estimation (Mnih and Kavukcuoglu 2013): the same loss with a context bias.

    The paper's logit is w . w~ + c_j - ln(k q_j). Our b~_j stands for its last two terms together.
    """

    fixed_biases = ("word_bias",)
    bias_dims = 0

    def independent(self, params: Params, totals: Totals) -> Params:
        return params._replace(context_bias=self.log_odds(totals))
