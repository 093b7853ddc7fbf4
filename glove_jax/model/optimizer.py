"""The default optimiser, and a user's in the same form."""

from typing import Any, NamedTuple

import jax
import optax
from jax.tree_util import Partial

from glove_jax._support.errors import GloveError
from glove_jax.model.models import Variables, names_of


class Adagrad(NamedTuple):
    """`optax.adagrad`, with its own settings for every variable whose name ends in "bias":

        A += g^2,    variable -= rate g / sqrt(A)

    It is a pytree of its numbers, so that a sweep over them compiles once.
    """

    rate: float
    accumulator: float  # A, at first
    bias_rate: float
    bias_accumulator: float

    def _optax(self) -> optax.GradientTransformationExtraArgs:
        def groups(variables: Variables) -> Any:
            return jax.tree.map(
                lambda name: "biases" if name.endswith("bias") else "vectors", names_of(variables)
            )

        rules = {
            "vectors": optax.adagrad(self.rate, self.accumulator, eps=0.0),
            "biases": optax.adagrad(self.bias_rate, self.bias_accumulator, eps=0.0),
        }
        return optax.partition(rules, groups)  # type: ignore[arg-type]

    def init(self, variables: Variables) -> optax.OptState:
        return self._optax().init(variables)

    def update(self, grads: Variables, state: Any, variables: Variables, **extras: Any) -> tuple[Any, Any]:
        return self._optax().update(grads, state, variables)


Optimizer = Adagrad | optax.GradientTransformationExtraArgs


def as_pytree(optimizer: object) -> optax.GradientTransformationExtraArgs:
    """A user's optimiser, which may then pass through `jit` and be offered `value` and the like."""
    if isinstance(optimizer, optax.MultiSteps):
        optimizer = optimizer.gradient_transformation()
    if not isinstance(optimizer, optax.GradientTransformation):
        raise GloveError("optimizer must be an optax transformation, such as optax.adam(0.01)")
    return optax.GradientTransformationExtraArgs(*map(Partial, optax.with_extra_args_support(optimizer)))
