"""Reading plain or compressed files, and writing outputs whole or not at all."""

import bz2
import codecs
import gzip
import io
import lzma
import math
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

from glove_jax._support import transfers
from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.buckets import PathLike as PathLike
from glove_jax._support.errors import BucketError, Busy, GloveError
from glove_jax._support.leases import leased
from glove_jax._support.progress import log
from glove_jax._support.scratch import is_scratch, scratch, temporary

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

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
    parts = [part for part in Path(name).parts if part != ".."]
    return any(part.startswith(".") or part in ("__MACOSX", "lost+found") for part in parts)


def unpacked(path: Path) -> Path:
    """The name of a file without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in (*COMPRESSIONS, ".zip") else path


@contextmanager
def zip_members(path: PathLike) -> Generator[list[zipfile.Path]]:
    """The visible files of a zip archive, sorted. It stays open, since each opening reads its whole list."""
    with _reading(path), as_path(path).open("rb") as file, zipfile.ZipFile(file) as archive:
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
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(as_path(path).open("rb"))))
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
            file = stack.enter_context(as_path(path).open("rb"))
            yield stack.enter_context(COMPRESSIONS[suffix](file, "rb")) if suffix in COMPRESSIONS else file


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

    if isinstance(folder, BucketPath):
        with ExitStack() as stack:
            with writing(name):
                stack.enter_context(leased(folder / ".lock", folder))
            yield
        return
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    with writing(name):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise Busy(f"another process is writing {name}") from None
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


def size_text(size: float, rounding: Callable[[float], int] = math.ceil) -> str:
    """Rounded up by default, so that a size which we ask for is enough.

    >>> size_text(1_234_000_000), size_text(5e7), size_text(10), size_text(999_999, math.floor)
    ('1.24 GB', '50 MB', '1 kB', '999 kB')
    """
    if size >= 1e9:
        return f"{rounding(size / 1e7) / 100:,.2f} GB"
    return f"{rounding(size / 1e6)} MB" if size >= 1e6 else f"{rounding(size / 1e3)} kB"


def check_space(folder: Path, size: int, least: int | None = None) -> None:
    """Refuse a disk without `size` bytes free. If `size` is a guess, refuse only under `least`, and warn."""
    disk = shutil.disk_usage(folder)
    if disk.total and disk.free < size:  # some network file systems report no size at all
        lack = f"{size_text(size)} is needed and {size_text(disk.free, math.floor)} is free"
        if least is None or disk.free < least:
            what = "$TMPDIR" if is_scratch(folder) else "--out"
            raise GloveError(f"cannot write {folder}: {lack}; clear space, or put {what} on another disk")
        log.warning(f"warning: {folder} may fill up: about {lack}")


def probe_write(folder: Path, size: int) -> None:
    """Fail as a write of `size` bytes would, for want of space or at a limit on the size of files."""
    with writing(folder), tempfile.TemporaryFile(dir=folder) as probe:
        probe.truncate(size)
        check_space(folder, size)


def nearest_folder(path: PathLike) -> Path:
    """`path` if it is a folder, and otherwise the last folder that exists on the way to it.

    Local scratch stands in for a bucket.
    """
    if isinstance(path := as_path(path).resolve(), BucketPath):
        return scratch()
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def check_vacant(path: PathLike, overwrite: bool = False, *, is_file: bool = False) -> None:
    """Refuse an output path that cannot be written, or that holds something.

    A plain file may be there if `overwrite` is set, and an empty folder unless the output `is_file`.
    """
    path = as_path(path)
    with writing(path):
        _check_empty(path, overwrite, is_file)
        if isinstance(path, BucketPath):
            probe = (path.parent if is_file or path.is_file() else path) / ".glove-jax-probe"
            probe.write_bytes(b"")
            probe.unlink(missing_ok=True)
        elif blocking := next(filter(Path.is_file, path.parents), None):
            raise GloveError(f"cannot write {path}: {blocking} is a file, not a folder")
        else:
            tempfile.TemporaryFile(dir=nearest_folder(path)).close()


def _check_empty(path: Path, overwrite: bool, is_file: bool) -> None:
    if path.is_file():
        if not overwrite:
            raise GloveError(f"{path} already exists: remove it or choose another --out")
    elif is_file and (path.is_dir() or (isinstance(path, BucketPath) and len(path.parts) == 2)):
        raise GloveError(f"{path} is a folder: give --out the name of a file")
    elif _holds_something(path):
        raise GloveError(f"{path} already exists and is not empty: remove it or choose another --out")


def _holds_something(path: Path) -> bool:
    """Other than hidden files, and what a stopped upload left."""
    if isinstance(path, BucketPath):
        names = {name for name in path.files() if not is_hidden(name)}
        return bool(names and names.difference(transfers.unfinished(path)))
    return path.exists() and not (path.is_dir() and all(is_hidden(p.name) for p in path.iterdir()))


def stage_of(target: Path, purpose: str = "partial") -> Path:
    return target.with_name(f".{target.name}.{purpose}")


def scratch_for(out: PathLike, purpose: str) -> Path:
    """A hidden folder, not yet made, on the disk that `out` will be on.

    It is inside `out` if that is a folder already, since it may be a mount point or have a read-only parent.
    """
    target = Path(out).resolve()
    return stage_of(target / "glove-jax" if target.is_dir() else target, purpose)


@contextmanager
def staged(path: PathLike, overwrite: bool = False) -> Generator[Path]:
    """Give a temporary path at which to make a file or folder, and move it to `path` on success.

    The temporary path has the same name, in a hidden folder. What a killed process left there is cleared
    by the next attempt. An empty folder at `path` is filled and not replaced: a shell may be standing in it.
    """
    if isinstance(target := as_path(path), BucketPath):
        with _staged_for_bucket(target, overwrite) as new:
            yield new
        return
    check_vacant(path, overwrite)
    target, stage = Path(path).resolve(), scratch_for(path, "partial")
    new = stage / "new" / target.name
    with writing(path):
        stage.mkdir(parents=True, exist_ok=True)
        with locked(stage, path):
            try:
                shutil.rmtree(new.parent, ignore_errors=True)
                new.parent.mkdir()
                yield new
                if new.is_dir() and target.is_dir():
                    _fill(target, new)
                else:
                    new.replace(target)
            finally:
                shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def _staged_for_bucket(target: BucketPath, overwrite: bool) -> Generator[Path]:
    """A new output that cannot be sent is kept, since it may have taken hours or come through a pipe."""
    with writing(target), temporary() as folder:
        if not overwrite:
            _check_empty(target, overwrite, is_file=False)
        yield (new := folder / target.name)
        try:
            if not overwrite and (target.is_file() or _holds_something(target)):
                raise Busy(f"another process has written {target} meanwhile")
            transfers.upload(new, target)
        except (BucketError, Busy) as error:
            if not overwrite:
                kept = shutil.move(new, tempfile.mkdtemp(prefix="glove-jax-unsent-"))
                error.args = (f"{error}; the output is kept in {kept}",)
            raise


def _fill(target: Path, new: Path) -> None:
    """A manifest goes last, since it declares the folder whole."""
    parts = sorted(new.iterdir(), key=lambda part: part.suffix == ".json")
    for part in parts:
        check_vacant(target / part.name)
    for part in parts:
        part.replace(target / part.name)
