"""Our tokenisers, restated for Hugging Face's `tokenizers`, which saves them as tokenizer.json."""

import re
from collections.abc import Sequence

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from glove_jax.corpus import words
from glove_jax.corpus.settings import TokenRules

UNKNOWN = "[no vector]"  # it has a space, so no token is spelt this way, as one may be [UNK] or <unk>
BETWEEN_TOKENS = "[ \t\r\n]+"  # under --tokenize whitespace

# Python's lower() makes the last sigma of a word a final one, as Unicode says, and `Lowercase` does not.
_FINAL_SIGMA = r"[\p{Cased}&&\P{Case_Ignorable}]\p{Case_Ignorable}*\KΣ(?!\p{Case_Ignorable}*+\p{Cased})"
# What \w is to the regex package. In `tokenizers` it takes in ² and leaves out the joiners.
_WORD_CHARACTER = r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d]"


def tokenizer_for(vocabulary: Sequence[str], rules: TokenRules) -> Tokenizer:
    """Each word's id is its row. Every other token is UNKNOWN, which comes last."""
    ids = {word: row for row, word in enumerate([*vocabulary, UNKNOWN])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token=UNKNOWN))
    if rules.tokenize == "whitespace":
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(BETWEEN_TOKENS), "removed")
        return tokenizer
    tokenizer.normalizer = _normalizer(rules.keep_case)
    pattern = words.TOKEN.pattern.replace(r"\w", _WORD_CHARACTER)
    token = Regex(rf"(?![\n ])(?x:{pattern})")  # ours also matches the gaps
    tokenizer.pre_tokenizer = pre_tokenizers.Split(token, "removed", invert=True)
    return tokenizer


def our_tokens(text: str, rules: TokenRules) -> list[str]:
    """What that tokenizer must find in `text`."""
    if rules.tokenize == "whitespace":
        return [token for token in re.split(BETWEEN_TOKENS, text) if token]
    return words.tokenize(text, keep_case=rules.keep_case)


def _normalizer(keep_case: bool) -> normalizers.Normalizer:
    """`words.normalize`, step for step."""
    steps = [normalizers.Replace(Regex(words.INVISIBLE.pattern), ""), normalizers.Replace("\u2019", "'")]
    lowering = [
        normalizers.Replace(Regex(_FINAL_SIGMA), "ς"),
        normalizers.Lowercase(),
        normalizers.Replace("i\u0307", "i"),
    ]
    return normalizers.Sequence([*steps, *([] if keep_case else lowering), normalizers.NFC()])
