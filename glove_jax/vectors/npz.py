"""NumPy's archive, with the arrays `words` and `vectors`. Nothing in it is pickled."""

from pathlib import Path

import numpy as np

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_binary
from glove_jax._support.progress import log
from glove_jax.vectors.records import from_records
from glove_jax.vectors.vectors import Vectors

MAGIC = b"PK\x03\x04"


def write_npz(path: PathLike, vectors: Vectors) -> None:
    if lost := [word for word in vectors if word.endswith("\0")]:
        raise GloveError(f"npz cannot hold {lost[0]!r}: NumPy drops a final NUL from text")
    with Path(path).open("wb") as file:  # given a name, NumPy would add a suffix
        np.savez(file, words=np.array(vectors.words), vectors=vectors.matrix)


def read_npz(path: PathLike, limit: int | None = None) -> Vectors:
    """Take the archive's one list of text and its one matrix, whatever their names."""
    with open_binary(path) as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = {name: np.asarray(array) for name, array in archive.items()}
        except ValueError as error:
            raise GloveError(f"{path} is damaged or holds pickled objects, which are never loaded") from error
    lists = [name for name, array in arrays.items() if array.ndim == 1 and array.dtype.kind == "U"]
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "fiu"]
    if len(lists) != 1 or len(matrices) != 1 or len(arrays[lists[0]]) != len(arrays[matrices[0]]):
        raise GloveError(f"{path} must hold one array of words, and one matrix with a row for each")
    words, matrix = arrays.pop(lists[0]), arrays.pop(matrices[0])
    if arrays:
        log.info(f"{path}: reading {lists[0]} and {matrices[0]}, and not {', '.join(arrays)}")
    return from_records(path, words[:limit].tolist(), matrix[:limit])
