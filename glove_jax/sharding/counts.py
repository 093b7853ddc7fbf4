"""`ShardedCounts`: X on a mesh, ready for any number of runs."""

import copy
import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import jax
import numpy as np
from jax.sharding import Mesh

from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model.init import Corner
from glove_jax.model.objective import Objective, Totals, sums_all_cells, weights_of
from glove_jax.model.params import Params
from glove_jax.model.probes import trace_hash
from glove_jax.sharding import arrays, noise
from glove_jax.sharding.arrays import padded, trimmed
from glove_jax.sharding.gradient import loss_and_gradient
from glove_jax.sharding.kernels import Data
from glove_jax.sharding.layout import Ints, Layout, Segments, Tiles, draw_shifts
from glove_jax.sharding.mesh import SPLIT, WHOLE, place
from glove_jax.sharding.stream import Stream

_LOCKS: dict[Mesh, Any] = {}


class ShardedCounts:
    """On the host, words are in vocabulary order, so nothing there depends on the layout.

    On the mesh they are ranked and padded, as the kernels want them, unless `in_vocabulary_order` is used.

    Threads hold `launching` to start a program on the mesh. Two that reached its devices in different orders
    would wait for each other for ever.
    """

    def __init__(
        self,
        mesh: Mesh,
        vocabulary: Vocabulary,
        layout: Layout,
        tiles: Tiles | Stream,
        segments: Segments | Stream,
    ) -> None:
        self.mesh, self.vocabulary, self.layout = mesh, vocabulary, layout
        self.launching = _LOCKS.setdefault(mesh, threading.RLock())
        self.cells, self.totals = layout.cells, layout.totals
        self.corner = Corner(layout.order[: len(layout.corner)], layout.corner)
        self._streams = [kind for kind in (tiles, segments) if isinstance(kind, Stream)]
        total = np.asarray(layout.totals[0].sum(dtype=np.float64), np.float32)
        whole = place((self._by_rank(layout.totals), total, layout.batches_in_use), mesh, WHOLE)
        self._data = Data(*place((tiles, segments), mesh, SPLIT), *whole)

    def in_vocabulary_order(self) -> Self:
        """The same counts, for a model or optimiser that tells words apart. Each update then reorders."""
        order, other = self.layout.order.astype(np.int32), copy.copy(self)
        # Rows of padding have no cells, so any word may stand in them.
        ids = np.pad(order, (0, self.layout.rows - len(order)))
        ranks = np.pad(np.argsort(order).astype(np.int32), (0, -len(order) % self.mesh.size))
        other._data = self._data._replace(**place({"ids": ids, "ranks": ranks}, self.mesh, WHOLE))
        return other

    def to_mesh(self, tree: Any) -> Any:
        """While words are ranked, every array must have a row to a word."""
        return arrays.to_mesh(tree, self.mesh, self._order)

    def to_host(self, tree: Any) -> Any:
        """The inverse of `to_mesh`. Every process gets the whole tree, and must ask for it."""
        return arrays.to_host(tree, self._order)

    @property
    def _order(self) -> arrays.RowOrder | None:
        return arrays.RowOrder(self.layout.order, self.layout.rows) if self._data.ids is None else None

    @property
    def rows(self) -> int:
        """Of the parameters on the mesh."""
        return self.layout.rows if self._order else len(self.vocabulary)

    @property
    def is_streamed(self) -> bool:
        return bool(self._streams)

    def _by_rank(self, pair: Totals) -> Totals:
        return np.pad(pair[:, self.layout.order], [(0, 0), (0, self.layout.rows - pair.shape[1])])

    @contextmanager
    def reading(self, objective: Objective, order: Ints, rng: np.random.Generator | None) -> Generator[Data]:
        """What an epoch reads, given the order of its minibatches. Wait for its results inside the context.

        A sum over all cells is sampled with `rng`, and exact without.
        """
        shifts = draw_shifts(self.layout, rng or np.random.default_rng(0))
        data = self._data._replace(shifts=place(shifts, self.mesh, SPLIT))
        if sums_all_cells(objective):
            weights = self._by_rank(weights_of(objective, self.totals))
            data = data._replace(noise_weights=place(weights, self.mesh, WHOLE))
        with self.launching, ExitStack() as stack:
            if data.noise_weights is not None:
                data = data._replace(draws=noise.draw(self.layout, data.noise_weights, rng, self.mesh))
            for stream, own in zip(self._streams, shifts, strict=False):
                stack.enter_context(stream.reading(order.ravel(), own))
            yield data

    def gradient(
        self, params: Params, objective: Objective, rng: np.random.Generator | None = None
    ) -> tuple[float, Params]:
        """The objective over all of X at fixed parameters, and its gradient, on the host."""
        order, trace = np.arange(self.layout.minibatches, dtype=np.int32), trace_hash(objective)
        on_mesh = self.to_mesh(params)
        with self.reading(objective, order, rng) as data:
            loss, grads = jax.block_until_ready(_gradient(on_mesh, data, objective, order, self.mesh, trace))
        return float(loss), self.to_host(grads)


@jax.jit(static_argnames=("mesh", "trace"))
def _gradient(params: Any, data: Data, objective: Objective, order: Any, mesh: Mesh, trace: str) -> Any:
    loss, grads = loss_and_gradient(trimmed(params), data, objective, order, mesh)
    return loss, padded(grads, mesh)
