"""Getting counts onto a mesh within the budget: resident if they fit, and otherwise streamed from disk."""

import platform
import tempfile
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from jax.sharding import Mesh

from glove_jax._support.budget import Budget, resident
from glove_jax._support.errors import GloveError, PeerLost
from glove_jax._support.files import check_space, size_text
from glove_jax._support.progress import log
from glove_jax.counts.matrix import Counts
from glove_jax.counts.subsampling import subsample
from glove_jax.model import constants
from glove_jax.sharding import capacity
from glove_jax.sharding.cache import LayoutCache
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.mesh import available_devices, batching_for, mesh_of, on_cpu, reporting_memory
from glove_jax.sharding.stream import check_can_stream
from glove_jax.sharding.tiling import Tiling
from glove_jax.version import __version__

RUN_TABLES = 5  # on disk: a checkpoint and the results, or two checkpoints while one replaces the other


@contextmanager
def layout_cache(folder: Path | None) -> Generator[LayoutCache]:
    """It outlasts a stop or a crash, so that the run resumes quickly, but not its end or an error."""
    with ExitStack() as stack:
        cache = LayoutCache(
            folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="glove-jax-")))
        )
        try:
            yield cache
        except GloveError as error:
            if not isinstance(error, PeerLost):
                cache.remove()
            raise
        cache.remove()


def choose_mesh(
    footprint: capacity.Footprint, given: Mesh | None, devices: int | None, budget: Budget
) -> Mesh:
    """The user's devices, or all that have room. This starts JAX, and refuses a model that cannot fit."""
    mesh = mesh_of(available_devices(devices) if given is None else given.devices)
    if given is None and not devices and on_cpu(mesh) and not mesh.is_multi_process:
        mesh = mesh_of(mesh.devices[: capacity.most_cpu_devices(footprint, budget)])
    capacity.check(footprint, mesh, budget)
    return mesh


def shard_counts(
    counts: Counts,
    sample: float,
    minibatches: int,
    footprint: capacity.Footprint,
    mesh: Mesh,
    budget: Budget,
    cache: LayoutCache,
) -> ShardedCounts:
    """Say what training needs, and lay the counts out beside a model of this size."""
    return shard_counts_on_each(counts, sample, minibatches, footprint, [mesh], budget, cache)[0]


@reporting_memory()
def shard_counts_on_each(
    counts: Counts,
    sample: float,
    minibatches: int,
    footprint: capacity.Footprint,
    meshes: Sequence[Mesh],
    budget: Budget,
    cache: LayoutCache,
) -> list[ShardedCounts]:
    """One layout, on each of several meshes of one size."""
    mesh = meshes[0]
    batching, tiling = batching_for(mesh), None
    boot = platform.node(), round(psutil.boot_time())  # a power cut can leave a layout that only looks whole
    key = [counts.fingerprint, sample, minibatches, batching, constants.recorded(), __version__, boot]
    if not cache.holds(key):
        cache.remove()
        tiling = Tiling(subsample(counts, sample, budget), minibatches, batching, budget)
    layout = tiling.layout if tiling else cache.layout()
    placement = capacity.placement(footprint, layout.nbytes, mesh, budget)

    if placement.streamed:
        check_can_stream()

    disk = RUN_TABLES * footprint.table if budget.folder else 0
    if tiling and placement.on_disk:
        disk += layout.nbytes
    check_space(cache.folder.parent, disk)
    log.info(_forecast(meshes, placement, disk))

    if tiling and not placement.on_disk:
        arrays = tiling.in_memory()
        return [ShardedCounts(own, counts.vocabulary, layout, *arrays) for own in meshes]
    if tiling:
        cache.write(key, tiling, counts.vocabulary, shared=mesh.is_multi_process)
    return [ShardedCounts(own, counts.vocabulary, *cache.open(own, placement.streamed)) for own in meshes]


def _forecast(meshes: Sequence[Mesh], placement: capacity.Placement, disk: int) -> str:
    mesh = meshes[0]
    devices = f"{mesh.size} {mesh.devices.flat[0].platform} {'devices' if mesh.size > 1 else 'device'}"
    what = f"on {devices}" if len(meshes) == 1 else f"{len(meshes)} points at once, each on {devices},"
    text = f"training {what} needs about {size_text(resident() + placement.memory)} of memory"
    if disk:
        text += f" and {size_text(disk)} of disk"
    return f"{text}; the counts will be streamed" if placement.streamed else text
