"""A finished run's files: writing them, and reading them back only if they are as they were written."""

import hashlib
import zipfile
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from glove_jax._support import npy
from glove_jax._support.errors import GloveError
from glove_jax._support.files import staged, writing
from glove_jax._support.manifests import CHECKPOINTS_FOLDER, COUNTS_FOLDER, COUNTS_MANIFEST, RUN_MANIFEST
from glove_jax._support.parallel import in_threads
from glove_jax._support.transfers import fetched, remove
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.model.params import Params
from glove_jax.vectors.subwords import Subwords
from glove_jax.vectors.vectors import Vectors

MATRIX_FILE, TEXT_FILE, PARAMS_FILE = "vectors.npy", "vectors.txt", "params.npz"
RESULT_FILES = (VOCABULARY_FILE, MATRIX_FILE, TEXT_FILE, PARAMS_FILE)
KEPT_FILES = {"scores": (), "vectors": (VOCABULARY_FILE, MATRIX_FILE), "all": RESULT_FILES}  # by --keep
SUBWORDS_FILE = "subwords.npz"  # goes with MATRIX_FILE, in a run with --subwords
SAMPLED_LINES = 64  # of a format 1 run's vectors.txt


def kept(config: dict[str, Any]) -> str:
    """How much of a finished run its folder holds."""
    return config.get("kept", "all")


def has_subwords(config: dict[str, Any]) -> bool:
    return config["settings"].get("subwords", False)


def larger(keep: str, other: str) -> str:
    return max(keep, other, key=list(KEPT_FILES).index)


def _files(keep: str, with_subwords: bool) -> tuple[str, ...]:
    files = KEPT_FILES[keep]
    return (*files, SUBWORDS_FILE) if with_subwords and MATRIX_FILE in files else files


def write_results(
    folder: Path, vocabulary: Vocabulary, vectors: Vectors, params: Params, keep: str = "all"
) -> dict[str, str]:
    """Return each file's checksum. All the files are written before any is replaced."""
    from glove_jax.vectors.text import write_text

    def write_matrix(path: Path) -> None:
        with path.open("wb") as file:
            npy.append(file, vectors.matrix, len(vectors))

    writers: dict[str, Callable[[Path], None]] = {
        VOCABULARY_FILE: vocabulary.save,
        MATRIX_FILE: write_matrix,
        TEXT_FILE: lambda path: write_text(path, vectors),
        PARAMS_FILE: lambda path: np.savez(path, **params._asdict()),
    }
    if vectors.subwords:
        writers[SUBWORDS_FILE] = vectors.subwords.save
    names = _files(keep, SUBWORDS_FILE in writers)
    with ExitStack() as stack:
        new = {name: stack.enter_context(staged(folder / name, overwrite=True)) for name in names}

        def write(name: str) -> str:
            writers[name](new[name])
            return _checksum(new[name])

        return dict(zip(names, list(in_threads(write, names, ahead=len(names))), strict=True))


def remove_unkept(folder: Path, keep: str) -> None:
    """The checkpoints, once the config declares that they are not kept."""
    if keep != "all":
        with writing(folder):
            for path in *(folder / CHECKPOINTS_FOLDER).glob("*"), folder / CHECKPOINTS_FOLDER:
                remove(path)  # one by one, so that none is left looking whole


def _checksum(path: Path) -> str:
    if path.name == VOCABULARY_FILE:  # whatever line ends a copy has given it
        return xxhash.xxh3_128_hexdigest(path.read_text("utf-8").encode())
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


