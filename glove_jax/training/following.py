"""Training beside process 0, from the layout that it leaves in the run's folder."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from glove_jax._support.buckets import BucketPath
from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.options import differences
from glove_jax._support.scratch import workplace
from glove_jax._support.transfers import fetch_ranges, remove, upload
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
from glove_jax.training.waiting import together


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


@contextmanager
def shared(cache: LayoutCache, folder: Path | None) -> Generator[None]:
    """Around the leader's announcement: keep its layout in a bucket until the others have their shares."""
    if not isinstance(folder, BucketPath):
        yield
        return
    remove(there := LayoutCache(folder).folder)  # a killed leader may have left one
    if processes.several():
        upload(cache.folder, there)
    yield
    if processes.several():
        together(lambda: None)
        remove(there)


def _fetch_share(there: BucketPath, here: Path, mesh: Mesh) -> None:
    """The arrays of cells are in the order of devices. Other processes' parts are left as holes."""
    own = [k for k, device in enumerate(mesh.devices.flat) if device in mesh.local_devices]
    for name in there.files():
        if name.endswith(".bin"):
            part = (there / name).stat().st_size // mesh.size
            fetch_ranges(there / name, here / name, [range(k * part, (k + 1) * part) for k in own])
        else:
            (there / name).get(here / name)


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
        raise GloveError(
            f"{folder} lacks what process 0 wrote there: put --out in a bucket or on a shared disk"
        )
    mesh = choose_mesh(recipe.footprint(config["counts"]["words"]), mesh, execution.devices, budget)
    with workplace(folder) as local:
        if local and isinstance(there := cache.folder, BucketPath):
            cache = LayoutCache(local)
            together(lambda: _fetch_share(there, cache.folder, mesh))
        with reporting_memory():
            counts = ShardedCounts(mesh, cache.vocabulary(), *cache.open(mesh, leaders["streamed"]))
        return fit(counts, recipe, config, folder, monitor)
