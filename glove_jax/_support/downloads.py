"""Getting a file from the first of its copies that works."""

import hashlib
import sys
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from glove_jax._support.errors import GloveError
from glove_jax._support.files import writing
from glove_jax._support.progress import log

PAUSES = (0, 1, 3)  # seconds before each round of attempts
_PASSING = (408, 429, 500, 502, 503, 504)  # the HTTP statuses that are worth another attempt


class Copy(NamedTuple):
    """A place to get a file. Each has its own checksum, since two copies of an archive may differ."""

    url: str
    sha256: str | None = None  # None where we know of none


class _Failure(NamedTuple):
    cause: str
    passing: bool


def is_a_copy(path: Path, copies: Sequence[Copy]) -> bool:
    """Whether a file could have come from one of these. A copy with no checksum could be any file."""
    known = {copy.sha256 for copy in copies}
    if None in known:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() in known


def download(copies: Sequence[Copy], path: Path, advice: str) -> None:
    """Try each copy in turn, then again those whose failure may pass. `advice` ends the error."""
    failures: dict[Copy, _Failure] = {}
    for pause in PAUSES:
        if not (hopeful := [copy for copy in copies if copy not in failures or failures[copy].passing]):
            break
        time.sleep(pause)
        for copy in hopeful:
            with writing(path):
                if not (failure := _attempt(copy, path)):
                    return
            failures[copy] = failure
            log.info(f"{copy.url}: {failure.cause}")
    tried = " or ".join(f"{copy.url} ({failure.cause})" for copy, failure in failures.items())
    raise GloveError(f"cannot download {tried}: {advice}")


def _attempt(copy: Copy, path: Path) -> _Failure | None:
    import pooch
    import requests

    downloader: Any = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 16)
    try:
        pooch.retrieve(copy.url, copy.sha256, path.name, path.parent, downloader=downloader)
    except requests.RequestException as error:
        if error.response is None:
            return _Failure(type(error).__name__, passing=True)
        return _Failure(f"HTTP {error.response.status_code}", error.response.status_code in _PASSING)
    except ValueError:
        return _Failure("it fails its checksum", passing=False)
    if path.suffix == ".zip" and not zipfile.is_zipfile(path):  # such as a network's sign-in page
        path.unlink()
        return _Failure("it is not a zip archive", passing=False)
    return None
