"""The `words` tokeniser: lower case, with punctuation split off, in any script."""

import re
import unicodedata

import regex

INVISIBLE = re.compile("[\u00ad\u200e\u200f\u2060\ufeff]")  # soft hyphen, direction marks, joiner, BOM
TOKEN = regex.compile(
    r"""
    [\p{L}\p{N}][\p{L}\p{N}\p{M}]*           # a word starts with a letter or digit, and goes on through
    (?: (?: ['_\-\u200c\u200d]               # an inner apostrophe, hyphen or joiner,
          | (?<=\d)[.,](?=\d) )              # or the point or comma inside a number
        [\p{L}\p{N}][\p{L}\p{N}\p{M}]* )*
    | </?[A-Za-z][A-Za-z0-9_]*> | <\|\w+\|>  # markers stay whole: <unk>, </s>, <|endoftext|>,
    | \[(?i:unk|cls|sep|mask|pad)\]          # BERT's,
    | @[-.,]@                                # and WikiText's
    | [^\s\p{Cc}\p{Cf}]\p{M}*                # any other visible character stands alone
    | [\n ]
    """,
    regex.VERBOSE,
)


def normalize(text: str, keep_case: bool = False) -> str:
    """Give one spelling to the forms of a word that differ in case, composition or apostrophe."""
    text = INVISIBLE.sub("", text).replace("\u2019", "'")
    if not keep_case:
        text = text.lower().replace("i\u0307", "i")  # lower() gives Turkish İ a second dot
    return unicodedata.normalize("NFC", text)


def tokenize(text: str, *, keep_case: bool = False) -> list[str]:
    """Split text as `--tokenize words` does.

    >>> tokenize("Don't pay $3.50, O'Neill!")
    ["don't", 'pay', '$', '3.50', ',', "o'neill", '!']
    >>> tokenize("Paris, <unk>", keep_case=True)
    ['Paris', ',', '<unk>']
    """
    return [token for token in split_keeping_gaps(text, keep_case) if not token.isspace()]


def split_keeping_gaps(text: str, keep_case: bool) -> list[str]:
    """The tokens, and among them each space and LF."""
    return TOKEN.findall(normalize(text, keep_case), concurrent=False)  # or it gives up the GIL at each token
