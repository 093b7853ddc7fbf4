"""Tagged sentences, read from CoNLL columns."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from glove_jax._support import datasets
from glove_jax._support.buckets import as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, is_hidden, unpacked
from glove_jax._support.progress import log
from glove_jax.evaluation.columns import (
    Columns,
    Need,
    Row,
    ambiguous,
    picked,
    read_rows,
    skip_headings,
    usual_width,
)
from glove_jax.evaluation.ner.entities import as_bio
from glove_jax.vectors.fields import line_error

NEED = Need(2, "the token and its tag", "EntitySet")
LONGEST_SENTENCE = 5000
MOST_KINDS = 100  # of entity; the model grows with their square
SPLIT = (0.7, 0.8)  # one file's first 70% of sentences train, and its last 20% test
PARTS = {"train": "train", "dev": "dev|valid|testa", "test": "(?<!dev)test(?!a)"}  # what a file's name holds

_TAG = re.compile(r"O|[BIMELSU]-\S+", re.IGNORECASE)
_NOUN_CHUNKS = {"B-NP", "I-NP", "B-NC", "I-NC"}  # CoNLL-2003's column of chunks, in English and in German
_TOKEN_COLUMN = re.compile(r"(token|word|form)s?|text", re.IGNORECASE)


class Sentence(NamedTuple):
    words: list[str]
    tags: list[str]  # in BIO


@dataclass(frozen=True, eq=False)
class EntitySet:
    """Sentences to train a tagger on, to stop it by, and to score it on."""

    name: str
    train: list[Sentence] = field(repr=False)
    dev: list[Sentence] = field(repr=False)
    test: list[Sentence] = field(repr=False)

    def __post_init__(self) -> None:
        for part in PARTS:
            if not any(tag != "O" for sentence in getattr(self, part) for tag in sentence.tags):
                raise GloveError(f"{self.name} has no entities among its {part} sentences")
        train, test = ({tag[2:] for s in part for tag in s.tags} - {""} for part in (self.train, self.test))
        if len(train) > MOST_KINDS:
            raise GloveError(f"{self.name} has {len(train)} kinds of entity, and the limit is {MOST_KINDS}")
        if test - train:
            log.warning(
                f"warning: {self.name} tests {min(test - train)!r}, which its training sentences lack"
            )

    @classmethod
    def load(cls, source: PathLike | Self, columns: Columns | None = None) -> Self:
        """Read a name such as "wnut17", a folder of train, dev and test files, or one file to split.

        `columns` picks the token and its tag, by their numbers from 1 or their names in the header.
        """
        if not isinstance(source, str | os.PathLike):
            return source
        if named := datasets.find(source, "ner"):
            name, paths = str(source), [datasets.fetch(part) for part in (named, *named.companions)]
        elif (path := as_path(source)).is_dir():
            name, paths = path.resolve().name, [_part(path, part) for part in PARTS]
            if len(set(paths)) < len(PARTS):
                raise GloveError(f"{path} needs three different files for train, dev and test")
        else:
            name, paths = unpacked(path).stem, [path]
        if len(paths) > 1:
            return cls(name, *(read_sentences(path, columns) for path in paths))
        sentences = read_sentences(paths[0], columns)
        dev, test = (round(share * len(sentences)) for share in SPLIT)
        return cls(name, sentences[:dev], sentences[dev:test], sentences[test:])


def _part(folder: Path, part: str) -> Path:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not is_hidden(path.name))
    found = [path for path in files if re.search(PARTS[part], path.name, re.IGNORECASE)]
    if len(found) != 1:
        has = " and ".join(path.name for path in found[:3]) or "none"
        raise GloveError(f"{folder} needs one file with {part!r} in its name, and has {has}")
    return found[0]


def read_sentences(path: PathLike, columns: Columns | None = None) -> list[Sentence]:
    """A token and its tag to a line, in any scheme that `as_bio` takes. A blank line ends a sentence."""
    everything = read_rows(path, _is_tagged)
    filled = [row for row in everything if not _is_break(row)]
    tagged = [row for row in filled if _is_tagged(row.fields)]
    if not (width := usual_width(row for row in tagged if not row.comment)):
        raise GloveError(f"{path} holds no tagged tokens: expected a token and its tag on each line")
    filled = [row for row in filled if not _is_comment(row, width)]
    start = skip_headings(path, filled, lambda row: _is_tagged(row.fields) and len(row.fields) == width)
    if columns is None:
        table = [row.fields for row in filled[start:] if len(row.fields) == width]
        token, tag = _columns(path, table, filled[start - 1].fields if start else [])
    else:
        token, tag = picked(path, filled, columns, NEED)[0]

    sentences, previous = [], 0
    for line, fields, _ in filled[start:]:
        if not sentences or any(map(_is_break, everything[previous : line - 1])):
            sentences.append(Sentence([], []))
        previous = line
        # Under a last column of tags, a row with other fields than the rest still ends with its tag.
        candidates = fields[tag : tag + 1] + (fields[-1:] if tag == width - 1 else [])
        found = next(filter(_TAG.fullmatch, candidates), None)
        if not found or len(fields) <= max(token, 1) or not fields[token]:
            text = " ".join(fields)[:60]
            raise line_error(path, line, f"expected a token and a tag such as O or B-PER, not {text!r}")
        sentences[-1].words.append(fields[token])
        sentences[-1].tags.append(found.upper())
        if len(sentences[-1].words) > LONGEST_SENTENCE:
            problem = f"over {LONGEST_SENTENCE:,} tokens with no blank line between sentences"
            raise line_error(path, line, problem)
    if not any(len(sentence.words) > 1 for sentence in sentences):
        raise GloveError(f"{path} has no sentence of two tokens: a blank line belongs only between sentences")
    return [Sentence(words, as_bio(tags)) for words, tags in sentences]


def _is_break(row: Row) -> bool:
    return set(row.fields) <= {'""'} or any(f.upper().startswith("-DOCSTART-") for f in row.fields[:2])


def _is_tagged(fields: Sequence[str]) -> bool:
    return len(fields) >= 2 and bool(fields[0]) and any(map(_TAG.fullmatch, fields))


def _is_comment(row: Row, width: int) -> bool:
    """The token "#" has the fields of any other. GermEval's comments are "#", a tab, and a source."""
    if _is_tagged(row.fields):
        return row.comment and len(row.fields) != width
    return row.comment or (row.fields[0] == "#" and 1 < len(row.fields) != width)


def _columns(path: PathLike, table: list[list[str]], header: list[str]) -> tuple[int, int]:
    """The only column of entity tags, and the one named for tokens or else the first that is not numbers."""
    columns = dict(enumerate(zip(*table, strict=True)))
    tags = [i for i in columns if _share(map(_TAG.fullmatch, columns[i])) >= 0.5]
    texts = [i for i in columns if i not in tags and _share(map(str.isdecimal, columns[i])) <= 0.9]
    if len(tags) > 1:
        tags = [i for i in tags if _NOUN_CHUNKS.isdisjoint(map(str.upper, columns[i]))]
    if len(header) == len(columns):
        texts = [i for i in texts if _TOKEN_COLUMN.fullmatch(header[i])] or texts
    if len(tags) == 1 and texts:
        is_id = _share(a == b for a, b in pairwise(columns[texts[0]])) > 0.5  # of a document or a sentence
        if len(texts) == 1 or (texts[0] < tags[0] and not is_id):
            return texts[0], tags[0]
    raise ambiguous(path, table[0] if table else header, NEED)


def _share(truths: Iterable[object]) -> float:
    marks = list(map(bool, truths))
    return sum(marks) / max(len(marks), 1)
