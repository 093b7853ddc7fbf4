"""Signs that a corpus is not the running text that it is being read as."""

import csv
import re
from collections.abc import Iterable, Iterator

import regex

from glove_jax._support.errors import GloveError
from glove_jax._support.progress import log
from glove_jax.corpus.delimited import DELIMITERS, headers, split
from glove_jax.corpus.formats import ARTICLE_START

HEAD = 65_536  # characters at the start of a file that show its format
BLOCKS_TO_LOOK_WRAPPED = 100
SAMPLE, SAMPLE_EVERY = 1000, 50_000  # bytes
ENOUGH_TO_JUDGE = 50_000_000  # bytes

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON = re.compile(rf'[\s\[]*+\{{\s*+{_STRING}\s*:\s*(["{{\[\d-]|true|false|null|NaN)|\[{_STRING},\s*"')
_MARKUP = re.compile(r'<(\?xml\b|!doctype\b|html\b|doc>|[a-z][\w:.-]*+\s+[\w:-]++=["\'])', re.IGNORECASE)
_COLUMN_NAME = re.compile(r"([^\W\d][\w.-]{0,30}( \w+)?)?")
_SENTENCE_END = re.compile(r"[.!?…。।؟]\W*$")

# Runs of letters too long to be a word. Katakana does not count, as it spells long loanwords.
_SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSEGMENTED = {
    "words": rf"(?:[\p{{Han}}\p{{Hiragana}}][\p{{Katakana}}ー]*){{5,}}|{_SOUTHEAST_ASIAN}{{16,}}",
    # Here a token may be a name, such as a song's, and an unsegmented one runs on through its punctuation.
    "whitespace": rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー，。、！？]{{12,}}|{_SOUTHEAST_ASIAN}{{32,}}",
}


def format_of(head: str, field: str, name: str) -> str:
    """The format of a file that starts with `head`, where no suffix or option gives one. Refuses a table."""
    start = head.lstrip()
    if ARTICLE_START.match(start):
        return "wikiextractor"
    as_text = "--corpus-format text to count it as it is"
    if _MARKUP.match(start):
        tag = start[:40].partition("\n")[0]
        raise GloveError(f"{name} is XML or HTML markup ({tag}...): extract its text, or give {as_text}")
    lines = head.lstrip("\n").split("\n", 50)[:50]
    if table := "jsonl" if _is_json(head, lines) else _delimited_format(lines, field):
        raise GloveError(f"{name} looks like a table: give --corpus-format {table}, or {as_text}")
    return "text"


def _is_json(head: str, lines: list[str]) -> bool:
    """Whether most lines are records, or the whole is one value that is spread over lines."""
    lines = [line.strip() for line in lines if line.strip()]
    if 2 * sum(_JSON.match(line) is not None for line in lines) > len(lines):
        return True
    return bool(_JSON.match(head)) and 2 * sum(line[0] in '{}[]"' for line in lines) > len(lines)


def _delimited_format(lines: list[str], field: str) -> str | None:
    """Prose has commas too, so this takes a line of short names, and rows of that width below it."""
    named = [(header.line, header.delimiter) for header in headers(lines, field)]
    for line, delimiter in named + [(0, delimiter) for delimiter in DELIMITERS]:
        columns = split(lines[line], delimiter)
        if len(columns) < 2 or not all(map(_COLUMN_NAME.fullmatch, columns)):
            continue
        quoting = (
            csv.QUOTE_NONE if delimiter == "\t" and (line, delimiter) not in named else csv.QUOTE_MINIMAL
        )
        rows = [*filter(None, csv.reader(lines[line + 1 :], delimiter=delimiter, quoting=quoting))]
        even = [row for row in rows if len(row) == len(columns)]
        is_tight = delimiter + " " not in lines[line]
        if (line, delimiter) in named:
            is_table = bool(rows) and (is_tight or len(even) == len(rows))
        else:  # it takes more: a column of sentences under a name of one word
            prose = [row for row in even if any(cell.count(" ") > 2 for cell in row)]
            is_table = is_tight and len(even) >= max(3, len(rows) - 1) and 2 * len(prose) > len(even)
        if is_table:
            return "tsv" if delimiter == "\t" else "csv"
    return None


def warning_if_wrapped(blocks: Iterable[bytes]) -> Iterator[bytes]:
    blocks = iter(blocks)
    for _, block in zip(range(BLOCKS_TO_LOOK_WRAPPED), blocks, strict=False):
        yield block
        if width := _wrapped_width(block[:HEAD].decode(errors="ignore")):
            log.warning(
                f"warning: some of the text looks wrapped at about {width} columns, and no window crosses a "
                "line's end: give --document paragraph to join the lines of each paragraph"
            )
            break
    yield from blocks


def _wrapped_width(text: str) -> int | None:
    """The margin, if the text has sentences and half of its lines stop near a margin in the middle of one."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    if len(lines) < 20:
        return None
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    broken = sum(width - 12 <= len(line) <= width + 8 and not _SENTENCE_END.search(line) for line in lines)
    if not 40 <= width <= 132 or 2 * broken < len(lines):
        return None
    return width if 20 * len(re.findall(r"\w[.!?।؟]\W", text)) >= len(lines) else None


def refusing_unsegmented(blocks: Iterable[bytes], tokenize: str) -> Iterator[bytes]:
    """Refuse a corpus if over half of its bytes are in clauses that no space divides. Warn of a tenth."""
    clauses = regex.compile(_UNSEGMENTED[tokenize])
    total, unsegmented, example = 0, 0.0, ""

    def judge() -> str:
        finding = (
            f"{unsegmented / total:.0%} of the text has no spaces between its words, as in {example[:20]!r}: "
            "run a segmenter first, such as jieba, MeCab or PyThaiNLP"
        )
        if unsegmented > total / 2:
            raise GloveError(finding)
        return finding

    for block in blocks:
        sample = b" ".join(block[at : at + SAMPLE] for at in range(0, len(block), SAMPLE_EVERY))
        total += len(block)
        if not sample.isascii() and (found := clauses.findall(sample.decode(errors="ignore"))):
            unsegmented += len(block) * len("".join(found).encode()) / len(sample)
            example = example or found[0]
            if total > ENOUGH_TO_JUDGE:
                judge()
        yield block
    if unsegmented > total / 10:
        log.warning(f"warning: {judge()}")
