"""Fine-tuning: starting from vectors trained elsewhere, matched by word."""

from functools import cached_property

import numpy as np
import xxhash

from glove_jax._support.errors import GloveError
from glove_jax._support.progress import log
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model.init import Known
from glove_jax.model.params import Params
from glove_jax.runs import Run
from glove_jax.runs.loading import VectorsLike, has_params, load, opened


class Pretrained:
    """A run gives W and W~. Plain vectors are shared equally between the two, so their sum is the same."""

    def __init__(self, source: VectorsLike) -> None:
        self.vectors = load(source := opened(source))
        try:
            Vocabulary.from_words(self.vectors.words)  # now, rather than when the results are written
        except GloveError as error:
            raise GloveError(f"--init-from: {error}") from None
        matrix, zeros = self.vectors.matrix, np.zeros(len(self.vectors), np.float32)
        self.params = Params(half := matrix / 2, half, zeros, zeros)
        # A baseline has no W~, nor has a point that kept only its vectors.
        if isinstance(source, Run) and has_params(source, None) and source.params.context.any():
            self.params = source.params
            if self.vectors.has_subwords:
                log.warning("warning: --init-from takes W and W~ as they were trained, without the subwords")

    @cached_property
    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128("\n".join(self.vectors.words).encode())
        for array in self.params:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def known(self, words: list[str]) -> Known:
        """The pretrained parameters in the order of `words`."""
        ids = self.vectors.ids(words, unknown="extra")
        mask = ids < len(self.vectors)
        if not mask.any():
            raise GloveError("--init-from has none of the counted words: check their case and --tokenize")
        return Known(Params(*(array[np.where(mask, ids, 0)] for array in self.params)), mask)

    def appended(self, vocabulary: Vocabulary, params: Params) -> tuple[Vocabulary, Params]:
        """A result, followed by the pretrained words that were not counted, unchanged."""
        counted = set(vocabulary.words)
        absent = [word for word in self.vectors.words if word not in counted]
        ids = self.vectors.ids(absent)
        whole = Vocabulary(vocabulary.words + absent, np.pad(vocabulary.frequencies, (0, len(absent))))
        return whole, Params(
            *(np.concatenate([new, old[ids]]) for new, old in zip(params, self.params, strict=True))
        )
