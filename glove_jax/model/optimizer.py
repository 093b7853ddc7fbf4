"""The default optimiser."""

from typing import Any

import optax
from flax import struct
from jax.typing import ArrayLike

from glove_jax.model.params import Params

BIAS_RATE = 0.05  # of the vectors' rate; at the full rate, analogies lose over a point


class Adagrad(struct.PyTreeNode):
    """`optax.adagrad` with slower biases, as a pytree, so that a new rate needs no new compilation.

    The objective chooses the first accumulator. The C tool's is fixed, but gradients scale with the
    weights f(X): a fixed one trains more slowly as x_max grows, and biases an ablation.
    """

    rate: ArrayLike
    accumulator: ArrayLike

    def _optax(self) -> optax.GradientTransformation:
        def adagrad(rate: Any) -> optax.GradientTransformation:
            return optax.adagrad(rate, self.accumulator, eps=0.0)  # type: ignore[arg-type]

        rules = {"vectors": adagrad(self.rate), "biases": adagrad(BIAS_RATE * self.rate)}
        return optax.partition(rules, Params("vectors", "vectors", "biases", "biases"))  # type: ignore[arg-type]

    def init(self, params: Params) -> optax.OptState:
        return self._optax().init(params)

    def update(self, grads: Params, state: optax.OptState, params: Params) -> tuple[Any, optax.OptState]:
        return self._optax().update(grads, state, params)
