"""Arrays that may be larger than memory. They are mapped from files, and their pages let go once used."""

import mmap
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glove_jax._support.files import writing

STRETCH = 1 << 20  # items


class Tape:
    """An array that grows in memory up to `room` bytes, and from then on in a file in `folder`.

    The file has no name, so the system removes it however the process ends.
    """

    def __init__(self, room: int, folder: Path | None, dtype: DTypeLike = np.uint8) -> None:
        self._room, self._folder, self._dtype = room, folder, dtype
        self._memory, self._length = bytearray(), 0
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return self._length

    def append(self, items: NDArray[Any]) -> slice:
        """Return where the items will be in `array`."""
        self._dtype, self._length = items.dtype, self._length + len(items)
        with writing(f"a temporary file in {self._folder or tempfile.gettempdir()}"):
            if self._file is None and len(self._memory) + items.nbytes > self._room:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 - `array` closes it
                self._file.write(self._memory)
                self._memory = bytearray()
            if self._file is None:
                self._memory += items.data
            else:
                self._file.write(items.data)
                self._file.flush()
        return slice(self._length - len(items), self._length)

    def array(self) -> NDArray[Any]:
        """End the tape, and return it read-only."""
        if self._file is None:
            return np.frombuffer(memoryview(self._memory).toreadonly(), self._dtype)
        with self._file:
            return np.asarray(np.memmap(self._file, self._dtype, "r"))


def advise(advice: str, *arrays: Any) -> None:
    """Give `madvise` advice for the whole file behind each array that has one."""
    for owner in arrays:
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap) and hasattr(mmap, advice):
            owner.madvise(getattr(mmap, advice))


def release(*arrays: Any) -> None:
    """Stop counting mapped pages as ours. Their content stays, and comes back when it is next used."""
    advise("MADV_DONTNEED", *arrays)


def stretches(array: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """The array a part at a time, with where each starts. Only the latest stays resident."""
    for first in range(0, len(array), STRETCH):
        yield first, array[first : first + STRETCH]
        release(array)


def loaded(array: NDArray[Any]) -> NDArray[Any]:
    """A copy in memory, made without having the original resident too."""
    copy = np.empty_like(array)
    for first, part in stretches(array):
        copy[first : first + len(part)] = part
    return copy


def spans(sizes: NDArray[np.integer], most: int) -> list[slice]:
    """Cut items into runs whose sizes, apart from the first item's, sum to under `most`.

    >>> spans(np.array([1, 1, 1, 9, 1]), 3)
    [slice(0, 2, None), slice(2, 3, None), slice(3, 5, None)]
    """
    cuts = (np.flatnonzero(np.diff(np.cumsum(sizes) // most)) + 1).tolist()
    return list(map(slice, [0, *cuts], [*cuts, len(sizes)]))
