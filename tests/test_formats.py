"""Vector files: round trips, gensim as the other side, and files as people save or damage them."""

import gzip
import json
import struct

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from glove_jax import export
from glove_jax._support.errors import GloveError
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.counts.matrix import Counts
from glove_jax.model.params import Params
from glove_jax.runs import Run
from glove_jax.runs.loading import load, load_params
from glove_jax.vectors import decimals, text, word2vec
from glove_jax.vectors.formats import VECTOR_FORMATS
from glove_jax.vectors.vectors import Vectors

WORDS = ["the", ",", '"', "#", ".\xa0.\xa0.", "\x85", "\u2028", "2", "nan", "<unk>", "ёж", "1,000", ";"]
AWKWARD = Vectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 4)))
CLEAN = "cat 0.5 -1.25 3\ndog 1e-05 2 -0.75\nёж 4 5.5 6\n"
PARAMS = Params(
    np.array([[1.0, 2], [4, 5]]), np.array([[7.0, 8], [10, 11]]), np.array([3.0, 6]), np.array([9.0, 12])
)
PARAMS_FILE = struct.pack("<12d", *range(1, 13))


def assert_same(loaded, expected, rtol=0.0):
    assert loaded.words == expected.words
    np.testing.assert_allclose(loaded.matrix, expected.matrix, rtol=rtol)


@pytest.fixture
def run_folder(tmp_path):
    (folder := tmp_path / "run").mkdir()
    config = {"settings": {"epochs": 1}, "fingerprints": {}, "finished": [], "diverged": None}
    Run.finish(config, Vocabulary.from_words("ab", [9, 4]), PARAMS, [], folder)
    return folder


@pytest.mark.parametrize("format", VECTOR_FORMATS)
@pytest.mark.parametrize("name", ["out", "out.bin", "out.txt.gz", "out.zst", "out.zip"])
def test_every_format_keeps_every_word_under_any_name(tmp_path, format, name):
    if format == "projector" and name not in ("out", "out.bin"):
        with pytest.raises(GloveError, match="is a folder"):
            export(AWKWARD, format, tmp_path / name)
        return
    made = export(AWKWARD, format, tmp_path / name)
    assert sorted(tmp_path.iterdir()) == sorted(made)
    rtol = 6e-6 if format in ("glove", "word2vec", "projector") else 0
    assert_same(load(tmp_path / name), AWKWARD, rtol)
    assert_same(load(tmp_path / name, limit=3), Vectors(WORDS[:3], AWKWARD.matrix[:3]), rtol)


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters=" \t\r\n"), min_size=1),
        min_size=1,
        unique=True,
    ),
    st.integers(1, 3),
    st.sampled_from(["glove", "word2vec", "word2vec-binary"]),
)
@example(["\ufeffa", "b"], 2, "glove")
def test_any_words_survive(tmp_path_factory, words, dim, format):
    vectors = Vectors(words, np.arange(len(words) * dim).reshape(-1, dim) + 0.5)
    export(vectors, format, path := tmp_path_factory.mktemp("any") / "out")
    assert_same(load(path), vectors)


@given(arrays(np.float32, (3, 7), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)))
@example(np.float32([[0, -0.0, 10, 1e5, 999999.5, 1e6, 1e-4, 1e-5, 1234565, 0.9999996, 1e-45]]))
@example(np.random.default_rng(0).normal(size=(2000, 13)).astype("f4") * np.logspace(-6, 6, 13, dtype="f4"))
def test_numbers_are_written_as_python_writes_them(matrix):
    expected = [" ".join(f"{x:.6g}" for x in row).encode() + b"\n" for row in matrix.tolist()]
    assert list(decimals.lines(matrix)) == expected


