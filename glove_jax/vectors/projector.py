"""A folder for TensorBoard's Embedding Projector: numbers, labels, and a file that names the two."""

from itertools import islice
from pathlib import Path

import numpy as np

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_text
from glove_jax.vectors.damage import KEEP_BYTES
from glove_jax.vectors.fields import split
from glove_jax.vectors.records import from_records
from glove_jax.vectors.text import parse_numbers
from glove_jax.vectors.vectors import Vectors

NUMBERS, LABELS, CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"


def write_projector(folder: PathLike, vectors: Vectors) -> None:
    from glove_jax.vectors.decimals import lines

    if broken := [word for word in vectors if not word.strip(" ") or set(word) & set("\t\r\n")]:
        raise GloveError(f"{broken[0]!r} cannot be a label: it is blank, or holds a tab or a line end")
    folder = Path(folder)
    folder.mkdir()
    with (folder / NUMBERS).open("wb") as file:
        file.writelines(lines(vectors.matrix, b"\t"))
    (folder / LABELS).write_bytes("".join(f"{word}\n" for word in vectors).encode())  # one column: no header
    (folder / CONFIG).write_text(f'embeddings {{ tensor_path: "{NUMBERS}" metadata_path: "{LABELS}" }}\n')


def read_projector(folder: PathLike, limit: int | None = None) -> Vectors:
    folder = as_path(folder)
    with open_text(folder / LABELS, errors=KEEP_BYTES) as file:
        labels = [label for line in file if (label := line.strip(" \t\n"))]
    if labels and "\t" in labels[0]:  # several columns have a header, and the word comes first
        labels = [label.partition("\t")[0] for label in labels[1:]]
    blocks: list[np.ndarray] = []
    with open_text(folder / NUMBERS) as file:
        rows = islice(((n, row) for n, line in enumerate(file, 1) if (row := split(line, " "))), limit)
        while block := list(islice(rows, 1000)):
            blocks.append(
                parse_numbers(folder / NUMBERS, block, len(blocks[0][0] if blocks else block[0][1]))
            )
    labels, matrix = labels[:limit], np.concatenate(blocks or [np.empty((0, 0))])
    if len(labels) != len(matrix):
        raise GloveError(
            f"{folder / LABELS} has {len(labels):,} words for {len(matrix):,} vectors: "
            "it must have a header line if, and only if, it has several columns"
        )
    return from_records(folder, labels, matrix)
