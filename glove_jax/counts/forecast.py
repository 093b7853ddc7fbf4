"""How many non-zero cells a corpus will give, known from its word frequencies alone."""

import numpy as np

from glove_jax.corpus.tokens import Tokens
from glove_jax.counts.settings import CountSettings


def expected_cells(tokens: Tokens, settings: CountSettings, share: float = 1.0) -> int:
    """For this share of the corpus, if its words came in random order. Real text gives somewhat fewer."""
    frequencies = tokens.vocabulary.frequencies[tokens.vocabulary.frequencies > 0]
    levels, words = np.unique(np.rint(8 * np.log(frequencies)), return_counts=True)
    shares = np.exp(levels / 8) / frequencies.sum()
    reach = min(settings.window, tokens.mean_length - 1)
    pairs = share * frequencies.sum() * settings.sides * reach * (1 - (reach + 1) / (2 * tokens.mean_length))
    return round(float(words @ -np.expm1(-pairs * np.outer(shares, shares)) @ words))