@pytest.mark.parametrize("format", ["glove", "word2vec", "word2vec-binary"])
@pytest.mark.gensim
def test_gensim_and_we_read_each_other_across_blocks(tmp_path, monkeypatch, format):
    monkeypatch.setattr(decimals, "NUMBERS_IN_A_BLOCK", 1)
    monkeypatch.setattr(text, "NUMBERS_IN_A_BLOCK", 12)
    monkeypatch.setattr(word2vec, "BYTES_IN_A_BLOCK", 7)
    binary, header = format.endswith("binary"), format != "glove"
    export(AWKWARD, format, tmp_path / "ours")
    from gensim.models import KeyedVectors

    keyed = KeyedVectors.load_word2vec_format(tmp_path / "ours", binary=binary, no_header=not header)
    assert_same(Vectors.from_gensim(keyed), AWKWARD, rtol=6e-6)
    keyed.save_word2vec_format(str(tmp_path / "theirs"), binary=binary, write_header=header)
    assert_same(load(tmp_path / "theirs"), Vectors.from_gensim(keyed))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        "\ufeff3 3\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(" ", "   ").replace("dog", "  dog").rstrip(),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("cat ", "cat\t").replace("dog ", "dog\t"),
        "My vectors, 3 words\n\n" + CLEAN,
        "word,x,y,z\n" + CLEAN.replace(" ", ", ") + ",,,\n",
        ",0,1,2\n" + CLEAN.replace(" ", ",").replace("cat", '"cat"'),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace("0.5", "+.5"),
    ],
)
def test_text_as_people_save_it(saved, content):
    assert_same(
        load(saved(content)), Vectors(["cat", "dog", "ёж"], [[0.5, -1.25, 3], [1e-5, 2, -0.75], [4, 5.5, 6]])
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no vectors"),
        (CLEAN[:-3], "line 3: expected 3 numbers, found 2"),
        (CLEAN + "fo", "line 4: expected 3 numbers, found 0"),
        (CLEAN.replace(" -1.25 3", ""), "line 1: expected 3 numbers, found 1"),
        (CLEAN.replace("-1.25", "oops"), "line 1: 'oops' is not a number"),
        (CLEAN.replace("-0.75", "-0.75 8"), "line 2: expected 3 numbers, found 4"),
        (CLEAN.replace("5.5 6", "5,5"), "line 3: expected 3 numbers, found 2"),
        (CLEAN.replace("5.5", "true"), "line 3: 'true' is not a number"),
        ("\n" + CLEAN.replace("5.5", "NaN"), "line 4: a number is not finite"),
        (CLEAN.replace("5.5", "1e39"), "line 3: a number is not finite"),
        ("0.5\t1.5\n" * 9, "no words"),
        ("0.5\t1.5\n2\t3\n0.25\t1\n" * 3, "no words"),
        (CLEAN + "Total 4.5 6.25 8.25\n", "row of totals"),
        ("4 3\n" + CLEAN, "ends after record 3 of 4"),
        ("2 3\n" + CLEAN, "more than the 2 records"),
        ("3 5\n" + CLEAN, "line 1: the header says 5"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("cp1251"), "UTF-8"),
        (b"2 1\na \0\0\0\0b \0\0", "cut short in record 2"),
        (b"1 1\na \0\0\0\0b \0\0\0\0", "more than the 1 records"),
        (b"2 1\na \0\0\0\0b " + struct.pack("<f", np.inf), "record 2, the vector of 'b', is not finite"),
        (b"1 1\n\xff \0\0\0\0", "not UTF-8"),
        (b"PK\x03\x04 and no more", "cannot read"),
    ],
)
def test_a_damaged_file_is_named_with_its_line_or_record(saved, content, cause):
    with pytest.raises(GloveError, match=cause) as caught:
        load(saved(content))
    assert "set.txt" in str(caught.value)


def test_a_cut_archive_is_refused(saved):
    with pytest.raises(GloveError, match=r"cannot read .*cut\.gz"):
        load(saved(gzip.compress(CLEAN.encode())[:-9], "cut.gz"))


def test_a_first_row_that_looks_like_a_header_needs_the_option(saved, cli, refused):
    path = saved("2 3\nb 4\nc -5\n")
    assert "--no-header" in refused("nearest", path, "b")
    assert cli("similarity", path, "2", "c", "--no-header").out == "-1.0000\n"


def test_the_c_tools_header_may_omit_unk_and_the_width_of_model_0(saved):
    assert_same(
        load(saved("1 1\na 1 2 3 4\n<unk> 5 6 7 8\n")), Vectors(["a", "<unk>"], [range(1, 5), range(5, 9)])
    )


