"""Tagged sentences, read from CoNLL columns."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from glove_jax._support import datasets
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, is_hidden, open_text, unpacked
from glove_jax._support.progress import log
from glove_jax.evaluation.ner.entities import as_bio
from glove_jax.vectors.fields import choose_delimiter, line_error, skip_heading, split

MOST_HEADINGS = 2
LONGEST_SENTENCE = 5000
MOST_KINDS = 100  # of entity; the model grows with their square
SPLIT = (0.7, 0.8)  # one file's first 70% of sentences train, and its last 20% test
PARTS = {"train": "train", "dev": "dev|valid|testa", "test": "(?<!dev)test(?!a)"}  # what a file's name holds

_TAG = re.compile(r"O|[BI]-\S+", re.IGNORECASE)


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
    def load(cls, source: PathLike | Self) -> Self:
        """Read a name such as "wnut17", a folder of train, dev and test files, or one file to split."""
        if not isinstance(source, str | os.PathLike):
            return source
        if named := datasets.find(source, "ner"):
            name, paths = str(source), [datasets.fetch(part) for part in (named, *named.companions)]
        elif (path := Path(source)).is_dir():
            name, paths = path.resolve().name, [_part(path, part) for part in PARTS]
            if len(set(paths)) < len(PARTS):
                raise GloveError(f"{path} needs three different files for train, dev and test")
        else:
            name, paths = unpacked(path).stem, [path]
        if len(paths) > 1:
            return cls(name, *map(read_sentences, paths))
        sentences = read_sentences(paths[0])
        dev, test = (round(share * len(sentences)) for share in SPLIT)
        return cls(name, sentences[:dev], sentences[dev:test], sentences[test:])


def _part(folder: Path, part: str) -> Path:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not is_hidden(path.name))
    found = [path for path in files if re.search(PARTS[part], path.name, re.IGNORECASE)]
    if len(found) != 1:
        has = " and ".join(path.name for path in found[:3]) or "none"
        raise GloveError(f"{folder} needs one file with {part!r} in its name, and has {has}")
    return found[0]


def _is_token(fields: Sequence[str]) -> bool:
    return len(fields) >= 2 and bool(fields[0]) and _TAG.fullmatch(fields[-1]) is not None


def read_sentences(path: PathLike) -> list[Sentence]:
    """A token to a line, first, with its IOB1 or BIO tag last. A blank line ends a sentence."""
    with open_text(path) as file:
        lines = list(enumerate(file, 1))
    delimiter = choose_delimiter(lines[:200], _is_token, "\t ,;")
    sentences, headings = [Sentence([], [])], 0
    for n, line in lines:
        fields = split(line, delimiter)
        if set(fields) <= {'""'} or fields[0].upper().startswith("-DOCSTART-"):
            sentences.append(Sentence([], []))
        elif _is_token(fields):
            headings = MOST_HEADINGS
            sentences[-1].words.append(fields[0])
            sentences[-1].tags.append(fields[-1].upper())
            if len(sentences[-1].words) > LONGEST_SENTENCE:
                raise line_error(
                    path, n, f"over {LONGEST_SENTENCE:,} tokens with no blank line between sentences"
                )
        elif line.startswith("# "):
            continue
        elif headings < MOST_HEADINGS:
            headings += 1
            skip_heading(path, n, fields)
        else:
            raise line_error(
                path, n, f"expected a token, then O, B-TYPE or I-TYPE, not {line.strip()[:60]!r}"
            )
    if not any(sentence.words for sentence in sentences):
        raise GloveError(f"{path} holds no tagged tokens: expected a token and its tag on each line")
    if not any(len(sentence.words) > 1 for sentence in sentences):
        raise GloveError(f"{path} has no sentence of two tokens: a blank line belongs only between sentences")
    if sum(word.isdecimal() for s in sentences for word in s.words) > 0.9 * sum(
        len(s.words) for s in sentences
    ):
        raise GloveError(f"{path} has numbers in its first column, where the tokens should be")
    return [Sentence(words, as_bio(tags)) for words, tags in sentences if words]
