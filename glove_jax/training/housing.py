"""Getting counts onto a mesh within the budget: resident if they fit, and otherwise streamed from disk."""

import platform
import tempfile
from collections.abc import Generator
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
from glove_jax.sharding import capacity
from glove_jax.sharding.cache import Cache
from glove_jax.sharding.mesh import batching_for
from glove_jax.sharding.tiling import Tiling
from glove_jax.training.plan import STEPS
from glove_jax.training.trainer import Trainer
from glove_jax.version import __version__

RUN_TABLES = 5  # on disk: a checkpoint and the results, or two checkpoints while one replaces the other


@contextmanager
def layout_cache(folder: Path | None) -> Generator[Cache]:
    """It outlasts a stop or a crash, so that the run resumes quickly, but not its end or an error."""
    with ExitStack() as stack:
        cache = Cache(folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="glove-jax-"))))
        try:
            yield cache
        except GloveError as error:
            if not isinstance(error, PeerLost):
                cache.remove()
            raise
        cache.remove()


def house(
    counts: Counts, sample: float, model: capacity.Footprint, mesh: Mesh, budget: Budget, cache: Cache
) -> tuple[Trainer, bool]:
    """Say what training needs, and lay the counts out. Return the trainer, and whether it streams."""
    batching, tiling = batching_for(mesh), None
    boot = platform.node(), round(psutil.boot_time())  # a power cut can leave a layout that only looks whole
    if not cache.holds(key := [counts.fingerprint, sample, batching, STEPS, __version__, boot]):
        cache.remove()
        tiling = Tiling(subsample(counts, sample, budget), batching, budget)
    layout = tiling.layout if tiling else cache.layout()
    on_disk, streamed, memory = capacity.placement(model, layout, mesh, budget)

    devices = f"{mesh.size} {mesh.devices.flat[0].platform} device{'s' * (mesh.size > 1)}"
    disk = layout.nbytes * (on_disk and tiling is not None) + RUN_TABLES * model.table * bool(budget.folder)
    check_space(cache.folder.parent, disk)
    log.info(
        f"training on {devices} needs about {size_text(resident() + memory)} of memory"
        + f" and {size_text(disk)} of disk" * bool(disk)
        + "; the counts will be streamed" * streamed
    )
    if tiling and not on_disk:
        return Trainer(mesh, layout, *tiling.in_memory()), False
    if tiling:
        cache.write(key, tiling, counts.vocabulary, shared=mesh.is_multi_process)
    return Trainer(mesh, *cache.open(mesh, streamed)), streamed
