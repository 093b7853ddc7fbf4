"""How text becomes tokens, and which tokens make the vocabulary."""

from dataclasses import dataclass

from glove_jax._support.budget import Resources
from glove_jax._support.errors import GloveError
from glove_jax._support.options import option


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(Resources):
    tokenize: str = option(
        "words",
        str,
        "words lower-cases and splits off punctuation; whitespace splits only at spaces and tabs",
        choices=("words", "whitespace"),
    )
    encoding: str = option("utf-8", str, "the corpus's text encoding", metavar="NAME")
    min_count: int = option(5, int, "drop words rarer than this", least=1)
    max_vocab: int | None = option(None, int, "keep only this many of the most frequent words", least=1)
    vocab: str | None = option(None, str, "use exactly this file's words, in its order", metavar="FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            " ".encode(self.encoding)
        except LookupError:
            raise GloveError(f"unknown --encoding {self.encoding!r}") from None
        if self.vocab and (self.max_vocab or self.min_count != CorpusSettings.min_count):
            raise GloveError("--vocab fixes the words, so --min-count and --max-vocab cannot go with it")
