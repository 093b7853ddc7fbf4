"""Counts laid out on a mesh, ready for any number of runs."""

import math
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from numpy.typing import NDArray

from glove_jax.model.contrastive import Contrastive
from glove_jax.model.objectives import Objective
from glove_jax.params import Params
from glove_jax.training import noise, step
from glove_jax.training.gradient import Data
from glove_jax.training.layout import Floats, Layout, draw_shifts
from glove_jax.training.mesh import SPLIT, WHOLE, place
from glove_jax.training.step import Recipe, State

WIDE = 200  # from this dim, steps go in pairs: fewer updates reach the same cost sooner


class Trainer:
    """On the host, arrays with a row to a word are in vocabulary order. On the mesh they are ranked
    and padded. `to_mesh` and `to_host` convert, so nothing outside depends on the layout or the mesh.
    """

    def __init__(self, mesh: Mesh, layout: Layout) -> None:
        self.mesh, self.cells, self.totals = mesh, layout.cells, layout.totals
        self.layout = layout._replace(tiles=None, segments=None)  # type: ignore[arg-type]  # the mesh has them
        self._rank = np.argsort(layout.order)
        tiles, segments = place((layout.tiles, layout.segments), mesh, SPLIT)
        self._data = Data(tiles, segments, self._by_word(layout.totals))

    def _ranked(self, array: NDArray[Any]) -> NDArray[Any]:
        padded = np.zeros((self.layout.rows, *array.shape[1:]), array.dtype)
        np.take(array, self.layout.order, 0, padded[: len(array)], mode="clip")  # "clip" writes in place
        return padded

    def _by_word(self, pair: Floats) -> Any:
        return place(self._ranked(pair.T).T, self.mesh, WHOLE)

    def _spec(self, array: Any) -> PartitionSpec:
        return SPLIT if array.shape[:1] == (self.layout.rows,) else WHOLE

    def _place(self, tree: Any) -> Any:
        return jax.tree.map(lambda array: place(array, self.mesh, self._spec(array)), tree)

    def to_mesh(self, tree: Any) -> Any:
        """Always a copy, since a step overwrites its state."""
        by_word = self._rank.shape
        return self._place(
            jax.tree.map(lambda x: self._ranked(x) if x.shape[:1] == by_word else x.copy(), tree)
        )

    def to_host(self, tree: Any) -> Any:
        def fetch(array: jax.Array) -> Any:
            return (
                np.asarray(array)[self._rank] if self._spec(array) == SPLIT else jax.device_get(array).copy()
            )

        return jax.tree.map(fetch, tree)

    def data(self, objective: Objective, rng: np.random.Generator | None = None) -> Data:
        """What an epoch reads. A Contrastive objective's noise is sampled with `rng`, and exact without."""
        shifts = draw_shifts(self.layout, rng or np.random.default_rng(0))
        data = self._data._replace(shifts=place(shifts, self.mesh, SPLIT))
        if not isinstance(objective, Contrastive):
            return data
        weights = objective.noise_weights(self.totals)
        draws = noise.draw(self.layout, weights[:, self.layout.order], rng)
        return data._replace(draws=place(draws, self.mesh, SPLIT), noise_weights=self._by_word(weights))

    def gradient(
        self, params: Params, objective: Objective, rng: np.random.Generator | None = None
    ) -> tuple[float, Params]:
        """The loss and its gradient, summed over an epoch's steps at fixed parameters."""
        data, steps = self.data(objective, rng), np.arange(self.layout.steps, dtype=np.int32)
        loss, grads = step.loss_and_gradient(self.to_mesh(params), data, objective, steps, self.mesh)
        return float(loss), self.to_host(grads)

    def begin(self, params: Params, recipe: Recipe) -> State:
        on_mesh = self.to_mesh(params)
        return State(on_mesh, self._place(step.initial_optimizer_state(recipe.optimizer, on_mesh)))

    def epoch(self, state: State, recipe: Recipe, seed: int, number: int) -> tuple[State, float]:
        """Consume `state`. Return the next, and a cell's mean loss, or NaN if anything is not finite."""
        rng = np.random.default_rng([seed, number])
        together = 2 if state.params.word.shape[1] >= WIDE else 1
        order = rng.permutation(self.layout.steps).astype(np.int32).reshape(-1, together)
        state, losses, finite = step.epoch(state, self.data(recipe.objective, rng), recipe, order, self.mesh)
        return state, float(np.asarray(losses, np.float64).sum()) / self.cells if finite else math.nan
