"""Which files a corpus's paths stand for, and the format of each."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from glove_jax._support import datasets
from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import Member, PathLike, is_hidden, unpacked, zip_members
from glove_jax._support.manifests import COUNTS_MANIFEST, RUN_MANIFEST, SWEEP_MANIFEST
from glove_jax._support.progress import log
from glove_jax._support.transfers import check_uploaded, unfinished
from glove_jax.corpus.settings import CorpusSettings
from glove_jax.corpus.vocabulary import VOCABULARY_FILE

TABLE_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}

# What Hugging Face, Spark and people put beside the shards of a table.
_SIDE_FILE = re.compile(
    r"(readme|licen[cs]e|metadata|manifest|dataset_infos?|(md5|sha\d*|check)sums?)(\..*)?"
    r"|_(success|committed|started|(common_)?metadata).*|.*\.(py|ya?ml|crc|md5|sha\d*)",
    re.IGNORECASE,
)


class File(NamedTuple):
    path: PathLike
    member: Member
    format: str | None  # None if neither --corpus-format nor a suffix gives it

    @property
    def name(self) -> str:
        if isinstance(self.member, zipfile.Path):
            return f"{self.path}/{self.member.at}"
        return "standard input" if self.path == "-" else str(self.member or self.path)

    @property
    def is_table(self) -> bool:
        return self.format in TABLE_SUFFIXES.values()


def files_of(paths: Iterable[PathLike], settings: CorpusSettings, skip: PathLike | None) -> Iterator[File]:
    """Folders are listed before any file is read, so that a missing one is reported at once."""
    skipped = {as_path(path).resolve() for path in (skip, settings.vocab) if path}
    for file in [file for path in paths for file in _files(path, settings, skipped)]:
        if _is_zip(file):
            with zip_members(file.path) as members:
                yield from _contents(file.path, [_file(file.path, member, settings) for member in members])
        else:
            yield file


def _file(path: PathLike, member: Member, settings: CorpusSettings) -> File:
    suffix = unpacked(Path(File(path, member, None).name)).suffix.lower()
    return File(path, member, settings.corpus_format or TABLE_SUFFIXES.get(suffix))


def _is_zip(file: File) -> bool:
    return file.member is None and Path(file.path).suffix.lower() == ".zip"


def _files(name: PathLike, settings: CorpusSettings, skipped: set[Path]) -> list[File]:
    if name == "-":
        return [_file(name, None, settings)]
    if not isinstance(name, str | os.PathLike):
        raise GloveError(f"a corpus of paths cannot also hold {name!r:.60}")
    path = datasets.resolve(name, "corpus")
    if not name or not _exists(path):
        raise _missing(name)
    if not path.is_dir():
        return [_file(path, None, settings)]
    check_uploaded(path)
    if _is_output(path):
        raise GloveError(f"{name} is a folder of counts or runs, not a corpus")
    return _contents(path, [_file(inside, None, settings) for inside in _walk(path, skipped)])


def _exists(path: Path) -> bool:
    if isinstance(path, BucketPath):
        return path.exists()
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises if given a long text


def _missing(name: PathLike) -> GloveError:
    if not isinstance(name, str) or re.fullmatch(r"\S*[./]\w\S*", name):
        return GloveError(f"cannot read {str(name)[:200]}: no such file or folder")
    return GloveError(
        f"cannot read {name[:200]!r}: no such file or folder; "
        "in Python, text itself is given as glove_jax.Texts(strings)"
    )


def _is_output(path: Path) -> bool:
    return any(manifest.marks(path) for manifest in (COUNTS_MANIFEST, RUN_MANIFEST, SWEEP_MANIFEST))


def _walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    skipped = skipped | {folder.resolve()}  # a link back to a folder above would never end
    for path in sorted(folder.iterdir()):
        if is_hidden(path.name) or path.resolve() in skipped:
            continue
        if path.name == VOCABULARY_FILE:
            log.info(f"skipping {path}, as a vocabulary; name it as a corpus to count it")
        elif not path.is_dir():
            yield path
        elif not _is_output(path) and not unfinished(path):
            yield from _walk(path, skipped)


def _contents(holder: PathLike, files: list[File]) -> list[File]:
    """What to count of a folder or an archive: all of it, or, if it holds tables, all but the side files."""
    if not any(file.is_table for file in files):
        return files
    beside = {file.name: None for file in files if _SIDE_FILE.fullmatch(Path(file.name).name)}
    if 0 < len(beside) < len(files):
        log.info(f"skipping {len(beside):,} in {holder}, as no part of the text: {', '.join([*beside][:5])}")
        files = [file for file in files if file.name not in beside]
    tables = [file.name for file in files if file.is_table]
    others = [file.name for file in files if not file.is_table and not _is_zip(file)]
    if tables and others:
        raise GloveError(
            f"{holder} holds tables ({tables[0]}) and other files ({others[0]}): "
            "name the files to count, or give one --corpus-format for all"
        )
    return files
