"""Character n-grams with their vectors, which give a vector to a word that a run never saw."""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glove_jax.vectors.geometry import unit


def ngrams(word: str, length: int) -> list[str]:
    """With marks for the word's two ends, as in fastText (Bojanowski et al. 2017).

    >>> ngrams("frog", 4)
    ['<fro', 'frog', 'rog>']
    """
    marked = f"<{word}>"
    return [marked[at : at + length] for at in range(len(marked) - length + 1)]


class Subwords:
    """Distinct n-grams, and a float32 matrix with a row for each. `rarity` is added to each composed vector.

    >>> subwords = Subwords(["<fr", "og>"], np.float32([[3, 0], [0, 4]]))
    >>> subwords.compose("frog"), subwords.compose("toad")
    (array([0.6, 0.8], dtype=float32), array([0., 0.], dtype=float32))
    """

    def __init__(self, ngrams: list[str], matrix: NDArray[np.float32], rarity: ArrayLike = 0) -> None:
        self.ngrams, self.matrix, self.rarity = ngrams, matrix, np.asarray(rarity, np.float32)
        self._index = dict(zip(ngrams, range(len(matrix)), strict=True))
        self._lengths = sorted(set(map(len, ngrams)))

    def ids(self, word: str) -> list[int]:
        """The rows of the word's distinct n-grams, of those that are known."""
        own = (ngram for length in self._lengths for ngram in ngrams(word, length))
        return sorted(set(map(self._index.get, own)) - {None})  # type: ignore[type-var]

    def compose(self, word: str) -> NDArray[np.float32]:
        """The sum of the word's n-grams, at length 1, plus `rarity`; or zeros, if none is known."""
        total = self.matrix[ids := self.ids(word)].sum(0)
        return unit(total) + self.rarity if ids else total

    def save(self, path: Path) -> None:
        """The n-grams go in as lines of UTF-8, since NumPy's own text drops a final NUL."""
        lines = "".join(f"{ngram}\n" for ngram in self.ngrams).encode()
        np.savez(path, ngrams=np.frombuffer(lines, np.uint8), vectors=self.matrix, rarity=self.rarity)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            ngrams = arrays["ngrams"].tobytes().decode().split("\n")[:-1]
            return cls(ngrams, arrays["vectors"], arrays["rarity"])
