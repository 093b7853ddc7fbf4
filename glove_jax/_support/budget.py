"""What a job may use: memory, threads, and a place on disk for what does not fit."""

import ctypes
import math
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, nearest_folder, size_text
from glove_jax._support.host import cores, local_rank, machine_memory
from glove_jax._support.options import Options, option

UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}  # powers of 1000
WORKING_BYTES = 64  # of a block in a thread's hands: its input, its result, and the results that wait
CELLS_IN_A_BLOCK = (100_000, 4_000_000)  # the fewest and the most
LEAST_SPARE = 150_000_000


def parse_size(text: str) -> int:
    """The bytes in a size. It needs a unit, since the C tool's bare number means GB.

    >>> parse_size("4GB"), parse_size("1.5 g"), parse_size("512MiB")
    (4000000000, 1500000000, 536870912)
    """
    if not (match := re.fullmatch(r"(\d{1,15}(?:\.\d*)?) ?([kmgt])(i?)b?", text.strip().lower())):
        raise GloveError(f"memory (--memory) must be a size with its unit, such as 4GB, not {text!r}")
    return round(float(match[1]) * (1024 if match[3] else 1000) ** UNITS[match[2]])


@dataclass(frozen=True, kw_only=True)
class Resources(Options):
    """These never change what is computed."""

    memory: str | None = option(
        None, str, "the most to keep resident, such as 4GB (default: from the machine)", metavar="SIZE"
    )
    workers: int | None = option(None, int, "threads (default: one a core)", least=1, most=4096)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory is not None:
            parse_size(self.memory)


def return_freed_memory() -> None:
    """glibc keeps what each thread has freed for that thread, so an earlier stage would still count."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


def resident() -> int:
    import psutil

    return_freed_memory()
    return psutil.Process().memory_info().rss


class Sharing(NamedTuple):
    workers: int
    cells: int  # in the block that one of them works on


class Budget:
    """`limit` is the most that this process should have resident, mapped pages included.

    What spills goes to the disk that holds `out`; with none, to the system's temporary folder.
    """

    def __init__(self, resources: Resources | None = None, out: PathLike | None = None) -> None:
        resources = resources or Resources()
        self._given, self._workers, self._out = resources.memory, resources.workers, out and as_path(out)

    @cached_property  # not sooner, since a process learns of its neighbours as it joins them
    def limit(self) -> int:
        machine = int(0.9 * machine_memory())
        return min(machine, parse_size(self._given)) if self._given else machine // local_rank().size

    @cached_property
    def workers(self) -> int:
        return self._workers or cores()

    @property
    def folder(self) -> Path | None:
        return nearest_folder(self._out) if self._out else None

    def room(self) -> int:
        """What the limit leaves."""
        return max(0, self.limit - resident())

    def spare(self) -> int:
        """As much of that as this process can take without pushing others' memory out."""
        import psutil

        return min(self.room(), max(LEAST_SPARE, int(0.8 * psutil.virtual_memory().available)))

    def require(self, more: int, subject: str, advice: str = "") -> None:
        """Refuse a job if `more` bytes do not fit beside those that are resident now."""
        if (needed := resident() + more) > self.limit:
            raise self.refusal(needed, subject, advice)

    def refusal(self, needed: int, subject: str, advice: str) -> GloveError:
        chosen = self._given and parse_size(self._given) == self.limit
        room = f"this machine can give {size_text(self.limit, math.floor)}"
        if chosen:
            room = f"--memory is {self._given}"
        elif not self._given and local_rank().size > 1:
            room += f" to each of its {local_rank().size} processes"
        remedies = ", or ".join(filter(None, ["raise --memory" if chosen else "", advice]))
        return GloveError(
            f"{subject} needs {size_text(needed)}, and {room}" + f": {remedies}" * bool(remedies)
        )

    def require_rows(self, words: int) -> None:
        """Refuse a vocabulary so large that `sharing` cannot keep its promise."""
        least = 4 * WORKING_BYTES * (CELLS_IN_A_BLOCK[0] + words)
        self.require(least, f"a vocabulary of {words:,} words", "lower --max-vocab")

    def working_bytes(self, words: int, cells: int) -> int:
        """What the threads hold at once, in a job of this many cells."""
        return WORKING_BYTES * min(cells, math.prod(self.sharing(words)))

    def sharing(self, words: int) -> Sharing:
        """Threads and blocks that take a quarter of the spare memory, though a block run a row over."""
        fewest, most = CELLS_IN_A_BLOCK
        cells = self.spare() // 4 // WORKING_BYTES
        workers = max(1, min(self.workers, cells // (fewest + words)))
        return Sharing(workers, min(most, max(fewest, cells // workers - words)))
