"""The model's parameters: a pytree that can be held and read without importing JAX."""

from typing import Any, NamedTuple


class Params(NamedTuple):
    """The paper's W, W~, b and b~, as NumPy or JAX arrays with one row to a word."""

    word: Any  # [words, dim]
    context: Any  # [words, dim]
    word_bias: Any  # [words]
    context_bias: Any  # [words]

    @property
    def summed(self) -> Any:
        """W + W~, the paper's output."""
        return self.word + self.context
