"""An epoch of updates, as one compiled program.

params, pull_back = vjp(model, trained)
gradient of (objective over the update's cells + penalty / updates), by params
trained += optimizer(pull_back(gradient))
"""

import math
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int

from glove_jax._support.errors import GloveError
from glove_jax.model.contrastive import fixed_biases
from glove_jax.model.models import Model, Variables, names_of
from glove_jax.model.objective import Objective
from glove_jax.model.optimizer import Optimizer
from glove_jax.model.penalty import Penalty
from glove_jax.sharding.arrays import padded, sharded, trimmed
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.gradient import loss_and_gradient
from glove_jax.sharding.kernels import Data, Scalar
from glove_jax.sharding.stream import Stream
from glove_jax.training.recipe import Recipe
from glove_jax.training.state import State


def train_epoch(
    state: State, counts: ShardedCounts, recipe: Recipe, penalty: Penalty, number: int
) -> tuple[State, float]:
    """Consume `state`. Return the next, and a cell's mean loss, or NaN if anything is not finite.

    The anchor of `penalty`, like `state`, is on the mesh.
    """
    with _arguments(counts, recipe, penalty, number) as arguments:
        state, losses, finite = epoch(state, *arguments)
        return state, float(np.asarray(losses, np.float64).sum()) / counts.cells if finite else math.nan


def lower_epoch(state: State, counts: ShardedCounts, recipe: Recipe, penalty: Penalty) -> jax.stages.Lowered:
    """Once this is compiled, so is `train_epoch`. `state` may be only its shapes."""
    with _arguments(counts, recipe, penalty, 1) as arguments:
        return epoch.lower(state, *arguments)


@contextmanager
def _arguments(counts: ShardedCounts, recipe: Recipe, penalty: Penalty, number: int) -> Generator[Any]:
    rng, objective = np.random.default_rng([recipe.settings.seed, number]), recipe.objective
    updates = recipe.updates(len(counts.vocabulary), counts.cells)
    order = rng.permutation(counts.layout.minibatches).astype(np.int32).reshape(updates, -1)
    with counts.reading(objective, order, rng) as data:
        yield (
            data,
            order,
            objective,
            penalty,
            recipe.optimizer(),
            recipe.model,
            counts.mesh,
            recipe.trace_hash,
        )


@jax.jit(static_argnames=("model", "mesh", "trace"), donate_argnames="state")
def epoch(
    state: State,
    data: Data,
    order: Int[Array, "updates minibatches"],
    objective: Objective,
    penalty: Penalty,
    optimizer: Optimizer,
    model: Model,
    mesh: Mesh,
    trace: str,
) -> tuple[State, Float[Array, " updates"], Bool[Array, ""]]:
    """Update once for each row of `order`. Return the new state, the losses, and whether all is finite."""
    trained, fixed, optimizer_state = trimmed(state)
    penalty = penalty._replace(anchor=trimmed(penalty.anchor))

    def value_and_grad(trained: Variables, minibatches: Array) -> tuple[Scalar, Scalar, Variables]:
        """The objective alone; and with this update's share of the penalty, a value and its gradient."""
        params, pull_back = jax.vjp(lambda trained: model.apply(trained, fixed), trained)
        loss, grads = loss_and_gradient(params, data, objective, minibatches, mesh)
        share, pull = jax.value_and_grad(lambda params: penalty(params) / len(order))(params)
        (grads,) = pull_back(_without_fixed_biases(optax.tree.add(grads, pull), objective))
        return loss, loss + share, grads

    def update(carry: tuple[Variables, Any], minibatches: Array) -> tuple[tuple[Variables, Any], Scalar]:
        trained, optimizer_state = carry
        loss, value, grads = value_and_grad(trained, minibatches)
        value_fn = _differentiable(lambda trained: value_and_grad(trained, minibatches)[1:], data)
        # Outside shard_map, so that optimisers which look at the whole gradient (clipping, say) are right.
        changes, optimizer_state = optimizer.update(
            grads, optimizer_state, trained, value=value, grad=grads, value_fn=value_fn
        )
        trained = optax.apply_updates(trained, _without_fixed_biases(changes, objective))
        return sharded((trained, optimizer_state), mesh), loss

    (trained, optimizer_state), losses = lax.scan(update, (trained, optimizer_state), order)
    finite = jnp.stack([jnp.isfinite(x).all() for x in (losses, *jax.tree.leaves(trained))]).all()
    return State(padded(trained, mesh), state.fixed, padded(optimizer_state, mesh)), losses, finite


def _without_fixed_biases(changes: Variables, objective: Objective) -> Variables:
    fixed = fixed_biases(objective)
    return jax.tree.map(lambda x, name: jnp.zeros_like(x) if name in fixed else x, changes, names_of(changes))


def _differentiable(value_and_grad: Any, data: Data) -> Any:
    """The function that a line search calls. The kernels give their own gradient, which JAX must use."""

    def value_fn(trained: Variables) -> Scalar:
        if isinstance(data.tiles, Stream):
            raise GloveError("an optimizer that calls value_fn cannot train on streamed counts: raise memory")
        here = lax.stop_gradient(trained)
        value, grads = value_and_grad(here)
        return value + optax.tree.vdot(grads, optax.tree.sub(trained, here))  # adds 0, with that gradient

    return value_fn
