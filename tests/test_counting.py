import bz2
import gzip
import io
import json
import lzma
import zipfile
from unittest import mock

import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import glove_jax
from glove_jax import Counts, GloveError
from glove_jax._support import budget, progress
from glove_jax._support.files import zstd
from glove_jax.corpus import pieces, sources

WORDS = ["a", "b", "c", "é", "zz", "<unk>", "да", "x\u00a0y", "v\x0bt", "B"]
TEXT = "a b c\nb c d a\nd a\n"


def cells_of(counts):
    matrix = counts.to_scipy().tocoo()
    return {
        (counts.words[i], counts.words[j]): x for i, j, x in zip(*matrix.coords, matrix.data, strict=True)
    }


def count_bytes(tmp_path, data, **options):
    (tmp_path / "text").write_bytes(data)
    return glove_jax.count(tmp_path / "text", min_count=1, **options)


@settings(max_examples=200)
@given(
    documents=st.lists(st.lists(st.sampled_from(WORDS), max_size=25), min_size=1, max_size=6),
    limits=st.one_of(
        st.fixed_dictionaries({"min_count": st.integers(1, 3), "max_vocab": st.none() | st.integers(1, 6)}),
        st.fixed_dictionaries({"vocab": st.lists(st.sampled_from(WORDS), min_size=1, unique=True)}),
    ),
    window=st.integers(1, 30),
    context=st.sampled_from(["symmetric", "left"]),
    weighting=st.sampled_from(["harmonic", "flat"]),
    block=st.integers(1, 60),
    workers=st.integers(1, 3),
    as_file=st.booleans(),
)
def test_counts_equal_a_brute_force_count(
    tmp_path_factory, documents, limits, window, context, weighting, block, workers, as_file
):
    options = {"window": window, "context": context, "weighting": weighting}
    words, expected = oracles.count(documents, **limits, **options)
    assume(expected)
    folder = tmp_path_factory.mktemp("text")
    (folder / "text").write_bytes("\n".join(map(" \t".join, documents)).encode())
    if "vocab" in limits:
        (folder / "vocab").write_bytes("\n".join(words).encode())
        limits = {"vocab": folder / "vocab"}
    with (
        mock.patch.object(sources, "BLOCK", block),
        mock.patch.object(budget, "CELLS_IN_A_BLOCK", (block, block)),
    ):
        corpus, out = (folder / "text", folder / "out") if as_file else (iter(documents), None)
        counts = glove_jax.count(corpus, out=out, tokenize="whitespace", workers=workers, **limits, **options)
    assert counts.words == words
    assert counts.vocabulary.frequencies.tolist() == [sum(d.count(w) for d in documents) for w in words]
    assert cells_of(counts) == pytest.approx({cell: float(x) for cell, x in expected.items()}, rel=6e-8)


@given(st.text("aAbé\u0301'-.,3 \t\nΣс!\u00a0\u00ad", max_size=80))
def test_tokenising_distinct_pieces_equals_tokenising_each_line(tmp_path_factory, text):
    words, expected = oracles.count([glove_jax.tokenize(line) for line in text.split("\n")], window=2)
    assume(expected)
    counts = count_bytes(tmp_path_factory.mktemp("text"), text.encode(), window=2)
    assert (counts.words, cells_of(counts)) == (words, expected)


def test_a_wide_vocabulary_gives_sorted_rows():
    ids = np.random.default_rng(0).integers(9000, size=20_000)
    counts = glove_jax.count([[f"w{k}" for k in ids]], min_count=1, window=1)
    assert counts.to_scipy().has_canonical_format
    assert set(cells_of(counts)) == {
        (f"w{a}", f"w{b}") for x in (ids, ids[::-1]) for a, b in np.c_[x[:-1], x[1:]]
    }


def test_a_cell_above_float32_integers_loses_nothing():
    counts = glove_jax.count([["a"] * 10_001], window=2001, weighting="flat")
    assert cells_of(counts) == {("a", "a"): 2 * sum(10_001 - d for d in range(1, 2002))}


@pytest.mark.parametrize(
    "text, tokens",
    [
        ("Hello, World!", "hello , world !"),
        ("It’s well-known (3.14; 1,000)...", "it's well-known ( 3.14 ; 1,000 ) . . ."),
        ("«Что-то» — ЁЖ.", "« что-то » — ёж ."),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("Cafe\u0301 caf\u00e9 hy\u00adphen", "café café hyphen"),
        ("中文分词。a\u00a0b", "中文分词 。 a b"),
    ],
)
def test_the_words_tokeniser(text, tokens):
    assert glove_jax.tokenize(text) == tokens.split(" ")


