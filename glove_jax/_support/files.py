"""Reading plain or compressed files, and writing outputs whole or not at all."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from glove_jax._support.errors import GloveError
from glove_jax._support.progress import log

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PathLike = str | os.PathLike[str]
Member = str | zipfile.Path | None  # of a zip archive

COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, zstd.ZstdError)


def is_hidden(name: str) -> bool:
    """Whether a file in a folder or archive is the system's rather than the user's."""
    return any(part.startswith(".") or part == "__MACOSX" for part in Path(name).parts if part != "..")


def unpacked(path: Path) -> Path:
    """The name of a file without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in (*COMPRESSIONS, ".zip") else path


@contextmanager
def zip_members(path: PathLike) -> Generator[list[zipfile.Path]]:
    """The visible files of a zip archive, sorted. It stays open, since each opening reads its whole list."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        names = _file_names(path, archive)
        if hidden := list(filter(is_hidden, names)):
            log.info(f"{path}: skipping hidden files: {_listed(hidden)}")
        yield [zipfile.Path(archive, name) for name in names if not is_hidden(name)]


def _file_names(path: PathLike, archive: zipfile.ZipFile) -> list[str]:
    names = Counter(file.filename for file in archive.infolist() if not file.is_dir())
    if repeated := [name for name, times in names.items() if times > 1]:  # zipfile would find only the last
        raise GloveError(f"{path} holds several files named {repeated[0]}: unpack the one you want")
    return sorted(names)


def _listed(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def _open_member(path: PathLike, member: Member, stack: ExitStack, quiet: bool) -> IO[bytes]:
    if not isinstance(member, zipfile.Path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        names = _file_names(path, archive)
        wanted = [name for name in names if (name == member if member else not is_hidden(name))]
        if member and not wanted:
            raise GloveError(f"{path} lacks {member}: its files are {_listed(names)}")
        if len(wanted) != 1:
            raise GloveError(f"{path} holds {len(names)} files ({_listed(names)}): unpack the one you want")
        names.remove(wanted[0])
        if names and not quiet:
            log.info(f"{path}: reading {wanted[0]}, and not {_listed(names)}")
        member = zipfile.Path(archive, wanted[0])
    try:
        file = stack.enter_context(member.open("rb"))
    except RuntimeError as error:  # a password, or a method of compression that Python lacks
        raise GloveError(f"cannot read {path}: {error}; unpack it first") from error
    unpack = COMPRESSIONS.get(Path(member.name).suffix.lower())
    return stack.enter_context(unpack(file, "rb")) if unpack else file


@contextmanager
def _reading(name: PathLike) -> Generator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise GloveError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def open_binary(path: PathLike, member: Member = None, *, quiet: bool = False) -> Generator[IO[bytes]]:
    """Open a file, unpacked as its suffix says, or `-` for standard input.

    A zip archive with several files needs `member`, and a note names the others unless `quiet` is set.
    A failure to read becomes a GloveError.
    """
    suffix = Path(path).suffix.lower()
    with _reading(path), ExitStack() as stack:
        if path == "-":
            yield sys.stdin.buffer
        elif suffix == ".zip":
            yield _open_member(path, member, stack, quiet)
        else:
            yield stack.enter_context(COMPRESSIONS.get(suffix, open)(path, "rb"))


@contextmanager
def open_text(
    path: PathLike,
    member: Member = None,
    *,
    encoding: str = "utf-8",
    errors: str = "strict",
    newline: str | None = None,
    advice: str = "save it as UTF-8",
) -> Generator[IO[str]]:
    """`open_binary`, decoded, without any UTF-8 byte order mark. `advice` ends a decoding error."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with open_binary(path, member) as raw:
        text = io.TextIOWrapper(raw, codec, errors, newline)  # type: ignore[type-var]
        try:
            yield text
        except UnicodeError as error:
            raise GloveError(f"{path} is not {encoding} text: {advice}") from error
        finally:
            text.detach()  # closing is open_binary's job: standard input stays open


@contextmanager
def locked(folder: Path, name: PathLike) -> Generator[None]:
    """Keep other processes out of `folder`. The system releases the lock if this one dies."""
    import filelock

    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise GloveError(f"another process is writing {name}") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing(name: PathLike) -> Generator[None]:
    """Turn a failure to write, such as a full disk, into a GloveError."""
    try:
        yield
    except OSError as error:
        raise GloveError(f"cannot write {name}: {error.strerror or error}") from error


def size_text(size: float) -> str:
    """Rounded up, so that a size which we ask for is enough.

    >>> size_text(1_234_000_000), size_text(5e7), size_text(10)
    ('1.24 GB', '50 MB', '1 MB')
    """
    return f"{math.ceil(size / 1e7) / 100:,.2f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"


def check_space(folder: Path, size: int, least: int | None = None) -> None:
    """Refuse a disk without `size` bytes free. If `size` is a guess, refuse only under `least`, and warn."""
    disk = shutil.disk_usage(folder)
    if disk.total and disk.free < size:  # some network file systems report no size at all
        lack = f"{size_text(size)} is needed and {size_text(disk.free)} is free"
        if least is None or disk.free < least:
            raise GloveError(f"cannot write {folder}: {lack}; clear space, or put --out on another disk")
        log.warning(f"warning: {folder} may fill up: about {lack}")


def probe_write(folder: Path, size: int) -> None:
    """Fail as a write of `size` bytes would, for want of space or at a limit on the size of files."""
    with writing(folder), tempfile.TemporaryFile(dir=folder) as probe:
        probe.truncate(size)
        check_space(folder, size)


def check_vacant(path: PathLike, overwrite: bool = False) -> None:
    """Refuse an output path that holds something, unless it is a plain file and `overwrite` is set."""
    path = Path(path)
    if path.is_file():
        if not overwrite:
            raise GloveError(f"{path} already exists: remove it or choose another --out")
    elif path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise GloveError(f"{path} already exists and is not empty: remove it or choose another --out")


def stage_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.partial")


@contextmanager
def staged(path: PathLike, overwrite: bool = False) -> Generator[Path]:
    """Give a temporary path at which to make a file or folder, and move it to `path` on success.

    The temporary path has the same name, in a hidden folder beside `path`. What a killed process
    left there is cleared by the next attempt.
    """
    target = Path(path).resolve()
    stage = stage_of(target)
    with writing(path):
        check_vacant(path, overwrite)
        stage.mkdir(parents=True, exist_ok=True)
        with locked(stage, path):
            try:
                shutil.rmtree(stage / "new", ignore_errors=True)
                (stage / "new").mkdir()
                yield stage / "new" / target.name
                (stage / "new" / target.name).replace(target)
            finally:
                shutil.rmtree(stage, ignore_errors=True)
