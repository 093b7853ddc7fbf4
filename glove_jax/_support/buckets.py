"""Paths in buckets, s3:// and gs://, which read as local ones do. The requests are fsspec's."""

import errno
import io
import logging
import os
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from glove_jax._support.errors import BucketError, GloveError

PathLike = str | os.PathLike[str]

CLIENTS = {"s3": ("s3fs", "s3"), "gs": ("gcsfs", "gcs")}  # each scheme's package, and our extra for it
BLOCK = 1 << 23  # bytes that a stream asks for at a time
PART = 1 << 24  # of an upload, of which a client holds about ten at once
MOST_PARTS = 9_000  # S3 allows 10,000

# pathlib makes gs:/bucket of gs://bucket. One letter before a single slash is a drive of Windows.
_URL = re.compile(r"([a-z][a-z0-9+.:-]*(?=:[/\\]{2})|[a-z][a-z0-9+.-]+):[/\\]+", re.IGNORECASE)
_ConcretePath = Path if TYPE_CHECKING else type(Path())  # Python 3.11 cannot subclass Path itself


def as_path(path: PathLike) -> Path:
    """A local path, or one in a bucket. The system would take any other URL for a folder such as "hf:"."""
    if isinstance(path, BucketPath):
        return path
    if not (url := _URL.match(name := os.fspath(path))):
        return Path(name)
    if (scheme := url[1].lower()) not in CLIENTS:
        raise GloveError(f"{name[:200]} is a URL, and only s3:// and gs:// work: use a local copy")
    if len((found := BucketPath(f"{scheme}:", name[url.end() :])).parts) < 2:
        raise GloveError(f"{name} names no bucket")
    package, extra = CLIENTS[scheme]
    if not find_spec(package):
        raise GloveError(f"{name[:200]} needs {package}: install glove-jax with its [{extra}] extra")
    return found


class BucketPath(_ConcretePath):
    """An object, or the folder of those whose names begin so. Nothing is cached, as other hosts write too.

    Its methods work, but the system's own calls and `np.load` do not: give those `transfers.fetched(path)`.
    What is missing raises FileNotFoundError, and any other failure a BucketError.
    """

    _listed: str | None = None  # "file" or "directory" if it came from `iterdir`, which saves a request

    def __str__(self) -> str:
        return "/".join(self.parts).replace("/", "//", 1)

    @property
    def _key(self) -> str:
        return "/".join(self.parts[1:])

    @contextmanager
    def _client(self, action: str = "read") -> Generator[Any]:
        import fsspec

        scheme = self.parts[0].removesuffix(":")
        if not (logger := logging.getLogger(CLIENTS[scheme][0])).handlers:
            logger.addHandler(logging.NullHandler())  # or it would add tracebacks to our one line
        try:
            yield fsspec.filesystem(scheme, use_listings_cache=False)
        except FileNotFoundError as error:
            cause = "there is no such bucket" if action == "write" else os.strerror(errno.ENOENT)
            raise FileNotFoundError(errno.ENOENT, cause, str(self)) from error
        except Exception as error:  # the clients' errors share no other base
            said = str(getattr(error, "strerror", None) or error)
            cause = " ".join(said.split())[:300] or type(error).__name__
            raise BucketError(f"cannot {action} {self}: {cause}") from error

    def _kind(self) -> str | None:
        try:
            with self._client() as client:
                return self._listed or client.info(self._key)["type"]
        except FileNotFoundError:
            return None

    def exists(self, **_: Any) -> bool:
        return self._kind() is not None

    def is_file(self, **_: Any) -> bool:
        return self._kind() == "file"

    def is_dir(self, **_: Any) -> bool:
        return self._kind() == "directory"

    def stat(self, **_: Any) -> os.stat_result:
        """Only `st_size` is filled in."""
        with self._client() as client:
            return os.stat_result((0, 0, 0, 0, 0, 0, client.info(self._key)["size"], 0, 0, 0))

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def mkdir(self, *_: Any, **__: Any) -> None:
        """A folder needs no making."""

    def _below(self, method: str) -> dict[str, str]:
        """The kind of each thing that the client's `ls` or `find` gives, by its name from here."""
        try:
            with self._client() as client:
                found = getattr(client, method)(self._key, detail=True)
        except FileNotFoundError:
            return {}
        kinds = {}
        for entry in found.values() if isinstance(found, dict) else found:
            start, _, name = entry["name"].partition(f"{self._key}/")
            is_placeholder = entry["type"] == "file" and name.endswith("/")  # a console's "new folder"
            if not start and (name := name.strip("/")) and not is_placeholder and ".." not in name.split("/"):
                kinds[name] = entry["type"]
        return dict(sorted(kinds.items()))

    def iterdir(self) -> Generator[Self]:
        for name, kind in self._below("ls").items():
            child = self / name
            child._listed = kind
            yield child

    def glob(self, pattern: Any, **_: Any) -> Any:
        """Without "**". The client's own would take brackets in this folder's name for a pattern too."""
        first, _slash, rest = pattern.partition("/")
        found: Iterator[Self] = (path for path in self.iterdir() if fnmatchcase(path.name, first))
        return (path for folder in found for path in folder.glob(rest)) if rest else found

    def files(self) -> list[str]:
        """The names from here of all the objects below."""
        return [name for name, kind in self._below("find").items() if kind == "file"]

    def open(self, mode: str = "r", buffering: int = -1, *text: Any, **options: Any) -> Any:  # type: ignore[override]
        if mode not in ("r", "rb"):
            raise io.UnsupportedOperation(f"{self} can only be written whole: use files.staged")
        file = io.BufferedReader(_Stream(self), 1 << 20)
        return file if mode == "rb" else io.TextIOWrapper(file, *text, **options)

    def read_bytes(self) -> bytes:
        with self._client() as client:
            return client.cat_file(self._key)

    def write_bytes(self, data: Any) -> int:
        """An object appears whole or not at all."""
        with self._client("write") as client:
            client.pipe_file(self._key, data)
        return len(data)

    def unlink(self, missing_ok: bool = False) -> None:
        try:
            with self._client("delete") as client:
                client.rm_file(self._key)
        except FileNotFoundError:
            if not missing_ok:
                raise

    def get(self, local: Path) -> None:
        local.parent.mkdir(parents=True, exist_ok=True)
        with self._client("download") as client:
            client.get_file(self._key, str(local))

    def put(self, local: Path) -> None:
        part = PART * (1 + local.stat().st_size // (PART * MOST_PARTS))
        with self._client("write") as client:
            client.put_file(str(local), self._key, chunksize=part)


class _Stream(io.RawIOBase):
    """The client's open file, with our errors."""

    def __init__(self, path: BucketPath) -> None:
        self._path = path
        with path._client() as client:
            if (info := client.info(path._key))["type"] == "file":
                self._file = client.open(path._key, "rb", block_size=BLOCK, cache_type="readahead")
        if info["type"] != "file":
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except ValueError as error:  # zipfile expects an OSError for a place before the start
            raise OSError(errno.EINVAL, str(error)) from error

    def readinto(self, buffer: Any) -> int:
        with self._path._client():
            return self._file.readinto(buffer)

    def readall(self) -> bytes:
        with self._path._client():
            return self._file.read()

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()
