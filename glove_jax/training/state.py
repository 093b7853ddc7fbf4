"""`State`: all that changes as a run goes, and how it begins."""

from typing import Any, NamedTuple

import jax
from jax.sharding import Mesh

from glove_jax._support.progress import log
from glove_jax.model.init import Init, fitted_init, random_init, spectral_init
from glove_jax.model.models import PLAIN, Model, Variables
from glove_jax.model.optimizer import Optimizer
from glove_jax.model.params import Params
from glove_jax.sharding.arrays import padded, trimmed
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.training.recipe import Recipe


class State(NamedTuple):
    """Between programs, each array is `Padded` and on the mesh."""

    trained: Variables  # the Params themselves, unless there is a model
    fixed: Variables  # a model's other variables
    optimizer: Any


def init_for(counts: ShardedCounts, recipe: Recipe) -> Init:
    known, dim, seed = None, recipe.dim, recipe.settings.seed
    if recipe.pretrained:
        known = recipe.pretrained.known(counts.vocabulary.words)
        log.info(f"{known.mask.sum():,} of {len(known.mask):,} words start from --init-from")
    if recipe.init == "random":
        return random_init(counts.totals, recipe.objective, dim, seed, known)
    make = spectral_init if recipe.init == "spectral" else fitted_init
    return make(counts, recipe.objective, dim, seed, known)


def first_state(
    params: Params, model: Model, optimizer: Optimizer, seed: int, counts: ShardedCounts
) -> State:
    """Sharded from the first, so that no device ever holds all of it."""
    on_mesh, mesh = counts.to_mesh(params), counts.mesh
    with counts.launching:
        trained, fixed = (on_mesh, None) if model is PLAIN else _variables(on_mesh, seed % 2**31, model, mesh)
        return State(trained, fixed, _optimizer_state(optimizer, trained, mesh))


def state_shapes(recipe: Recipe, words: int) -> State:
    trained, fixed = recipe.variable_shapes(words)
    return State(trained, fixed, jax.eval_shape(lambda trained: recipe.optimizer().init(trained), trained))


def params_of(state: State, model: Model, counts: ShardedCounts) -> Params:
    """On the host. Every process must ask."""
    if model is PLAIN:
        return counts.to_host(state.trained)
    with counts.launching:
        params = _params(state.trained, state.fixed, model, counts.mesh)
    return counts.to_host(params)


@jax.jit(static_argnames=("model", "mesh"))
def _variables(params: Any, seed: int, model: Model, mesh: Mesh) -> tuple[Variables, Variables]:
    return padded(model.init(trimmed(params), jax.random.key(seed)), mesh)


@jax.jit(static_argnames="mesh")
def _optimizer_state(optimizer: Optimizer, trained: Variables, mesh: Mesh) -> Any:
    return padded(optimizer.init(trimmed(trained)), mesh)


@jax.jit(static_argnames=("model", "mesh"))
def _params(trained: Variables, fixed: Variables, model: Model, mesh: Mesh) -> Any:
    return padded(model.apply(*trimmed((trained, fixed))), mesh)