def test_whitespace_ends_a_line_at_cr_and_keeps_long_tokens_whole(tmp_path):
    long = "é" * 3000
    counts = count_bytes(tmp_path, f"a\rab {long}\r\n".encode(), tokenize="whitespace")
    assert cells_of(counts) == {("ab", long): 1, (long, "ab"): 1}


@pytest.mark.parametrize(
    "data, encoding",
    [
        (TEXT.encode("utf-8-sig"), "UTF8"),
        (TEXT.replace("\n", "\r\n").encode(), "utf-8"),
        (TEXT.replace("\n", "\r").encode(), "utf-8"),
        (TEXT.replace("\n", " \n\n\t\n").replace(" ", "\t ").upper().encode(), "utf-8"),
        (TEXT.encode("utf-16"), "utf-16"),
    ],
)
def test_text_as_people_save_it(tmp_path, data, encoding):
    clean = count_bytes(tmp_path, TEXT.encode())
    saved = count_bytes(tmp_path, data, encoding=encoding)
    assert (saved.fingerprint, saved.origin) == (clean.fingerprint, clean.origin)


@pytest.mark.parametrize("suffix, packer", [("gz", gzip), ("bz2", bz2), ("XZ", lzma), ("zst", zstd)])
def test_compressed_text(tmp_path, suffix, packer):
    path, packed = tmp_path / f"text.{suffix}", packer.compress(TEXT.encode())
    path.write_bytes(packed)
    assert cells_of(glove_jax.count(path, min_count=1)) == cells_of(count_bytes(tmp_path, TEXT.encode()))
    path.write_bytes(packed[:-9])
    with pytest.raises(GloveError, match="cannot read"):
        glove_jax.count(path, min_count=1)


