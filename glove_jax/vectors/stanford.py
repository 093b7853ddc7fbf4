"""The C tool's vectors.bin: float64 [2 V, d + 1], words then contexts, with each bias last.

The file has no header and no words: a vocab.txt gives both.
"""

from pathlib import Path

import numpy as np

from glove_jax._support.checks import check_choice
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_binary
from glove_jax.model.params import Params
from glove_jax.vectors.geometry import Floats
from glove_jax.vectors.vectors import first_not_finite

MODELS = (0, 1, 2, 3)


def read_params(path: PathLike, n_words: int) -> Params:
    """W, W~ and both biases, as float64 NumPy arrays."""
    with open_binary(path) as file:
        data = file.read()
    width, spare = divmod(len(data), 16 * n_words)
    if spare or width < 2:
        raise GloveError(
            f"{path} is cut short, or is not the vectors.bin of this vocabulary: its {len(data):,} bytes "
            f"are not {2 * n_words:,} equal records, two for each word"
        )
    table = np.frombuffer(data, "<f8").reshape(2 * n_words, width)
    if (row := first_not_finite(table)) is not None:
        raise GloveError(f"{path}, record {row + 1:,}: a number is not finite")
    word, context = table[:n_words], table[n_words:]
    return Params(word[:, :-1], context[:, :-1], word[:, -1], context[:, -1])


def write_params(path: PathLike, params: Params) -> None:
    with Path(path).open("wb") as file:
        for half in (params.word, params.word_bias), (params.context, params.context_bias):
            file.write(np.column_stack(half).astype("<f8", order="C").data)


def view(params: Params, model: int) -> Floats:
    """The rows of the C tool's -model, other than 2, the sum. 0: w, b, w~, b~. 1: w. 3: w, w~."""
    check_choice("model", model, MODELS)
    word, context, word_bias, context_bias = params
    return np.column_stack(
        {0: (word, word_bias, context, context_bias), 1: (word,), 3: (word, context)}[model]
    )
