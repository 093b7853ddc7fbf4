"""Files that grow a little after each epoch. An object cannot grow, and a request may outlast an epoch."""

import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from glove_jax._support.buckets import BucketPath
from glove_jax._support.files import writing
from glove_jax._support.leases import check_held

_unsent: dict[Path, dict[str, bytearray]] = defaultdict(lambda: defaultdict(bytearray))  # by folder and name
_changing = threading.Lock()


def append(path: Path, data: bytes) -> None:
    """At once on a disk, and in a bucket at the next `flush` of its folder."""
    if isinstance(path, BucketPath):
        with _changing:
            _unsent[path.parent][path.name] += data
    else:
        with writing(path), path.open("ab") as file:
            file.write(data)


def flush(folder: Path) -> None:
    with _changing:
        unsent = _unsent.pop(folder, {})
    for name, data in unsent.items():
        check_held(path := folder / name)
        with suppress(FileNotFoundError):
            data[:0] = path.read_bytes()
        with writing(path):
            path.write_bytes(bytes(data))
