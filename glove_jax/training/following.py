"""Training beside process 0, from the layout that it leaves in the run's folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.options import differences
from glove_jax.runs import Run
from glove_jax.runs.comparison import changes
from glove_jax.sharding.cache import LayoutCache
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.mesh import reporting_memory
from glove_jax.sharding.placement import choose_mesh
from glove_jax.training import format_1, processes
from glove_jax.training.config import Config, described
from glove_jax.training.loop import fit
from glove_jax.training.monitor import Monitor
from glove_jax.training.recipe import Recipe
from glove_jax.training.settings import Execution


def briefing(config: Config, execution: Execution, monitor: Monitor, counts: ShardedCounts | None) -> Any:
    """What the leader announces. `counts` is None if the run is complete already."""
    return {
        "config": config,
        "shared": _shared(execution, monitor),
        "streamed": counts and counts.is_streamed,
    }


def _shared(execution: Execution, monitor: Monitor) -> dict[str, Any]:
    """What the processes must agree on, beyond the recipe, for their collectives to match."""
    return asdict(execution) | {"benchmarks": monitor.benchmark_names}


def follow(
    recipe: Recipe, folder: Path, mesh: Mesh | None, execution: Execution, monitor: Monitor, budget: Budget
) -> Run:
    leaders = processes.announcement()
    config = leaders["config"]
    if format_1.began(config):
        recipe = format_1.with_its_defaults(recipe)
    own = described(recipe, config["counts"], config["fingerprints"]["counts"])
    if changed := changes(config, own) or differences(leaders["shared"], _shared(execution, monitor)):
        raise GloveError(f"process 0 has {changed}: give every process the same command")
    if leaders["streamed"] is None:
        return Run.load(folder)
    if not (cache := LayoutCache(folder)).folder.exists():
        raise GloveError(f"{folder} lacks what process 0 wrote there: put --out on a shared disk")
    mesh = choose_mesh(recipe.footprint(config["counts"]["words"]), mesh, execution.devices, budget)
    with reporting_memory():
        counts = ShardedCounts(mesh, cache.vocabulary(), *cache.open(mesh, leaders["streamed"]))
    return fit(counts, recipe, config, folder, monitor)
