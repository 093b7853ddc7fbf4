"""Vectors as other tools really write them: cut words, phrases, quotes, and files that are not vectors."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glove_jax import export
from glove_jax._support.errors import GloveError
from glove_jax.runs.loading import load

ROWS = [[1, 0.25, 0], [0.5, 0, -1], [0.75, 2, 0]]


def as_text(words, header=b""):
    return header + b"".join(b"%b %g %g %g\n" % (w, *row) for w, row in zip(words, ROWS, strict=True))


def as_binary(words):
    rows = zip(words, ROWS, strict=True)
    return b"3 3\n" + b"".join(b"%b %b\n" % (word, struct.pack("<3f", *row)) for word, row in rows)


@pytest.mark.parametrize("layout", [as_text, as_binary])
def test_words_cut_inside_a_character_keep_their_rows(saved, tmp_path, capsys, layout):
    vectors = load(saved(layout(["猫猫猫".encode()[:-1], "猫猫犬".encode()[:-1], b"dog"])))
    assert vectors.words == [r"猫猫\xe7\x8c", r"猫猫\xe7\x8a", "dog"] and vectors.matrix.tolist() == ROWS
    assert "escapes in 2 of its rows" in capsys.readouterr().err
    export(vectors, "glove", tmp_path / "again")
    assert load(tmp_path / "again").words == vectors.words


@pytest.mark.parametrize("layout", [as_text, as_binary])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("cat café dog", "latin-1"),
        ("кот пёс Ёж", "cp1251"),
        ("我们 学校 北京", "gbk"),
        ("ねこ いぬ 東京", "shift_jis"),
    ],
)
def test_another_encoding_is_refused(saved, layout, words, encoding):
    with pytest.raises(GloveError, match="not UTF-8"):
        load(saved(layout(words.encode(encoding).split())))


@pytest.mark.parametrize("header", [b"", b"3 3\n"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("phrase", ["ice cream", "0,0 km²", "the city of new york", ". . ."])
def test_a_word_may_be_a_phrase(saved, header, place, phrase):
    words = ["cat", "dog"]
    words.insert(place, phrase)
    vectors = load(saved(as_text(list(map(str.encode, words)), header)))
    assert vectors.words == words and vectors.matrix.tolist() == ROWS


@pytest.mark.parametrize("word", [b"apollo 11", b"ant 1 2 3 bee"])
def test_a_phrase_with_a_number_could_be_a_long_row_or_two(saved, word):
    with pytest.raises(GloveError, match="line 3"):
        load(saved(as_text([b"cat", b"dog", word])))


def test_a_phrase_in_a_binary_file_is_named(saved):
    with pytest.raises(GloveError, match="record 2: 'ice cream' has a space"):
        load(saved(as_binary(["кошка".encode(), b"ice cream", "собака".encode()])))


@pytest.mark.parametrize("header", [b"", b'"V1" "V2" "V3"\n'])
@pytest.mark.parametrize("delimiter", [b" ", b"\t"])
def test_rs_quotes_are_no_part_of_the_words(saved, header, delimiter):
    content = as_text([b'"cat"', rb'"\""', b'"ice_cream"'], header).replace(b" ", delimiter)
    vectors = load(saved(content.replace(b"_", b" ")))
    assert vectors.words == ["cat", '"', "ice cream"] and vectors.matrix.tolist() == ROWS


def test_quotes_stay_if_other_words_have_none(saved):
    assert load(saved(as_text([b'"cat"', b"cat", b'"']))).words == ['"cat"', "cat", '"']


@given(st.lists(st.sampled_from([b"\r", b"\n", b"\r\n"]), min_size=4, max_size=4))
def test_any_line_end_ends_a_line(tmp_path_factory, ends):
    folder = tmp_path_factory.mktemp("ends")
    files = {
        "text.bin": as_text([b"a", b"b", b"c"], b"3 3\n").splitlines(),
        "metadata.tsv": [b"a", b"b", b"c"],
        "vectors.tsv": [b"%g\t%g\t%g" % tuple(row) for row in ROWS],
    }
    for name, lines in files.items():
        (folder / name).write_bytes(b"".join(map(bytes.__add__, lines, ends)))
    for vectors in load(folder / "text.bin"), load(folder):
        assert vectors.words == ["a", "b", "c"] and vectors.matrix.tolist() == ROWS


def test_a_fasttext_model_is_named(saved, refused):
    saved(b"a 1\n", "vocab.txt")
    model = saved(struct.pack("<16i", 793712314, 12, *range(14)), "cc.en.300.bin")
    assert "is a fastText model" in refused("nearest", model, "a")


def test_an_array_that_is_not_read_is_named(tmp_path, capsys):
    np.savez(tmp_path / "v.npz", words=["a", "b", "c"], vectors=ROWS, biases=[1, 2, 3])
    assert load(tmp_path / "v.npz").matrix.tolist() == ROWS
    assert "and not biases" in capsys.readouterr().err


def test_export_to_standard_output_is_refused(saved, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = saved(as_text([b"a", b"b", b"c"]))
    assert "standard output" in refused("export", source, "--format", "glove", "--out", "-")
    assert list(tmp_path.iterdir()) == [source]
