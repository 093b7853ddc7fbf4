"""Words that are not valid UTF-8. The C word2vec makes them, by cutting long words inside a character."""

from itertools import filterfalse

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.progress import log

KEEP_BYTES = "surrogateescape"  # the error handler to decode with: a bad byte becomes a lone surrogate


def check_encoding(path: PathLike, text: str) -> int:
    """Count the bad bytes. If they outnumber the sound characters beyond ASCII, the encoding is another."""
    bad = len(text) - len(text.encode("utf-8", "ignore").decode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - bad
    if bad > sound:
        raise GloveError(f"{path} is not UTF-8 text: save it as UTF-8")
    return bad


def escape_bad_bytes(path: PathLike, texts: list[str]) -> list[str]:
    r"""Spell each bad byte as in `\xe7`, which keeps two damaged words apart, and can be written again."""
    if not check_encoding(path, "".join(filterfalse(str.isascii, texts))):
        return texts
    escaped = [text.encode(errors=KEEP_BYTES).decode(errors="backslashreplace") for text in texts]
    changed = [new for new, old in zip(escaped, texts, strict=True) if new != old]
    log.warning(
        f"warning: {path}: bytes that are not UTF-8 are kept as escapes in {len(changed):,} of its rows, "
        f"such as {changed[0].strip()[-60:]}"
    )
    return escaped
