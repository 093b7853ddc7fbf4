"""Counts laid out on a mesh, ready for any number of runs."""

import math
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from numpy.typing import NDArray

from glove_jax.counts.matrix import Counts
from glove_jax.model.objectives import Objective
from glove_jax.params import Params
from glove_jax.training import step
from glove_jax.training.gradient import Data
from glove_jax.training.layout import Layout, lay_out
from glove_jax.training.mesh import SPLIT, WHOLE, batching_for, place
from glove_jax.training.step import Recipe, State


class Trainer:
    """On the host, arrays with a row to a word are in vocabulary order. On the mesh they are ranked
    and padded. `to_mesh` and `to_host` convert, so nothing outside depends on the layout or the mesh.
    """

    def __init__(self, counts: Counts, mesh: Mesh, layout: Layout | None = None) -> None:
        layout = layout or lay_out(counts, batching_for(mesh))
        self.mesh, self.steps, self.cells = mesh, layout.steps, counts.cells
        self.words, self.rows = len(layout.order), len(layout.totals)
        self._order, self._rank = layout.order, np.argsort(layout.order)
        arrays = Data(layout.tiles, layout.segments, layout.totals)  # type: ignore[arg-type]
        self.data = Data(*(place(a, mesh, spec) for a, spec in zip(arrays, step.DATA_SHARDING, strict=True)))

    def to_mesh(self, tree: Any) -> Any:
        def move(array: NDArray[Any]) -> jax.Array:
            if array.shape[:1] != (self.words,):
                return place(np.array(array), self.mesh, WHOLE)
            padded = np.zeros((self.rows, *array.shape[1:]), array.dtype)
            np.take(array, self._order, 0, padded[: self.words], mode="clip")
            return place(padded, self.mesh, SPLIT)

        return jax.tree.map(move, tree)

    def to_host(self, tree: Any) -> Any:
        def move(array: jax.Array) -> NDArray[Any]:
            return np.asarray(array)[self._rank] if array.shape[:1] == (self.rows,) else np.array(array)

        return jax.tree.map(move, tree)

    def gradient(self, params: Params, objective: Objective) -> tuple[float, Params]:
        """The loss over every cell, and its gradient."""
        steps = np.arange(self.steps, dtype=np.int32)
        loss, grads = step.loss_and_gradient(self.to_mesh(params), self.data, objective, steps, self.mesh)
        return float(loss), self.to_host(grads)

    def begin(self, params: Params, recipe: Recipe) -> State:
        on_mesh = self.to_mesh(params)
        optimizer = jax.jit(lambda optimizer, params: optimizer.init(params))(recipe.optimizer, on_mesh)
        sharded = jax.tree.map(
            lambda x: place(x, self.mesh, SPLIT if x.shape[:1] == (self.rows,) else WHOLE), optimizer
        )
        return State(on_mesh, sharded)

    def epoch(self, state: State, recipe: Recipe, seed: int, number: int) -> tuple[State, float]:
        """Consume `state`. Return the next, and the mean loss of a cell, or NaN if anything is not finite."""
        order = np.random.default_rng([seed, number]).permutation(self.steps).astype(np.int32)
        state, losses, finite = step.epoch(state, self.data, recipe, order, self.mesh)
        return state, float(np.asarray(losses, np.float64).sum()) / self.cells if finite else math.nan
