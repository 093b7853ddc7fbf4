"""The `words` tokeniser: lower case, with punctuation split off, in any script."""

import unicodedata

import regex

_INVISIBLE = regex.compile("[\u00ad\u200e\u200f\u2060\ufeff]")  # soft hyphen, direction marks, joiner, BOM
_TOKEN = regex.compile(
    r"""
    [\p{L}\p{N}][\p{L}\p{N}\p{M}]*           # a word starts with a letter or digit, and goes on through
    (?: (?: ['_\-\u200c\u200d]               # an inner apostrophe, hyphen or joiner,
          | (?<=\d)[.,](?=\d) )              # or the point or comma inside a number
        [\p{L}\p{N}][\p{L}\p{N}\p{M}]* )*
    | [^\s\p{Cc}\p{Cf}]\p{M}*                # any other visible character stands alone
    | [\n ]
    """,
    regex.VERBOSE,
)


def normalize(text: str) -> str:
    """Give one spelling to the forms of a word that differ in case, composition or apostrophe."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).lower().replace("\u2019", "'"))


def tokenize(text: str) -> list[str]:
    """Split text as `--tokenize words` does.

    >>> tokenize("Don't pay $3.50, O'Neill!")
    ["don't", 'pay', '$', '3.50', ',', "o'neill", '!']
    """
    return [token for token in split_keeping_gaps(text) if not token.isspace()]


def split_keeping_gaps(text: str) -> list[str]:
    """The tokens, and among them each space and LF."""
    return _TOKEN.findall(normalize(text))
