"""Where an epoch's time goes, against the machine's rate of float32 matrix products.

    python -m experiments.epoch wiki17m.txt.xz --dims 50 300

Each part is timed by leaving the others out. That takes about two minutes on two idle cores;
docs/speed.md has its results.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import glove_jax
from glove_jax._support.budget import Budget
from glove_jax._support.tables import Table
from glove_jax.model.constants import PRECISION
from glove_jax.model.init import random_init
from glove_jax.model.objective import Objective
from glove_jax.model.objectives import Glove
from glove_jax.model.penalty import Penalty
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.layout import Layout, minibatches_for
from glove_jax.sharding.mesh import available_devices, batching_for, mesh_of
from glove_jax.sharding.tiling import Tiling
from glove_jax.training.recipe import Recipe
from glove_jax.training.settings import TrainSettings
from glove_jax.training.state import first_state
from glove_jax.training.update import train_epoch

FLOPS = 6  # for a cell and a dimension: a multiplication and an addition in its prediction and two gradients
SQUARE = 4096


def least_seconds(job: Callable[[], object], repeats: int) -> float:
    """The first run, which compiles, is the slowest."""
    times = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def product_rate() -> float:
    """Operations a second. On a CPU, one product uses every core."""
    a, product = jnp.ones((SQUARE, SQUARE)), jax.jit(lambda a: jnp.matmul(a, a, precision=PRECISION))
    rate = 2 * SQUARE**3 / least_seconds(lambda: product(a).block_until_ready(), 5)
    return rate * (1 if jax.default_backend() == "cpu" else jax.device_count())


def epoch_seconds(counts: ShardedCounts, dim: int, repeats: int, objective: Objective | None = None) -> float:
    recipe, penalty = Recipe(TrainSettings(dim=dim), objective or Glove()), Penalty(weight_decay=1.0)
    params = random_init(counts.totals, recipe.objective, dim, 0, None).params
    states = [first_state(params, recipe.model, recipe.optimizer(), 0, counts)]
    return least_seconds(
        lambda: states.append(train_epoch(states.pop(), counts, recipe, penalty, 1)[0]), repeats
    )


def account(
    mesh: Any, words: Any, layout: Layout, tiles: Any, segments: Any, dim: int, rate: float, repeats: int
) -> Table:
    # One batch stays in each minibatch, or XLA would not gather the parameters.
    no_tiles, no_segments = jax.tree.map(lambda array: np.ascontiguousarray(array[:, :1]), (tiles, segments))
    update, with_tiles, with_tail, whole = (
        epoch_seconds(ShardedCounts(mesh, words, layout, *parts), dim, repeats)
        for parts in [(no_tiles, no_segments), (tiles, no_segments), (no_tiles, segments), (tiles, segments)]
    )
    in_tail = np.count_nonzero(segments.counts[..., 0, :])
    computed = 2 * layout.tiles * layout.edge**2, layout.segments * layout.length
    parts = {
        "tiles": (with_tiles - update, computed[0], layout.cells - in_tail),
        "tail": (with_tail - update, computed[1], in_tail),
        "update": (update, 0, 0),
        "the epoch": (whole, sum(computed), layout.cells),
    }
    rows = [
        (
            name,
            f"{seconds:.2f}",
            *(f"{n / 1e6:.1f}" for n in cells),
            *(f"{FLOPS * dim * n / seconds / rate:.0%}" for n in cells),
        )
        for name, (seconds, *cells) in parts.items()
    ]
    header = "", "seconds", "cells, M", "non-zero, M", "of the rate", "counting non-zero cells only"
    return Table(header, rows, f"dim {dim}: {layout.cells / whole / 1e6:.1f}M non-zero cells a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--window", type=int, default=15)
    parser.add_argument("--dims", type=int, nargs="+", default=[50, 300])
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    mesh = mesh_of(available_devices(None))
    counts = glove_jax.count(args.corpus, window=args.window)
    tiling = Tiling(counts, minibatches_for(len(counts.words), counts.cells), batching_for(mesh), Budget())
    parts, rate = tiling.in_memory(), product_rate()
    print(f"{mesh.size} x {jax.devices()[0].device_kind}: {rate / 1e9:.0f} GFLOP/s in large matrix products")
    for dim in args.dims:
        print(
            "",
            account(mesh, counts.vocabulary, tiling.layout, *parts, dim, rate, args.repeats),
            sep="\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
