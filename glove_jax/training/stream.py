"""Tiles or segments that stay on disk. The compiled step asks the host for them, a piece at a time."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import io_callback
from jax.sharding import Mesh

from glove_jax.errors import GloveError
from glove_jax.parallel import in_threads
from glove_jax.training.layout import Ints
from glove_jax.training.mesh import AXIS

PIECE_BYTES = 4_000_000  # or one batch, if that is more
PIECES_IN_HAND = 5  # being read, waiting, and in use


def batches_in_a_piece(forms: Any) -> int:
    leading = forms[0].shape
    return min(
        leading[1], max(1, PIECE_BYTES * leading[0] * leading[1] // max(1, sum(f.nbytes for f in forms)))
    )


@jax.tree_util.register_static
class Stream:
    """Stands in for Tiles or Segments, whose arrays are the raw files at `paths` and have these `forms`.

    Each device has a thread that reads ahead of it, and only its own share.
    """

    def __init__(self, paths: Any, forms: Any, mesh: Mesh) -> None:
        self.forms, self._paths = forms, paths
        shares, self._batches, self._batch = forms[0].shape[:3]
        self._steps, self._size = shares // mesh.size, batches_in_a_piece(forms)
        self.pieces = -(-self._batches // max(1, self._size))  # in a device's share of a step
        self._devices = [k for k, d in enumerate(mesh.devices.flat) if d.process_index == jax.process_index()]
        self._ahead: dict[int, Iterator[tuple[tuple[int, int], Any]]] = {}
        self._failure: OSError | None = None

    def fetch(self, step: jax.Array, number: jax.Array) -> tuple[Any, jax.Array]:
        """Under `shard_map`: a piece of this device's share of a step, and how many batches it has."""
        like = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), self._blank())
        piece = io_callback(self._next, like, jnp.stack([lax.axis_index(AXIS), step, number]))
        return piece, jnp.minimum(self._size, self._batches - number * self._size)

    @contextmanager
    def reading(self, steps: Ints, shifts: Ints) -> Generator[None]:
        """Be ready for these steps in this order, dealt by these shifts."""
        with ExitStack() as stack:
            self._failure = None
            self._ahead = {
                device: stack.enter_context(closing(self._read_ahead(device, steps, shifts[device].ravel())))
                for device in self._devices
            }
            yield
        if self._failure:
            raise GloveError(f"cannot read the layout in {self._paths[0].parent}: {self._failure}")

    def _next(self, asked: jax.Array) -> Any:
        device, *wanted = np.asarray(asked).tolist()
        which, piece = next(self._ahead[device])
        assert which == tuple(wanted), "the step asks for pieces in the order that `reading` was given"
        return piece

    def _blank(self) -> Any:
        return self.forms._make(np.empty((self._size, *form.shape[2:]), form.dtype) for form in self.forms)

    def _read_ahead(self, device: int, steps: Ints, shifts: Ints) -> Generator[tuple[tuple[int, int], Any]]:
        def read(which: tuple[int, int]) -> tuple[tuple[int, int], Any]:
            (step, number), piece, items = which, self._blank(), self._size * self._batch
            shares = device * self._steps + (np.int64(step) + shifts[number * items :][:items]) % self._steps
            try:
                for path, array in zip(self._paths, piece, strict=True):
                    with Path(path).open("rb", buffering=0) as file:
                        _read_slots(
                            file, shares * len(shifts) + number * items + np.arange(len(shares)), array
                        )
            except OSError as error:  # raised here, it would leave the other devices waiting for this one
                self._failure = error
                for array in piece:
                    array.fill(0)
            return which, piece

        yield from in_threads(read, itertools.product(steps.tolist(), range(self.pieces)), 1)


def _read_slots(file: IO[bytes], slots: Any, array: Any) -> None:
    """Fill the start of `array`, with one read for each run of consecutive slots."""
    flat = array.reshape(array.shape[0] * array.shape[1], -1)
    cuts = (np.flatnonzero(np.diff(slots) != 1) + 1).tolist()
    for first, last in zip([0, *cuts], [*cuts, len(slots)], strict=True):
        file.seek(int(slots[first]) * flat[0].nbytes)
        if file.readinto(flat[first:last]) != flat[first:last].nbytes:  # type: ignore[attr-defined]
            raise OSError("it is cut short")