def test_folders_archives_and_standard_input(tmp_path, cli, monkeypatch):
    expected = {("a", "b"): 1, ("b", "a"): 1, ("c", "d"): 1, ("d", "c"): 1}
    files = {"one.txt": "a b", "deep/two.txt": "c d", ".hidden": "x y", ".git/config": "x y"}
    with zipfile.ZipFile(tmp_path / "texts.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.extractall(folder := tmp_path / "texts")
    (folder / "deep" / "loop").symlink_to(folder)
    assert cells_of(glove_jax.count(tmp_path / "texts.zip", min_count=1)) == expected
    for out in "first", "second":  # the second must not read the first
        assert cells_of(glove_jax.count(folder, min_count=1, out=folder / out)) == expected
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a b\nc d")))
    status, out, _ = cli("count", "-", "--min-count", 1, "--out", tmp_path / "piped", "--json")
    assert (status, json.loads(out)["cells"]) == (0, 4)
    assert cells_of(Counts.load(tmp_path / "piped")) == expected


def test_the_vocab_command_overwrites_only_when_asked(tmp_path, cli, refused):
    (tmp_path / "text").write_text("b a b, c b a")
    command = "vocab", tmp_path / "text", "--min-count", 2, "--out", tmp_path / "vocab.txt"
    assert cli(*command).status == 0
    assert "already exists" in refused(*command, "--max-vocab", 1)
    assert (tmp_path / "vocab.txt").read_text() == "b 3\na 2\n"
    assert cli(*command, "--max-vocab", 1, "--force").status == 0
    assert (tmp_path / "vocab.txt").read_text() == "b 3\n"


@pytest.mark.parametrize(
    "text",
    [
        "the 9\n, 7\n1,000 5\n",
        "\ufeffthe\t9\r\n\r\n,\t7 \r\n1,000\t5",
        'My words\nword,count\nthe,9\n",",7\n,\n"1,000",5\n',
        "word;count\nthe;9\n,;7\n1,000;5\n",
    ],
)
def test_vocabulary_files_as_people_save_them(tmp_path, text):
    (tmp_path / "vocab").write_bytes(text.encode())
    vocabulary = glove_jax.Vocabulary.load(tmp_path / "vocab")
    assert (vocabulary.words, vocabulary.frequencies.tolist()) == (["the", ",", "1,000"], [9, 7, 5])


def test_a_vocabulary_file_is_folded_like_the_text(tmp_path):
    (tmp_path / "vocab").write_text("B\nA\n")
    (tmp_path / "text").write_text(TEXT)
    assert glove_jax.count(tmp_path / "text", vocab=tmp_path / "vocab").words == ["b", "a"]


@pytest.mark.parametrize("command", ["count", "train"])
@pytest.mark.parametrize(
    "data, flags, cause",
    [
        (None, [], "no such file"),
        (b"", [], "corpus is empty"),
        (b" \n\n", [], "corpus is empty"),
        ("café au lait".encode("latin-1"), [], "text is not utf-8 text: name its encoding with --encoding"),
        ("a b c".encode("utf-16-le"), [], "--encoding"),
        (b"a b", [], "no word is left after --min-count 5"),
        (b"a\nb\n", ["--min-count", 1], "no pairs"),
        (b"a b", ["--encoding", "klingon"], "unknown --encoding"),
        (b"a b", ["--window", 0], "--window"),
        (b"a b", ["--windw", 3], "did you mean '--window'"),
        (b"a b", ["--vocab", "v", "--max-vocab", 3], "--vocab fixes the words"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, refused, command, data, flags, cause):
    if data is not None:
        (tmp_path / "text").write_bytes(data)
    assert cause in refused(command, tmp_path / "text", "--out", tmp_path / "out", *flags)
    assert {path.name for path in tmp_path.iterdir()} <= {"text"}


@pytest.mark.parametrize(
    "documents, cause",
    [([["new york", "a"]], "'new york'"), ([["a"], "b c"], "document 2"), ([[1, 2]], "strings")],
)
def test_bad_token_lists(documents, cause):
    with pytest.raises(GloveError, match=cause):
        glove_jax.count(documents, min_count=1)


def test_utf8_works_under_an_ascii_locale(tmp_path, spawn, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "text").write_bytes("Ёж ёж café".encode())
    assert spawn("vocab", "text", "--min-count", 1, "--out", "vocab.txt", cwd=tmp_path).wait() == 0
    assert (tmp_path / "vocab.txt").read_bytes() == "ёж 2\ncafé 1\n".encode()


@pytest.mark.parametrize("first", ["the 1,200", "the 1.2e-06", "the NaN", "the", "the 1 200"])
def test_a_damaged_first_word_is_not_taken_for_a_header(tmp_path, first):
    (tmp_path / "vocab").write_text(f"{first}\ncat 900\ndog 800\n")
    with pytest.raises(GloveError, match="line 1: expected a word and its count"):
        glove_jax.Vocabulary.load(tmp_path / "vocab")


@pytest.mark.parametrize("name, options", [("vocab.txt", {"min_count": 1}), ("words", {"vocab": "words"})])
def test_a_vocabulary_in_the_corpus_folder_is_not_counted(tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("a b a")
    glove_jax.vocab(".", min_count=1, out=name)
    assert glove_jax.count(".", **options).vocabulary.frequencies.tolist() == [2, 1]


def test_pieces_keep_their_numbers_as_the_table_grows():
    rng, numbering, known = np.random.default_rng(0), pieces.Numbering(), {}
    for size in 10, 3000, 40_000, 5:
        words = [str(k).encode() for k in rng.integers(30_000, size=size)]
        before = len(known)
        numbers, new = numbering.add(np.frombuffer(bytearray(b" ".join([*words, b""])), np.uint8))
        assert numbers.tolist() == [known.setdefault(word, len(known)) for word in words]
        assert new.tobytes().split() == list(known)[before:]


def test_reading_ahead_gives_the_same_counts_and_the_same_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "LEAST_READ_AHEAD", 0)
    monkeypatch.setattr(sources, "BLOCK", 7)
    (tmp_path / "plain").write_text(TEXT * 9)
    (packed := tmp_path / "text.gz").write_bytes(gzip.compress(TEXT.encode() * 9))
    assert cells_of(glove_jax.count(packed)) == cells_of(glove_jax.count(tmp_path / "plain"))
    for content, cause in (packed.read_bytes()[:-9], "cannot read"), (gzip.compress(b"a \xff"), "not utf-8"):
        packed.write_bytes(content)
        with pytest.raises(GloveError, match=cause):
            glove_jax.count(packed)


def test_a_zip_is_opened_once_and_one_with_a_password_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "many.zip", "w") as archive:
        for k in range(50):
            archive.writestr(f"{k}.txt", "a b")
    with mock.patch.object(zipfile, "_EndRecData", wraps=zipfile._EndRecData) as listings:
        assert cells_of(glove_jax.count(path)) == {("a", "b"): 50, ("b", "a"): 50}
    assert listings.call_count == 1
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(content)
    with pytest.raises(GloveError, match="encrypted"):
        glove_jax.count(path)


def test_progress_shows_its_rate(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    glove_jax.count([["a", "b"]], min_count=1)
    assert " tokens/s" in capsys.readouterr().err


def test_zipped_counts_come_back(tmp_path, counts):
    glove_jax.export(counts, "stanford", tmp_path / "x.bin.zip")
    counts.vocabulary.save(tmp_path / "vocab.txt")
    assert cells_of(glove_jax.read_counts(tmp_path / "x.bin.zip", tmp_path / "vocab.txt")) == cells_of(counts)
