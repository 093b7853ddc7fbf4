"""What word2vec's objectives share, as expectations over the counts.

Each pulls predictions up in the non-zero cells, and pushes them down in all. Its first sum has no minimum
alone, so no init can be fitted to it, and it says for itself where to start.
"""

import abc
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

from glove_jax.model import constants
from glove_jax.model.objective import Objective, Totals
from glove_jax.model.params import Params

ByWord = Float[np.ndarray, " words"]


class Contrastive(Objective):
    default_sample = 5e-5
    fixed_biases: ClassVar[tuple[str, ...]] = ()  # the fields of Params that stay as they start
    bias_dims: ClassVar[int] = 0  # the first dimensions, that `independent` spends on a bias

    def plain_biases(self, totals: Totals) -> Totals:
        """b and b~ for vectors near zero, under `--init random`."""
        return np.zeros_like(totals)

    @abc.abstractmethod
    def independent(self, params: Params, totals: Totals) -> Params:
        """Change small random parameters so that they predict words to be independent of their contexts."""


def fixed_biases(objective: Objective) -> tuple[str, ...]:
    return objective.fixed_biases if isinstance(objective, Contrastive) else ()


def shares(totals: ByWord, power: Any = 1.0) -> ByWord:
    """totals^power, scaled to sum to 1."""
    raised = np.where(totals > 0, totals.astype(np.float64) ** power, 0)
    return (raised / raised.sum()).astype(np.float32)


def with_bias_in_first_dimension(params: Params, context_bias: ByWord, totals: Totals) -> Params:
    """For a model that learns no b~: w_i0 = c and w~_j0 = b~_j / c, whose product stands in for it."""
    params.word[:, 0] = constants.BIAS_COORDINATE * (totals[0] > 0)
    params.context[:, 0] = context_bias * (totals[1] > 0) / constants.BIAS_COORDINATE
    return params
