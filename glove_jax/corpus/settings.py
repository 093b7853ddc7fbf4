"""How text becomes tokens, and which tokens make the vocabulary."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from glove_jax._support.buckets import as_path
from glove_jax._support.budget import Resources
from glove_jax._support.errors import GloveError
from glove_jax._support.options import option


class TokenRules(NamedTuple):
    """The settings that made given text into given tokens and documents."""

    tokenize: str
    keep_case: bool = False
    document: str = "line"

    def recorded(self) -> dict[str, Any]:
        """For the `origin` of counts. A rule that is left out there has the value in `IMPLIED`."""
        return {name: value for name, value in self._asdict().items() if value != IMPLIED.get(name)}


IMPLIED: dict[str, Any] = TokenRules._field_defaults


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(Resources):
    text_field: str = option("text", str, "the column that holds a table's text", metavar="NAME")
    corpus_format: str | None = option(
        None,
        str,
        "text, jsonl, csv, tsv, parquet or wikiextractor (default: by each file's suffix)",
        choices=("text", "jsonl", "csv", "tsv", "parquet", "wikiextractor"),
        metavar="FORMAT",
    )
    document: str = option(
        "line",
        str,
        "what no window crosses the end of; a table's row counts as a file",
        choices=("line", "paragraph", "file"),
    )
    tokenize: str = option(
        "words",
        str,
        "words lower-cases and splits off punctuation; whitespace splits only at spaces and tabs",
        choices=("words", "whitespace"),
    )
    keep_case: bool = option(False, bool, "split off punctuation, but keep capitals")
    encoding: str = option("utf-8", str, "the corpus's text encoding", metavar="NAME")
    min_count: int = option(5, int, "drop words rarer than this", least=1)
    max_vocab: int | None = option(None, int, "keep only this many of the most frequent words", least=1)
    vocab: str | None = option(None, str, "use exactly this file's words, in its order", metavar="FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vocab is not None:
            as_path(self.vocab)  # refuse now a URL that cannot work
        try:
            " ".encode(self.encoding)
        except LookupError:
            raise GloveError(f"unknown --encoding {self.encoding!r}") from None
        if self.vocab and (self.max_vocab or self.min_count != CorpusSettings.min_count):
            raise GloveError("--vocab fixes the words, so --min-count and --max-vocab cannot go with it")
