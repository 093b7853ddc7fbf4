"""What training needs, and so how many CPU devices it gets and where the layout lives.

Sizes are in *tables*: one is all the parameters, 8 (dim + 2) bytes a word.
"""

import math
from typing import Any, NamedTuple

from jax.sharding import Mesh

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.files import size_text
from glove_jax.model import constants
from glove_jax.model.biases import FEATURE_DIMS
from glove_jax.sharding.mesh import batch_sizes, on_cpu
from glove_jax.sharding.stream import PIECE_BYTES, PIECES_IN_HAND

TABLES_PER_DEVICE = 2  # the gathered parameters and their gradient
SPLIT_TABLES = 4  # the parameters, the optimiser's state, and their copies in an update or a checkpoint
HOST_TABLES = 4  # beside accelerators: a checkpoint, and Orbax's copy of it
COMPILER_BYTES = 300_000_000  # XLA's compiler and Orbax, once they have run, or the init's dense corner
CORNER_BYTES = 100_000_000  # for each further init at the same time
BYTES_PER_WORD = 100  # its totals, its rank and so on
DEVICE_SHARE = 0.8  # of an accelerator's memory that we plan to use
EDGE = constants.TILE_EDGES[-1]


class Footprint(NamedTuple):
    """The size of a model, and how many of them a sweep has in hand."""

    words: int
    dim: int
    extra_tables: int = 0  # for a user's optimiser or model, an anchor or pretrained vectors
    shares: int = 1  # meshes that train side by side
    points: int = 1  # on each: one trains, and the others start or finish

    @property
    def table(self) -> int:
        return 8 * self.words * (self.dim + 2)

    def __str__(self) -> str:
        return f"training {self.words:,} words at --dim {self.dim}"

    def on_host(self, devices: int, cpu: bool) -> int:
        """In a process with this many devices in each share, with the layout streamed."""
        runs, devices = self.shares * self.points, self.shares * devices
        tables = runs * (self.extra_tables + (SPLIT_TABLES if cpu else HOST_TABLES))
        tables += TABLES_PER_DEVICE * devices if cpu else 0
        pieces = PIECES_IN_HAND * sum(max(PIECE_BYTES, batch) for batch in _batch_bytes(cpu))
        others = COMPILER_BYTES + (runs - 1) * CORNER_BYTES + pieces * devices + BYTES_PER_WORD * self.words
        return tables * self._replace(dim=max(self.dim, FEATURE_DIMS)).table + others

    def on_accelerator(self, devices: int) -> int:
        """On each of these devices, beside the layout. experiments/h100.py checks it against the compiler."""
        split = self.points * (SPLIT_TABLES + self.extra_tables)
        reordered = self.extra_tables > 0 and devices > 1  # one more whole table, in vocabulary order
        tables = TABLES_PER_DEVICE + reordered + split / devices
        return round(self.table * tables) + self._scratch + BYTES_PER_WORD * self.words

    @property
    def _scratch(self) -> int:
        """Of a batch on an accelerator: on both sides, three blocks of rows and three of cells to a tile."""
        tiles, _, draws = batch_sizes(cpu=False)
        blocks, width = -(-self.words // EDGE), self.dim + 2
        for_tiles = min(tiles, blocks**2) * 3 * (width + EDGE)
        for_draws = min(draws, blocks) * (2 * width + 3 * constants.NOISE_SAMPLES)
        return 8 * EDGE * max(for_tiles, for_draws)


def _batch_bytes(cpu: bool) -> tuple[int, int]:
    """Of tiles and of segments, with two sides."""
    tiles, segments, _ = batch_sizes(cpu)
    return 8 * tiles * EDGE**2, 12 * segments * constants.LONGEST_SEGMENT


def most_cpu_devices(footprint: Footprint, budget: Budget) -> int:
    """One at least, which `check` may then refuse."""
    each = footprint.on_host(1, True) - footprint.on_host(0, True)
    return max(1, (budget.room() - footprint.on_host(0, True)) // each)


def _accelerator_memory(mesh: Mesh) -> float:
    stats: Any = mesh.local_devices[0].memory_stats() or {}
    return DEVICE_SHARE * stats.get("bytes_limit", float("inf"))


def check(footprint: Footprint, mesh: Mesh, budget: Budget) -> None:
    """Refuse a model that cannot fit, whatever is done with the counts."""
    devices, cpu = len(mesh.local_devices), on_cpu(mesh)
    advice = "lower --dim, --max-vocab or --devices" if cpu and devices > 1 else "lower --dim or --max-vocab"
    budget.require(footprint.on_host(devices, cpu), str(footprint), advice)
    if not cpu and (needed := footprint.on_accelerator(mesh.size)) > (room := _accelerator_memory(mesh)):
        raise GloveError(
            f"{footprint} needs {size_text(needed)} on each device, "
            f"and one can give {size_text(room, math.floor)}: {advice}"
        )


class Placement(NamedTuple):
    on_disk: bool
    streamed: bool  # rather than resident on the devices
    memory: int  # how much more the process will take


def placement(footprint: Footprint, layout_bytes: int, mesh: Mesh, budget: Budget) -> Placement:
    """The shares of a sweep read one layout on the host."""
    devices, cpu, alone = len(mesh.local_devices), on_cpu(mesh), len(mesh.local_devices) == mesh.size
    base, ours = footprint.on_host(devices, cpu), layout_bytes * devices // mesh.size
    fits_host = base + ours <= budget.spare()  # loading an accelerator, too, maps its share on the host
    fits_devices = cpu or footprint.on_accelerator(mesh.size) + ours / devices <= _accelerator_memory(mesh)
    streamed = not (fits_host and fits_devices)
    return Placement(streamed or not alone, streamed, base + ours * (not streamed))
