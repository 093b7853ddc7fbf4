"""Several processes writing one sweep's folder. Each point is locked by the one that trains it."""

import itertools
import shutil
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.errors import Busy, GloveError
from glove_jax._support.files import PathLike, locked, writing
from glove_jax._support.manifests import SWEEP_MANIFEST
from glove_jax._support.progress import log
from glove_jax._support.scratch import temporary
from glove_jax.runs.folder import claimed

SHARED_FOLDER = ".glove-jax"  # locks and layouts
SECONDS_BETWEEN_LOOKS = 0.2


def begin(out: PathLike, count: Callable[[Path], object]) -> Path:
    """Make `out` a sweep's folder. The first process to come calls `count` in it, while any others wait."""
    for look in itertools.count():
        if SWEEP_MANIFEST.marks(out):
            break
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(claimed(out, SWEEP_MANIFEST))
            except Busy:
                _wait(look, f"the counts that another process is making in {out}")
                continue
            except GloveError:
                if SWEEP_MANIFEST.marks(out):  # since the last look
                    break
                raise
            if folder and not SWEEP_MANIFEST.marks(folder):
                with suppress(Busy):  # in a bucket, another process may turn out to have come first
                    count(folder)
                    SWEEP_MANIFEST.write(folder, {})
    SWEEP_MANIFEST.read(out)  # refuse a damaged or newer one before any work
    return as_path(out)


def _wait(look: int, what: str) -> None:
    if look == 5:
        log.info(f"waiting for {what}")
    time.sleep(SECONDS_BETWEEN_LOOKS)


@contextmanager
def _holding(folder: Path, job: str) -> Generator[Path]:
    with writing(own := folder / SHARED_FOLDER / job):
        own.mkdir(parents=True, exist_ok=True)
    with locked(own, folder):
        yield own


@contextmanager
def in_turn(folder: Path, job: str) -> Generator[None]:
    """Wait until no other process is at this job."""
    with ExitStack() as stack:
        for look in itertools.count():
            with suppress(Busy):
                stack.enter_context(_holding(folder, job))
                break
            _wait(look, f"another process to write the {job} of {folder}")
        yield


@contextmanager
def place_for_layout(folder: Path) -> Generator[Path]:
    """A folder that no other process is using. It may hold the layout of one that was stopped."""
    if isinstance(folder, BucketPath):
        with temporary() as local:
            yield local
        return
    with ExitStack() as stack:
        for number in itertools.count():
            with suppress(Busy):
                stack.enter_context(_holding(folder, f"layout-{number}"))
                break
        yield folder / SHARED_FOLDER / f"layout-{number}"
    for place in folder.glob(f"{SHARED_FOLDER}/layout-*"):  # a process that died may have left gigabytes
        with suppress(Busy), locked(place, place):
            for layout in filter(Path.is_dir, place.iterdir()):
                shutil.rmtree(layout, ignore_errors=True)
