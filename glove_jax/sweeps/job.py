"""Training a sweep's points in order: by counts, then by layout, and within those side by side."""

import functools
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
from jax.sharding import Mesh

from glove_jax._support.budget import Budget
from glove_jax._support.manifests import COUNTS_FOLDER
from glove_jax._support.progress import log
from glove_jax._support.transfers import is_whole
from glove_jax.counts.inputs import CountsSource
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import CountSettings
from glove_jax.runs.metrics import Record
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.placement import layout_cache, shard_counts_on_each
from glove_jax.sweeps.folder import in_turn, place_for_layout
from glove_jax.sweeps.grid import Point
from glove_jax.sweeps.names import label
from glove_jax.sweeps.point import has_ended, run_point, stored_config
from glove_jax.sweeps.rows import Outcome
from glove_jax.sweeps.shares import divide, in_shares
from glove_jax.training.loop import Turn
from glove_jax.training.monitor import Monitor, OnEpoch

Points = Mapping[str, Point]  # by the names of their folders


@dataclass
class Job:
    """This process's work on a sweep."""

    source: CountsSource
    mesh: Mesh
    budget: Budget
    monitor: Monitor
    parallel: int | None
    _last_counts: dict[str, Counts] = field(default_factory=dict)
    _calling: Any = field(default_factory=threading.Lock)  # held through a user's on_epoch

    def counts(self, point: Point, folder: Path | None) -> Counts:
        """Made by the first process that needs them."""
        changes = {name: v for name, v in point.windowing.items() if v != getattr(CountSettings, name)}
        name = "_".join(filter(None, [COUNTS_FOLDER, label(changes)]))
        if name not in self._last_counts:
            self._last_counts.clear()
            keep = folder / name if folder and self.source.is_corpus else None
            with in_turn(keep.parent, name) if keep and not is_whole(keep) else nullcontext():
                self._last_counts[name] = self.source.counts(keep, **point.windowing)
        return self._last_counts[name]

    def train(self, points: Points, folder: Path | None) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        numbers = {name: f"point {k} of {len(points)}" for k, name in enumerate(points, 1)}
        for alike in _groups(points, lambda point: tuple(point.windowing.items())):
            counts = self.counts(next(iter(alike.values())), folder)
            for group in _groups(alike, functools.partial(_layout_of, counts)):
                with ExitStack() as stack:
                    place = folder and stack.enter_context(place_for_layout(folder))
                    outcomes |= self._train_on(
                        counts, group, numbers, folder, stack.enter_context(layout_cache(place))
                    )
            del counts  # before the next are made
        return outcomes

    def _train_on(
        self, counts: Counts, points: Points, numbers: Mapping[str, str], folder: Path | None, cache: Any
    ) -> dict[str, Outcome]:
        largest = max(
            (point.recipe.footprint(len(counts.words)) for point in points.values()),
            key=lambda footprint: footprint.on_host(1, True),
        )
        meshes, footprint = divide(self.mesh, largest, len(points), counts.cells, self.parallel, self.budget)
        layout, outcomes, laying_out = _layout_of(counts, next(iter(points.values()))), {}, threading.Lock()

        @functools.cache
        def on_each() -> list[ShardedCounts]:
            return shard_counts_on_each(counts, *layout, footprint, meshes, self.budget, cache)

        def work(name: str, share: int, turn: Turn) -> None:
            def sharded() -> ShardedCounts:
                with laying_out:
                    return on_each()[share]

            log.info(f"{numbers[name]}: {name}")
            monitor = replace(self.monitor, label=numbers[name], on_epoch=self._on_epoch(name, points[name]))
            with jax.default_device(meshes[share].devices.flat[0]):  # or small programs queue on device 0
                if outcome := run_point(name, points[name], counts, sharded, folder, monitor, turn):
                    outcomes[name] = outcome

        if not all(has_ended(point, stored_config(folder, name)) for name, point in points.items()):
            on_each()  # in this thread, where a signal can stop it
        in_shares(work, list(points), footprint, can_save=folder is not None)
        on_each.cache_clear()
        return outcomes

    def _on_epoch(self, name: str, point: Point) -> OnEpoch | None:
        """The user's function, called for one point at a time, with a record that says which."""
        if not (on_epoch := self.monitor.on_epoch):
            return None

        def call(record: Record, vectors: Any) -> None:
            record |= {"run": name, "point": {axis: v for axis, v in point.values.items() if v is not None}}
            with self._calling:
                on_epoch(record, vectors)
            for key in "run", "point":
                record.pop(key, None)

        return call


def _layout_of(counts: Counts, point: Point) -> tuple[float, int]:
    return point.recipe.sample, point.recipe.minibatches(len(counts.words), counts.cells)


def _groups(points: Points, key: Callable[[Point], Hashable]) -> Iterable[Points]:
    groups: dict[Hashable, dict[str, Point]] = {}
    for name, point in points.items():
        groups.setdefault(key(point), {})[name] = point
    return groups.values()
