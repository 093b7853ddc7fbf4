"""Words with their frequencies, and the vocab.txt file that holds them."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_text, staged
from glove_jax._support.tables import Table, Tabular

VOCABULARY_FILE = "vocab.txt"
HEADING_LINES = 10  # at most, down to a header such as "word,count"
_SEPARATOR = re.compile(r"[ \t\r\n]")  # not \s: a word may hold U+00A0 or U+2028
_NUMBER = re.compile(r"[0-9]{1,18}(\.0*)?|[0-9](\.[0-9]+)?[eE]\+(0?[0-9]|1[0-7])")  # R writes 1e+05
_CSV_WITH_A_NUMBER = re.compile(r'"?[0-9]+"?[,;].+|.*[,;]"?[0-9]+"?([,;].*)?')
_QUOTED = re.compile(r'"(.+)"')
_COUNT_COLUMN = re.compile(r".*(count|freq|occurr|total).*|n", re.IGNORECASE)


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary(Tabular):
    """Distinct words in the order of their ids, and how often each occurred (0 if not known)."""

    words: list[str]
    frequencies: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def from_words(cls, words: Iterable[str], frequencies: Iterable[int] | None = None) -> Self:
        """Build one from a user's words, refusing any that our files could not hold."""
        words = list(words)
        for word in words:
            if not isinstance(word, str) or not word or _SEPARATOR.search(word):
                raise GloveError(f"{word!r} is not a word: it must be text with no space, tab or line end")
        if len(set(words)) < len(words):
            raise GloveError(f"the vocabulary has {Counter(words).most_common(1)[0][0]!r} more than once")
        known = np.zeros(len(words), np.int64) if frequencies is None else np.fromiter(frequencies, np.int64)
        return cls(list(map(str, words)), known)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a user's file: a word to a line, with or without counts, spaced or as CSV."""
        with open_text(path) as file:
            lines = {n: text for n, line in enumerate(file, 1) if (text := line.strip(" \t\n"))}
        rows = _split(lines)
        counts = {
            n: int(Decimal(row[1])) for n, row in rows.items() if len(row) == 2 and _NUMBER.fullmatch(row[1])
        }
        if not counts and 2 * sum(bool(_CSV_WITH_A_NUMBER.fullmatch(t)) for t in lines.values()) > len(lines):
            raise GloveError(f"{path} is a table with other columns: keep only the words, then any counts")
        for n in _heading_and_total(rows, counts):
            del rows[n]
        first_lines: dict[str, int] = {}
        for n, (word, *rest) in rows.items():
            if n not in counts and (counts or rest):
                wanted = "a word and its count" if counts else "one word, or a word and then its count"
                raise GloveError(f"{path}, line {n}: expected {wanted}, not {lines[n][:60]!r}")
            if not word or _SEPARATOR.search(word):
                raise GloveError(f"{path}, line {n}: {word[:60]!r} is not a word: it is blank or has a space")
            if (first := first_lines.setdefault(word, n)) != n:
                raise GloveError(f"{path}, line {n}: {word!r} is on line {first} already; keep one of them")
        if not rows:
            raise GloveError(f"{path} has no words")
        return cls(list(first_lines), np.array([counts.get(n, 0) for n in rows], np.int64))

    @classmethod
    def of_folder(cls, folder: PathLike) -> Self:
        """Read the vocab.txt that we wrote in a counts or run folder, quickly and exactly."""
        path = as_path(folder) / VOCABULARY_FILE
        try:
            fields = path.read_text("utf-8").replace("\n", " ").split(" ")[:-1]
            if len(fields) % 2:
                raise ValueError("a word has no count")
            return cls(fields[::2], np.array(fields[1::2], np.int64))
        except (OSError, ValueError) as error:
            raise GloveError(f"{path} is missing or damaged: {error}") from error

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write Stanford's layout: word, space, count."""
        lines = map("{} {}\n".format, self.words, self.frequencies.tolist())
        with staged(path, overwrite) as new:
            new.write_bytes("".join(lines).encode())

    def table(self) -> Table:
        rows = [(w, f"{n:,}") for w, n in zip(self.words[:10], self.frequencies, strict=False)]
        return Table(("word", "count"), rows, f"{len(self):,} words; the first {len(rows)}:")


def _heading_and_total(rows: dict[int, Sequence[str]], counts: dict[int, int]) -> list[int]:
    """The lines around the words: a title, a header or both above the first count, and a sum at the end."""
    if not counts:
        return []
    above, last = list(itertools.takewhile(lambda n: n not in counts, rows)), max(counts)
    headers = [n for n in above[:HEADING_LINES] if len(rows[n]) == 2 and _COUNT_COLUMN.fullmatch(rows[n][1])]
    if headers:
        skipped = above[: above.index(headers[-1]) + 1]
    else:  # a title, unless it may be a word with a damaged count
        is_title = len(above) == 1 and len(rows[above[0]]) > 2 and not rows[above[0]][1][:1].isdigit()
        skipped = above if is_title else []
    is_total = rows[last][0].lower() == "total" and 0 < 2 * counts[last] == sum(counts.values())
    return [*skipped, last] if is_total and len(counts) > 2 else skipped


def _split(lines: dict[int, str]) -> dict[int, Sequence[str]]:
    """Fields of each non-empty row. A file is CSV only if most rows end so: "1,000" is a word too."""
    for delimiter in ",;":
        ending = re.compile(rf'[^ \t]+{delimiter} ?"?[0-9.]+([eE]\+[0-9]+)?"?{delimiter}*')
        below = [line for line in lines.values() if line.strip(delimiter)]
        below = below[2:] or below  # under any title and header
        if 2 * sum(ending.fullmatch(line) is not None for line in below) > len(below):
            parsed = {n: next(csv.reader([line], delimiter=delimiter)) for n, line in lines.items()}
            return {n: [f.strip(" ") for f in row if f] for n, row in parsed.items() if any(row)}
    rows = {n: re.split(r"[ \t]+", line) for n, line in lines.items()}
    if all(_QUOTED.fullmatch(row[0]) for row in rows.values()):  # as R's write.table leaves them
        return {n: [re.sub(r'["\\]"', '"', _QUOTED.sub(r"\1", f)) for f in row] for n, row in rows.items()}
    return dict(rows)