class Results:
    """The files in `folder` that `config` describes.

    Format 1 has no checksums, so its files are compared with one another instead.
    """

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        self._folder, self._config = folder, config
        self._checksums: dict[str, str] | None = config.get("checksums")

    def vocabulary(self) -> Vocabulary:
        with self._reading(VOCABULARY_FILE) as path:
            vocabulary = Vocabulary.of_folder(path.parent)
            if not self._checksums:
                self._compare_with_counts(vocabulary)
        if not self._checksums:
            with self._reading(MATRIX_FILE) as path:
                self._compare_with_text(vocabulary.words, np.load(path, mmap_mode="r"))
        return vocabulary

    def matrix(self) -> NDArray[np.float32]:
        with self._reading(MATRIX_FILE) as path:
            matrix = np.load(path)
        if not self._checksums and not matrix[:, 0].all():  # a block that the disk lost reads as zeros
            self.params()
        return matrix

    def params(self) -> Params:
        with self._reading(PARAMS_FILE) as path, np.load(path) as arrays:
            params = Params(*(arrays[name] for name in Params._fields))
        if not self._checksums:
            with self._reading(MATRIX_FILE) as path:
                if not np.array_equal(params.summed, np.load(path, mmap_mode="r")):
                    raise ValueError(f"it is not the sum of the vectors in {PARAMS_FILE}")
        return params

    def subwords(self) -> Subwords:
        with self._reading(SUBWORDS_FILE) as path:
            return Subwords.load(path)

    def check(self) -> None:
        """Refuse results of which any file is missing or damaged."""
        for name in _files(kept(self._config), has_subwords(self._config)):
            with self._reading(name) as path:
                path.stat()
        if self._checksums is None:
            self.vocabulary()
            self.params()

    @contextmanager
    def _reading(self, name: str) -> Generator[Path]:
        path = self._folder / name
        try:
            with fetched(path) as local:
                if self._checksums and _checksum(local) != self._checksums.get(name):
                    raise ValueError("it has changed since it was written")
                yield local
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
            now = RUN_MANIFEST.read(self._folder)
            if now["finished"] != self._config["finished"] or has_subwords(now) != has_subwords(self._config):
                raise GloveError(
                    f"{self._folder} has trained on since it was loaded: load it again"
                ) from None
            cause = error.__cause__ if isinstance(error, GloveError) else error
            raise GloveError(
                f"{path} is missing or damaged ({getattr(cause, 'strerror', None) or cause}): "
                "run the command that last trained it, which writes the results again"
            ) from error

    def _compare_with_counts(self, vocabulary: Vocabulary) -> None:
        if len(vocabulary) != self._config["words"]:
            raise ValueError(f"it has {len(vocabulary):,} words, not {self._config['words']:,}")
        try:
            kept = COUNTS_MANIFEST.read(self._folder / COUNTS_FOLDER)["fingerprint"]
            counted = (self._folder / COUNTS_FOLDER / VOCABULARY_FILE).read_bytes().split()
        except (GloveError, OSError):
            return  # the vectors do not need their counts
        own = (self._folder / VOCABULARY_FILE).read_bytes().split()
        if kept == self._config["fingerprints"].get("counts") and own[: len(counted)] != counted:
            raise ValueError(f"its words differ from those of {COUNTS_FOLDER}/{VOCABULARY_FILE}")

    def _compare_with_text(self, words: list[str], matrix: NDArray[np.float32]) -> None:
        if matrix.shape != (len(words), self._config["settings"]["dim"]):
            raise ValueError(f"it has the shape {matrix.shape}")
        if not (text := self._folder / TEXT_FILE).exists():
            return
        sampled = {fields[0]: fields[1:] for fields in _sample(text) if len(fields) == 1 + matrix.shape[1]}
        for row, word in enumerate(words):
            if word in sampled and not np.allclose(np.array(sampled[word], float), matrix[row], 1e-5, 1e-30):
                raise ValueError(f"with {VOCABULARY_FILE}, it gives {word!r} another vector than {TEXT_FILE}")


def _sample(path: Path) -> Generator[list[str]]:
    """The fields of whole lines at even distances through a file."""
    with path.open("rb") as file:
        for offset in np.linspace(0, path.stat().st_size, SAMPLED_LINES, endpoint=False, dtype=int):
            if file.seek(offset):
                file.readline()
            yield file.readline().decode(errors="replace").rstrip("\r\n").split(" ")
