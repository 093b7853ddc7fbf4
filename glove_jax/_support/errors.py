"""The errors that a user can cause and mend."""

import difflib
from collections.abc import Iterable


class GloveError(ValueError):
    """Bad input or settings. The message is one line that names the cause."""


class UnknownWordError(GloveError, KeyError):
    """A word that is not in the vocabulary."""

    __str__ = ValueError.__str__  # KeyError would put the message in quotes


class Diverged(GloveError):
    """The loss or a parameter stopped being finite, or the loss ended above where it began."""


class Busy(GloveError):
    """Another process is writing the same file or folder."""


class PeerLost(GloveError):
    """Another process of this job died. What was saved stays, and the same command continues."""


class BucketError(Exception):
    """A bucket refused a request or could not be reached. The message is one line.

    It is neither a ValueError nor an OSError, which readers take to mean that a file is damaged or missing.
    """


class Interrupted(KeyboardInterrupt):
    """Work stopped at a signal. The message says how to go on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def first_line(error: object) -> str:
    """Of another library's error, which may go on for pages."""
    return str(error).partition("\n")[0]


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean ...?" with the nearest spellings among `known`, or "" if none is near."""
    near = difflib.get_close_matches(name, list(known), n=3, cutoff=0.7)
    return f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
