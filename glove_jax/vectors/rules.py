"""Which tokeniser turns new text into the words of some vectors."""

from glove_jax.corpus.settings import CorpusSettings, TokenRules
from glove_jax.vectors.vectors import Vectors


def token_rules(vectors: Vectors, tokenize: str | None, keep_case: bool | None) -> TokenRules:
    """Each option as given, or else as the run recorded it, or else at its default: a file records none."""
    recorded = vectors.provenance.counting if vectors.provenance else {}
    checked = CorpusSettings(
        tokenize=recorded.get("tokenize", CorpusSettings.tokenize) if tokenize is None else tokenize,
        keep_case=recorded.get("keep_case", CorpusSettings.keep_case) if keep_case is None else keep_case,
    )
    return TokenRules(checked.tokenize, checked.keep_case)
