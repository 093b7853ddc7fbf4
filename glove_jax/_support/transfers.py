"""Copying to and from a bucket, where an object appears whole but a folder cannot be renamed into place.

So a folder's upload begins with a list of its files, and the folder is whole once the last of them is there.
"""

import json
import os
import shutil
from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager
from pathlib import Path

from glove_jax._support.buckets import BLOCK, BucketPath
from glove_jax._support.errors import GloveError
from glove_jax._support.leases import check_held
from glove_jax._support.scratch import temporary

LIST_FILE = ".glove-jax-upload"


def unfinished(folder: Path) -> list[str]:
    """The files that belong to an upload which has not ended, even in a local copy of its folder."""
    try:
        names = (folder / LIST_FILE).read_bytes()
        *_, last = names = json.loads(names)
        return [] if (folder / last).exists() else names
    except (OSError, ValueError, TypeError):
        return []


def check_uploaded(folder: Path) -> None:
    if unfinished(folder):
        raise GloveError(f"{folder} is only partly uploaded: wait for its command, or run that again")


def is_whole(folder: Path) -> bool:
    """Whether something is there, and not half uploaded. Some servers go on listing an emptied folder."""
    if isinstance(folder, BucketPath):
        is_there = set(folder.files()) - {LIST_FILE} or folder.is_file()
    else:
        is_there = os.path.lexists(folder)
    return bool(is_there) and not unfinished(folder)


def _manifest_last(names: Collection[str]) -> list[str]:
    return sorted(set(names) - {LIST_FILE}, key=lambda name: (name.endswith(".json"), name))


def upload(local: Path, target: Path) -> None:
    """Send a file, or a folder to a place that holds at most an earlier attempt."""
    assert isinstance(target, BucketPath)
    check_held(target)
    if local.is_file():
        target.put(local)
        return
    *others, last = names = _manifest_last(
        [path.relative_to(local).as_posix() for path in local.rglob("*") if path.is_file()]
    )
    if left := set(unfinished(target)[:-1]) - set(others):
        for name in left.intersection(target.files()):
            (target / name).unlink(missing_ok=True)
    (target / LIST_FILE).write_bytes(json.dumps(names).encode())
    for name in others:
        (target / name).put(local / name)
    check_held(target)
    (target / last).put(local / last)
    (target / LIST_FILE).unlink(missing_ok=True)


def remove(folder: Path) -> None:
    """Delete a folder of ours. In a bucket it stops being whole before it loses anything else."""
    if not isinstance(folder, BucketPath):
        shutil.rmtree(folder, ignore_errors=True)
    elif found := folder.files():
        check_held(folder)
        if (names := _manifest_last(found)) and not unfinished(folder):
            (folder / LIST_FILE).write_bytes(json.dumps(names).encode())
        for name in *reversed(names), LIST_FILE:
            (folder / name).unlink(missing_ok=True)


def move(folder: Path, target: Path) -> None:
    if isinstance(target, BucketPath):
        with fetched_folder(folder) as local:
            upload(local, target)
        remove(folder)
    else:
        folder.rename(target)


@contextmanager
def fetched(file: Path) -> Generator[Path]:
    """The file itself if it is local, and otherwise a copy. What is mapped from the copy outlasts it."""
    if not isinstance(file, BucketPath):
        yield file
        return
    with _standing_for(file) as local:
        file.get(local)
        yield local


@contextmanager
def fetched_folder(folder: Path, only: Collection[str] | None = None) -> Generator[Path]:
    """The same for a folder, or for `only` these of its files."""
    if not isinstance(folder, BucketPath):
        yield folder
        return
    with _standing_for(folder) as local:
        local.mkdir()
        for name in folder.files():
            if only is None or name in only:
                (folder / name).get(local / name)
        yield local


def fetch_ranges(file: BucketPath, local: Path, ranges: Iterable[range]) -> None:
    """Make a file of the same size that has only these bytes."""
    local.parent.mkdir(parents=True, exist_ok=True)
    with file.open("rb") as source, local.open("wb") as copy:
        copy.truncate(source.seek(0, os.SEEK_END))
        for wanted in ranges:
            copy.seek(source.seek(wanted.start))
            for at in wanted[::BLOCK]:
                copy.write(source.read(min(BLOCK, wanted.stop - at)))


@contextmanager
def _standing_for(path: BucketPath) -> Generator[Path]:
    """A local path of the same name. An error about it names the original."""
    with temporary() as folder:
        local = folder / path.name
        try:
            yield local
        except GloveError as error:
            error.args = (str(error).replace(str(local), str(path)),)
            raise
