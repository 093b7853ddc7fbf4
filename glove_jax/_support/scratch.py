"""Room on the local disk for what is on its way to or from a bucket."""

import atexit
import functools
import shutil
import tempfile
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from glove_jax._support.buckets import BucketPath

PREFIX = "glove-jax-scratch-"


@functools.cache
def scratch() -> Path:
    """This process's folder under $TMPDIR. It goes at exit, or after a kill when the next one is made."""
    import filelock

    for other in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if (other / "work").is_dir():  # made only once its lock is held
                with filelock.FileLock(other / "lock", timeout=0):
                    shutil.rmtree(other)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX))
    lock = filelock.FileLock(folder / "lock", thread_local=False)
    lock.acquire()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(lock.release)
    (folder / "work").mkdir()
    return folder / "work"


def is_scratch(path: Path) -> bool:
    return any(part.startswith(PREFIX) for part in path.parts)


@contextmanager
def workplace(folder: Path | None) -> Generator[Path | None]:
    """A folder for working files: `folder` itself, or a temporary one if that is in a bucket."""
    if isinstance(folder, BucketPath):
        with temporary() as local:
            yield local
    else:
        yield folder


@contextmanager
def temporary() -> Generator[Path]:
    with tempfile.TemporaryDirectory(dir=scratch(), ignore_cleanup_errors=True) as name:
        yield Path(name)