def test_a_repeated_word_keeps_its_first_vector_with_a_warning(saved, capsys):
    assert_same(load(saved("a 1 2\nb 3 4\na 5 6\n")), Vectors("ab", [[1, 2], [3, 4]]))
    assert "repeated words, such as 'a'" in capsys.readouterr().err


def test_pickled_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "v.npz", words=np.array(["a"], object), vectors=np.ones((1, 2)))
    with pytest.raises(GloveError, match="pickled"):
        load(tmp_path / "v.npz")


def test_stanfords_binary_and_runs_give_all_four_arrays_and_each_model(saved, run_folder):
    saved("a 9\nb 4\n", "vocab.txt")
    for source in saved(PARAMS_FILE, "vectors.bin"), run_folder:
        vocabulary, params = load_params(source)
        assert vocabulary.words == ["a", "b"] and all(map(np.array_equal, params, PARAMS))
        rows = [load(source, model=model)["a"].tolist() for model in range(4)]
        assert rows == [[1, 2, 3, 7, 8, 9], [1, 2], [8, 10], [1, 2, 7, 8]]


def test_stanfords_binary_needs_its_own_vocabulary_and_finite_numbers(saved, refused):
    path = saved(PARAMS_FILE, "vectors.bin")
    assert "--vocab" in refused("nearest", path, "a")
    assert "not the vectors.bin" in refused("nearest", path, "a", "--vocab", saved("a\nb\nc\nd\n", "other"))
    saved("a 9\nb 4\n", "vocab.txt")
    assert "cut short" in refused("nearest", saved(PARAMS_FILE[:-8], "cut.bin"), "a")
    assert "record 4" in refused("nearest", saved(PARAMS_FILE[:-8] + b"\xff" * 8, "nan.bin"), "a")
    assert "only a run" in refused("nearest", saved(CLEAN), "cat", "--model", 1)


def test_a_run_exports_the_c_tools_bytes(cli, run_folder, tmp_path):
    result = cli("export", run_folder, "--format", "stanford-bin", "--out", tmp_path / "v.bin", "--json")
    assert json.loads(result.out)["files"] == [str(tmp_path / "v.bin"), str(tmp_path / "v.vocab.txt")]
    assert (tmp_path / "v.bin").read_bytes() == PARAMS_FILE
    assert (tmp_path / "v.vocab.txt").read_text() == "a 9\nb 4\n"


def test_counts_are_exported_from_memory_their_folder_or_their_run(cli, refused, run_folder, tmp_path):
    assert "no counts" in refused("export", run_folder, "--format", "stanford", "--out", tmp_path / "x")
    counts = Counts.from_scipy(np.array([[0, 2.5], [0, 0]]), "ab")
    counts.save(run_folder / "counts")
    for n, source in enumerate([counts, run_folder, run_folder / "counts"]):
        export(source, "stanford", tmp_path / f"{n}.bin")
        assert (tmp_path / f"{n}.bin").read_bytes() == struct.pack("<iid", 2, 1, 2.5)
    cli("export", run_folder, "--counts", "--format", "npz", "--out", tmp_path / "x.npz")
    assert sparse.load_npz(tmp_path / "x.npz").toarray().tolist() == [[0, 2.5], [0, 0]]
    assert "for counts" in refused(
        "export", run_folder / "counts", "--format", "glove", "--out", tmp_path / "x"
    )


def test_export_overwrites_only_when_forced_and_only_whole(saved, cli, refused, tmp_path):
    source, out, spaced = saved(CLEAN), saved("mine", "out.txt"), saved("new york\t1\t2\n", "spaced.tsv")
    assert "--force" in refused("export", source, "--format", "glove", "--out", out)
    assert "'new york'" in refused("export", spaced, "--format", "glove", "--out", out, "--force")
    words = saved("mine", "v.vocab.txt")
    assert "v.vocab.txt" in refused("export", source, "--format", "stanford-bin", "--out", tmp_path / "v.bin")
    assert out.read_text() == words.read_text() == "mine"
    assert set(tmp_path.iterdir()) == {source, out, spaced, words}
    assert cli("export", source, "--format", "glove", "--out", out, "--force").status == 0
    assert out.read_bytes() == CLEAN.encode()
