"""Taking charge of an output folder, and deciding whether the run in it may go on."""

import contextlib
from collections.abc import Generator
from importlib import metadata
from pathlib import Path
from typing import Any

from glove_jax._support import logs
from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, is_hidden, locked, writing
from glove_jax._support.manifests import COUNTS_MANIFEST, RUN_MANIFEST, SWEEP_MANIFEST, Manifest, has_saved
from glove_jax._support.progress import log
from glove_jax._support.transfers import is_whole
from glove_jax.runs.comparison import changes
from glove_jax.runs.results import Results, has_subwords, kept, larger
from glove_jax.runs.run import Run
from glove_jax.version import __version__

HISTORY: dict[str, Any] = {
    "start": None,  # the numbers that its init chose or found
    "finished": [],  # the epochs at which results were written
    "diverged": None,  # an epoch
    "divergence": None,  # what happened in it, if the loss was still finite
}


@contextlib.contextmanager
def claimed(out: PathLike | None, manifest: Manifest = RUN_MANIFEST) -> Generator[Path | None]:
    """Lock a new or empty folder, or one that `manifest` marks. If nothing comes of it, leave nothing."""
    if out is None:
        yield None
        return
    folder = as_path(out)
    is_new = not folder.exists()
    if manifest.marks(out):
        manifest.read(folder)  # refuse a damaged or newer one before any work
    elif not is_new:
        ours = folder.is_dir() and all(
            is_hidden(p.name) or COUNTS_MANIFEST.marks(p) or not is_whole(p) for p in folder.iterdir()
        )
        if not ours:
            raise GloveError(
                f"{folder} already exists and is not a {manifest.kind} folder: choose another --out"
            )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, folder):
        try:
            yield folder
        finally:
            if isinstance(folder, BucketPath):
                logs.flush(folder)
            elif is_new and all(path.name == ".lock" for path in folder.iterdir()):
                with contextlib.suppress(OSError):
                    (folder / ".lock").unlink(missing_ok=True)
                    folder.rmdir()


def versions(*libraries: str) -> dict[str, str]:
    return {"glove-jax": __version__} | {name: metadata.version(name) for name in ("numpy", *libraries)}


def carried_over(
    folder: Path | None, config: dict[str, Any], may_extend: bool = True, before: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Return `config` with the HISTORY of the run in `folder`, which must compute the same thing.

    If it `may_extend`, its epochs may differ. So may its subwords, which only follow training, unless it is
    a point of a sweep, whose name and scores depend on them. `before` stands in for that run's own config.
    """
    fresh = config | HISTORY
    if folder is None or not RUN_MANIFEST.marks(folder):
        return fresh
    before = before or RUN_MANIFEST.read(folder)
    free = ["epochs"] if may_extend else []
    if free and has_subwords(before) != has_subwords(config) and not _is_in_sweep(folder):
        free.append("subwords")
    if not (cause := changes(before, config, ignoring=free)):
        return fresh | {name: before[name] for name in HISTORY if name in before}
    if not has_saved(folder, before):
        return fresh  # there is nothing to lose
    raise GloveError(f"{folder} holds a run with {cause}: give the same to resume, or choose another --out")


def _is_in_sweep(folder: Path) -> bool:
    return SWEEP_MANIFEST.marks(folder.absolute().parent)


def is_complete(folder: Path | None, config: dict[str, Any], keep: str = "all") -> bool:
    """Whether the training that `config` asks for is done, and its results in `folder` are undamaged."""
    if folder is None or config["finished"][-1:] != [config["settings"].get("epochs", 0)]:
        return False
    if larger(has := kept(stored := RUN_MANIFEST.read(folder)), keep) != has:
        log.info(f"{folder} kept only its {has}, and so is trained again")
        return False
    try:
        Results(folder, stored).check()
    except GloveError:
        log.info(f"some results in {folder} are missing or damaged, and will be written again")
        return False
    return True


def completed(folder: Path, config: dict[str, Any]) -> Run:
    """The run that `is_complete`. If `config` adds or drops subwords, its vectors are made again."""
    run = Run.load(folder)
    if has_subwords(run.config) == has_subwords(config):
        return run
    log.info(f"{folder} is trained already, so only its vectors are made again")
    return Run.finish(config, run.vocabulary, run.params, run.history, folder)
