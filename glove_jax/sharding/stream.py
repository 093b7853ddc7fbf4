"""Tiles or segments that stay on disk. The compiled epoch asks the host for them, a piece at a time."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import io_callback
from jax.sharding import Mesh

from glove_jax._support.errors import GloveError
from glove_jax._support.parallel import in_threads
from glove_jax.sharding.layout import Ints
from glove_jax.sharding.mesh import AXIS

PIECE_BYTES = 4_000_000  # or one batch, if that is more
PIECES_IN_HAND = 3  # two buffers, and the epoch's own copy


def check_can_stream() -> None:
    """JAX hands a callback its arguments on a CPU device."""
    try:
        jax.local_devices(backend="cpu")
    except RuntimeError as error:
        raise GloveError(
            "the counts must be streamed, which needs cpu at the end of JAX_PLATFORMS"
        ) from error


def batches_in_a_piece(specs: Any) -> int:
    leading = specs[0].shape
    return min(
        leading[1], max(1, PIECE_BYTES * leading[0] * leading[1] // max(1, sum(f.nbytes for f in specs)))
    )


@jax.tree_util.register_static
class Stream:
    """Stands in for Tiles or Segments, whose arrays are the raw files at `paths` and have these `specs`.

    Each device has a thread that reads ahead of it, and only its own share.
    """

    def __init__(self, paths: Any, specs: Any, mesh: Mesh) -> None:
        self.specs, self._paths = specs, paths
        shares, self._batches, self._batch = specs[0].shape[:3]
        self._minibatches, self._size = shares // mesh.size, batches_in_a_piece(specs)
        self.pieces = -(-self._batches // max(1, self._size))  # in a device's share of a minibatch
        self._devices = [k for k, d in enumerate(mesh.devices.flat) if d.process_index == jax.process_index()]
        self._ahead: dict[int, Iterator[tuple[tuple[int, int], Any]]] = {}
        self._failure: OSError | None = None
        self._like = specs._make(jax.ShapeDtypeStruct((self._size, *f.shape[2:]), f.dtype) for f in specs)
        self._buffers = {  # used in turn: one is filled again only when the epoch asks for the other
            device: [specs._make(np.zeros(x.shape, x.dtype) for x in self._like) for _ in range(2)]
            for device in self._devices
        }

    def fetch(self, minibatch: jax.Array, number: jax.Array) -> tuple[Any, jax.Array]:
        """Under `shard_map`: a piece of this device's share of a minibatch, and how many batches it has."""
        piece = io_callback(self._next, self._like, jnp.stack([lax.axis_index(AXIS), minibatch, number]))
        return piece, jnp.minimum(self._size, self._batches - number * self._size)

    @contextmanager
    def reading(self, minibatches: Ints, shifts: Ints) -> Generator[None]:
        """Be ready for these minibatches in this order, dealt by these shifts."""
        with ExitStack() as stack:
            self._failure = None
            self._ahead = {
                device: stack.enter_context(
                    closing(self._read_ahead(device, minibatches, shifts[device].ravel()))
                )
                for device in self._devices
            }
            yield
        if self._failure:
            raise GloveError(f"cannot read the layout in {self._paths[0].parent}: {self._failure}")

    def _next(self, asked: jax.Array) -> Any:
        device, *wanted = np.asarray(asked).tolist()
        which, piece = next(self._ahead[device])
        assert which == tuple(wanted), "the epoch asks for pieces in the order that `reading` was given"
        return piece

    def _read_ahead(
        self, device: int, minibatches: Ints, shifts: Ints
    ) -> Generator[tuple[tuple[int, int], Any]]:
        items = self._size * self._batch
        # Rounds with one shift lie together, so each run of them is one read.
        cuts = np.union1d(
            np.flatnonzero(np.diff(shifts)) + 1, np.arange(0, len(shifts), max(1, items))
        ).tolist()
        runs = itertools.groupby(itertools.pairwise([*cuts, len(shifts)]), lambda run: run[0] // items)
        runs_of_piece = [[(first, last, int(shifts[first])) for first, last in own] for _, own in runs]

        def read(job: tuple[tuple[int, int], Any]) -> tuple[tuple[int, int], Any]:
            (minibatch, number), piece = job
            try:
                for file, array in zip(files, piece, strict=True):
                    room, size = array.data.cast("B"), array.nbytes // items
                    for first, last, shift in runs_of_piece[number]:
                        share = device * self._minibatches + (minibatch + shift) % self._minibatches
                        part = room[first % items * size :][: (last - first) * size]
                        file.seek((share * len(shifts) + first) * size)
                        if file.readinto(part) < len(part):
                            raise OSError("it is cut short")
            except OSError as error:  # raised here, it would leave the other devices waiting for this one
                self._failure = error
                for array in piece:
                    array.fill(0)
            return job

        wanted = itertools.product(minibatches.tolist(), range(self.pieces))
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("rb")) for path in self._paths]
            yield from in_threads(read, zip(wanted, itertools.cycle(self._buffers[device])), 1, ahead=1)
