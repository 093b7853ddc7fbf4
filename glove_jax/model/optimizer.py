"""The default optimiser."""

from typing import Any

import optax
from flax import struct
from jax.typing import ArrayLike

from glove_jax.params import Params

BIAS_RATE = 0.05  # of the vectors' rate; at the full rate, analogies lose over a point
ACCUMULATOR = 0.3  # times the square of a typical cell's gradient


class Adagrad(struct.PyTreeNode):
    """`optax.adagrad` with slower biases, as a pytree, so that a new rate needs no new compilation.

    Gradients scale with the weights f(X), so the first accumulator does too. A constant one would
    train more slowly as x_max grows, and bias an ablation.
    """

    rate: ArrayLike
    scale: ArrayLike

    def _optax(self) -> optax.GradientTransformation:
        def adagrad(rate: Any) -> optax.GradientTransformation:
            return optax.adagrad(rate, ACCUMULATOR * self.scale**2, eps=0.0)  # type: ignore[arg-type]

        rules = {"vectors": adagrad(self.rate), "biases": adagrad(BIAS_RATE * self.rate)}
        return optax.partition(rules, Params("vectors", "vectors", "biases", "biases"))  # type: ignore[arg-type]

    def init(self, params: Params) -> optax.OptState:
        return self._optax().init(params)

    def update(self, grads: Params, state: optax.OptState, params: Params) -> tuple[Any, optax.OptState]:
        return self._optax().update(grads, state, params)
