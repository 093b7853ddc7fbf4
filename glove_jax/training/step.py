"""The sharded training step.

Each device owns a slice of the words, with their optimiser state, and a share of every step's cells.
It gathers all the parameters, sums its share's gradient, and gets back the total for its own words.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import lax
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int

from glove_jax.model.anchor import Anchor
from glove_jax.model.objectives import Objective
from glove_jax.model.params import Params
from glove_jax.sharding.gradient import Data, Scalar, add_step, pack, unpack
from glove_jax.sharding.mesh import AXIS, SPLIT, WHOLE, sharding_of

# Numbers by word are on every device. Everything else is dealt out.
DATA_SHARDING = Data._make(WHOLE if name in ("totals", "noise_weights") else SPLIT for name in Data._fields)


class State(struct.PyTreeNode):
    params: Params
    optimizer: optax.OptState


class Recipe(struct.PyTreeNode):
    """What to minimise and how. Its numbers are traced, so changing them compiles nothing."""

    objective: Objective
    optimizer: Any  # with optax's `init` and `update`
    anchor: Anchor | None = None


@partial(jax.jit, static_argnames="mesh")
def loss_and_gradient(
    params: Params, data: Data, objective: Objective, steps: Int[Array, " steps"], mesh: Mesh
) -> tuple[Scalar, Params]:
    """The loss over the cells of the given steps, and its gradient."""

    def on_device(mine: Params, data: Data, objective: Objective, steps: Array) -> tuple[Scalar, Params]:
        table = lax.all_gather(pack(mine), AXIS, tiled=True)
        zeros = jnp.zeros((), table.dtype), jnp.zeros_like(table)
        (loss, grads), _ = lax.scan(
            lambda sums, k: (add_step(objective, table, data, k, sums), None), zeros, steps
        )
        return lax.psum(loss, AXIS), unpack(lax.psum_scatter(grads, AXIS, tiled=True))

    # check_vma is off because the only sums across devices are the two written above.
    specs: Any = {"in_specs": (SPLIT, DATA_SHARDING, WHOLE, WHOLE), "out_specs": (WHOLE, SPLIT)}
    loss, grads = jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(
        params, data, objective, steps
    )
    return loss, _learnt(grads, objective)


def _learnt(changes: Params, objective: Objective) -> Params:
    learnt = (True, True, *objective.learns_biases)
    return Params(*(x if kept else jnp.zeros_like(x) for x, kept in zip(changes, learnt, strict=True)))


@partial(jax.jit, static_argnames="mesh")
def initial_optimizer_state(optimizer: Any, params: Params, mesh: Mesh) -> optax.OptState:
    """Sharded from the first, so that no device ever holds all of it."""
    state, rows = optimizer.init(params), len(params.word)
    return lax.with_sharding_constraint(state, jax.tree.map(lambda x: sharding_of(x, rows, mesh), state))


@partial(jax.jit, static_argnames="mesh", donate_argnames="state")
def epoch(
    state: State, data: Data, recipe: Recipe, order: Int[Array, "updates steps"], mesh: Mesh
) -> tuple[State, Float[Array, " updates"], Bool[Array, ""]]:
    """Update once for each row of `order`. Return the new state, the losses, and whether all is finite."""

    def step(state: State, steps: Array) -> tuple[State, Scalar]:
        loss, grads = loss_and_gradient(state.params, data, recipe.objective, steps, mesh)
        if recipe.anchor is not None:
            pull = jax.grad(recipe.anchor.penalty)(state.params)
            grads = jax.tree.map(lambda g, p: g + p / len(order), grads, pull)
        # Outside shard_map, so that optimisers which look at the whole gradient (clipping, say) are right.
        updates, optimizer = recipe.optimizer.update(grads, state.optimizer, state.params)
        return State(optax.apply_updates(state.params, _learnt(updates, recipe.objective)), optimizer), loss  # type: ignore[arg-type]

    state, losses = lax.scan(step, state, order)
    return state, losses, jnp.stack([jnp.isfinite(x).all() for x in (losses, *state.params)]).all()
