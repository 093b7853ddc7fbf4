"""Counts laid out on a mesh, ready for any number of runs."""

import math
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from numpy.typing import NDArray

from glove_jax.model.contrastive import Contrastive
from glove_jax.model.objectives import Corner, Objective
from glove_jax.model.params import Params
from glove_jax.sharding import noise
from glove_jax.sharding.gradient import Data
from glove_jax.sharding.layout import Floats, Ints, Layout, Segments, Tiles, draw_shifts
from glove_jax.sharding.mesh import SPLIT, WHOLE, place
from glove_jax.sharding.stream import Stream
from glove_jax.training import step
from glove_jax.training.step import Recipe, State


class Trainer:
    """On the host, arrays with a row to a word are in vocabulary order. On the mesh they are ranked
    and padded. `to_mesh` and `to_host` convert, so nothing outside depends on the layout or the mesh.
    """

    def __init__(
        self, mesh: Mesh, layout: Layout, tiles: Tiles | Stream, segments: Segments | Stream
    ) -> None:
        self.mesh, self.layout, self.cells, self.totals = mesh, layout, layout.cells, layout.totals
        self.corner = Corner(layout.order[: len(layout.corner)], layout.corner)
        self._streams = [kind for kind in (tiles, segments) if isinstance(kind, Stream)]
        tiles, segments = place((tiles, segments), mesh, SPLIT)
        self._data = Data(tiles, segments, self._by_word(layout.totals))

    def _ranked(self, array: NDArray[Any]) -> NDArray[Any]:
        padded = np.zeros((self.layout.rows, *array.shape[1:]), array.dtype)
        np.take(array, self.layout.order, 0, padded[: len(array)], mode="clip")  # "clip" writes in place
        return padded

    def _by_word(self, pair: Floats) -> Any:
        return place(self._ranked(pair.T).T, self.mesh, WHOLE)

    def to_mesh(self, tree: Any) -> Any:
        """Always a copy, since a step overwrites its state."""

        def send(array: Any) -> jax.Array:
            if array.shape[:1] == self.layout.order.shape:
                return place(self._ranked(array), self.mesh, SPLIT)
            return jax.device_put(array.copy(), NamedSharding(self.mesh, WHOLE))

        return jax.tree.map(send, tree)

    def to_host(self, tree: Any) -> Any:
        """Every process gets the whole tree, and must ask for it."""

        def fetch(array: jax.Array) -> Any:
            if not array.is_fully_addressable:
                array = jax.device_put(array, NamedSharding(self.mesh, WHOLE))
            if array.shape[:1] != (self.layout.rows,):
                return jax.device_get(array).copy()
            host = np.empty((len(self.layout.order), *array.shape[1:]), array.dtype)
            shards = array.addressable_shards[: 1 if array.is_fully_replicated else None]
            for shard in shards:  # one at a time: the array would keep a joined copy
                words = self.layout.order[shard.index[0]]
                host[(words, *shard.index[1:])] = np.asarray(shard.data)[: len(words)]
            return host

        return jax.tree.map(fetch, tree)

    @contextmanager
    def data(self, objective: Objective, steps: Ints, rng: np.random.Generator | None) -> Generator[Data]:
        """What an epoch reads, given the order of its steps. Wait for its results inside the context.

        A Contrastive objective's noise is sampled with `rng`, and exact without.
        """
        shifts = draw_shifts(self.layout, rng or np.random.default_rng(0))
        data = self._data._replace(shifts=place(shifts, self.mesh, SPLIT))
        if isinstance(objective, Contrastive):
            weights = objective.noise_weights(self.totals)
            draws = noise.draw(self.layout, weights[:, self.layout.order], rng)
            data = data._replace(draws=place(draws, self.mesh, SPLIT), noise_weights=self._by_word(weights))
        with ExitStack() as stack:
            for stream, own in zip(self._streams, shifts, strict=False):
                stack.enter_context(stream.reading(steps.ravel(), own))
            yield data

    def gradient(
        self, params: Params, objective: Objective, rng: np.random.Generator | None = None
    ) -> tuple[float, Params]:
        """The loss and its gradient, summed over an epoch's steps at fixed parameters."""
        steps = np.arange(self.layout.steps, dtype=np.int32)
        with self.data(objective, steps, rng) as data:
            loss, grads = step.loss_and_gradient(self.to_mesh(params), data, objective, steps, self.mesh)
            return float(loss), self.to_host(grads)

    def begin(self, params: Params, recipe: Recipe) -> State:
        on_mesh = self.to_mesh(params)
        return State(on_mesh, step.initial_optimizer_state(recipe.optimizer, on_mesh, self.mesh))

    def epoch(self, state: State, recipe: Recipe, seed: int, number: int) -> tuple[State, float]:
        """Consume `state`. Return the next, and a cell's mean loss, or NaN if anything is not finite."""
        rng = np.random.default_rng([seed, number])
        together = recipe.objective.steps_in_an_update(state.params.word.shape[1])
        order = rng.permutation(self.layout.steps).astype(np.int32).reshape(-1, together)
        with self.data(recipe.objective, order, rng) as data:
            state, losses, finite = step.epoch(state, data, recipe, order, self.mesh)
            return state, float(np.asarray(losses, np.float64).sum()) / self.cells if finite else math.nan
