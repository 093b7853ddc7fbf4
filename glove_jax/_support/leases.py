"""A bucket has no locks. In their place a writer keeps renewing a small object that names it."""

import threading
import time
import uuid
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from glove_jax._support.errors import BucketError, Busy

RENEWAL = 4.0  # seconds. Google allows one write a second to an object
LIFE = 20.0  # seconds without a renewal, after which the holder counts as dead
LOOK = 1.0  # seconds between looks at another's lease
PAUSE = 0.3  # seconds, at least, between writing a lease and trusting it

_held: dict[Path, tuple[Path, str]] = {}  # for each folder, its lease and our name in it


def _read(lease: Path) -> tuple[str, float] | None:
    """The holder, and its clock at the last renewal."""
    try:
        holder, renewed = lease.read_bytes().decode().split()
        return holder, float(renewed)
    except (FileNotFoundError, ValueError):  # a copy of a local folder has an empty one
        return None


def _names(lease: Path, holder: str) -> bool:
    return (found := _read(lease)) is not None and found[0] == holder


def _renew(lease: Path, holder: str) -> None:
    lease.write_bytes(f"{holder} {time.time()}\n".encode())


def _is_alive(lease: Path) -> bool:
    """Watch a lease until it is renewed, given up, or out of date by either machine's clock."""
    if (first := _read(lease)) is None:
        return False
    deadline = time.monotonic() + min(LIFE, first[1] + LIFE - time.time())
    while time.monotonic() < deadline:
        time.sleep(LOOK)
        if (now := _read(lease)) != first:
            return now is not None
    return False


def _take(lease: Path, holder: str) -> bool:
    """Of those that find it free together, the last to write has it. Each gives the others time to write."""
    if _is_alive(lease):
        return False
    started = time.monotonic()
    _renew(lease, holder)
    time.sleep(PAUSE + 3 * (time.monotonic() - started))
    return _names(lease, holder)


@contextmanager
def leased(lease: Path, folder: Path) -> Generator[None]:
    """Be the writer of `folder`, unless it has a live one."""
    holder, done = uuid.uuid4().hex, threading.Event()
    if not _take(lease, holder):
        raise Busy(f"another process is writing {folder}")

    def renew() -> None:
        while not done.wait(RENEWAL):
            with suppress(BucketError, OSError):  # the next upload reports a failure that lasts
                if _names(lease, holder):
                    _renew(lease, holder)

    (renewing := threading.Thread(target=renew, daemon=True)).start()
    _held[folder] = lease, holder
    try:
        yield
    finally:
        _held.pop(folder, None)
        done.set()
        renewing.join()
        with suppress(BucketError):  # it runs out by itself
            if _names(lease, holder):
                lease.unlink(missing_ok=True)


def check_held(path: Path) -> None:
    """Refuse to write in a folder whose lease we have lost, as after a long silence."""
    for folder in path, *path.parents:
        if (held := _held.get(folder)) and not _names(*held):
            raise Busy(f"another process has taken over {folder}")
