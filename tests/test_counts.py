import json
import struct

import numpy as np
import pytest
from scipy import sparse

import glove_jax
from glove_jax import Counts, GloveError
from glove_jax._support.budget import Budget
from glove_jax.counts.subsampling import subsample


def write_records(path, records):
    path.write_bytes(b"".join(struct.pack("<iid", *record) for record in records))
    return path


@pytest.fixture
def vocab(tmp_path):
    (tmp_path / "vocab.txt").write_text("a 3\nb 2\nc 1\n")
    return tmp_path / "vocab.txt"


def test_saving_and_loading(tmp_path, counts):
    counts.save(tmp_path / "counts")
    loaded = Counts.load(tmp_path / "counts")
    assert (loaded.words, loaded.origin) == (counts.words, counts.origin)
    assert (loaded.to_scipy() != counts.to_scipy()).nnz == 0
    assert np.load(tmp_path / "counts" / "values.npy").dtype == np.int64
    with pytest.raises(GloveError, match="already exists"):
        counts.save(tmp_path / "counts")


@pytest.mark.parametrize(
    "name, damage, cause",
    [
        ("values.npy", lambda data: data[:-8], "damaged"),
        ("columns.npy", lambda data: data[:-1] + b"\x7f", "damaged"),
        ("vocab.txt", lambda data: data[data.index(b"\n") + 1 :], "damaged"),
        ("counts.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "upgrade"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(tmp_path, counts, name, damage, cause):
    counts.save(tmp_path / "counts")
    path = tmp_path / "counts" / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(GloveError, match=cause):
        Counts.load(tmp_path / "counts")


def test_scipy_matrices_are_copied_both_ways():
    matrix = sparse.coo_matrix(([1.5, 2, 0, 4], ([0, 0, 1, 1], [1, 1, 1, 0])), shape=(2, 2))
    counts = Counts.from_scipy(matrix, ["a", "b"])
    counts.to_scipy().data[:] = 9
    assert (counts.to_scipy().toarray().tolist(), counts.cells, matrix.nnz) == ([[0, 3.5], [4, 0]], 2, 4)


@pytest.mark.parametrize(
    "matrix, words, cause",
    [
        ([[0, -1], [1, 0]], "ab", "'a' with 'b' is -1"),
        ([[0, 1], [np.nan, 0]], "ab", "'b' with 'a' is nan"),
        ([[0, 0], [0, 0]], "ab", "no non-zero"),
        ([[0, 1], [1, 0]], "abc", "3 words"),
        ([[0, 1], [1, 0]], "aa", "more than once"),
    ],
)
def test_bad_matrices(matrix, words, cause):
    with pytest.raises(GloveError, match=cause):
        Counts.from_scipy(np.array(matrix), list(words))


def test_stanfords_file_puts_the_earlier_word_first(tmp_path, vocab):
    counts = glove_jax.count([["a", "b", "c"]], vocab=vocab, context="left")
    glove_jax.export(counts, "stanford", tmp_path / "x.bin")
    records = list(struct.iter_unpack("<iid", (tmp_path / "x.bin").read_bytes()))
    assert records == [(1, 2, 1.0), (1, 3, 0.5), (2, 3, 1.0)]
    shuffled = glove_jax.read_counts(write_records(tmp_path / "shuffled.bin", records[::-1]), vocab)
    assert (shuffled.to_scipy() != counts.to_scipy()).nnz == 0


@pytest.mark.parametrize("format, name", [("stanford", "x.bin"), ("stanford", "x.bin.gz"), ("npz", "x.npz")])
def test_exported_counts_train_as_the_originals_do(tmp_path, cli, counts, format, name):
    counts.save(folder := tmp_path / "counts")
    assert cli("export", folder, "--format", format, "--out", tmp_path / name).status == 0
    flags = "--vocab", folder / "vocab.txt", "--dim", 8, "--epochs", 2, "--devices", 2
    assert cli("train", tmp_path / name, "--out", tmp_path / "run", *flags).status == 0
    expected = glove_jax.train(counts, dim=8, epochs=2, devices=2).vectors
    np.testing.assert_array_equal(glove_jax.load(tmp_path / "run").matrix, expected.matrix)


@pytest.mark.parametrize(
    "records, cause",
    [
        ([], "no non-zero cells"),
        ([(1, 2, 1.0), (0, 1, 1.0)], "record 2: a word id"),
        ([(1, 4, 1.0)], "record 1: a word id"),
        ([(1, 2, 1.0), (2, 1, np.inf)], "record 2: the count"),
    ],
)
def test_bad_records(tmp_path, vocab, refused, records, cause):
    path = write_records(tmp_path / "x.bin", records)
    assert cause in refused("train", path, "--vocab", vocab, "--out", tmp_path / "run")


def test_a_cut_file_and_a_missing_vocabulary(tmp_path, vocab, refused):
    (path := tmp_path / "x.bin").write_bytes(struct.pack("<iidii", 1, 2, 1.0, 2, 1))
    assert "record 2: cut short" in refused("train", path, "--vocab", vocab, "--out", tmp_path / "run")
    assert "--vocab" in refused("train", path, "--out", tmp_path / "run")


def test_ratios(tmp_path, cli, refused):
    words = ["ice", "steam", "solid", "gas", "water", "<b>"]
    matrix = np.zeros((6, 6))
    matrix[0, 2:], matrix[1, 2:] = [80, 10, 109, 1], [20, 160, 220, 0]
    counts = Counts.from_scipy(matrix, words)
    assert counts.ratios("ice", "steam", ["solid", "gas"]).ratio == pytest.approx([8, 1 / 8])
    assert counts.ratios("ice", "steam", top=1).probes == ["solid", "gas"]
    assert "&lt;b&gt;" in counts.ratios("ice", "steam", ["<b>"])._repr_html_()
    counts.save(tmp_path / "counts")
    shown = json.loads(cli("ratios", tmp_path / "counts", "ice", "steam", "<b>", "--json").out)
    assert shown == [{"word": "<b>", "given_a": 0.005, "given_b": 0, "ratio": None}]
    assert "did you mean 'steam'" in refused("ratios", tmp_path / "counts", "ice", "stean")
    assert "no contexts" in refused("ratios", tmp_path / "counts", "ice", "gas")


def test_subsampling_scales_by_the_chance_of_keeping_both_words(counts):
    matrix = counts.to_scipy().toarray()
    share = matrix.sum(1) / matrix.sum()
    keep = np.minimum(1, (np.sqrt(share / 0.003) + 1) * 0.003 / share)  # as word2vec.c writes it
    assert keep.min() < 0.2 and keep.max() == 1
    np.testing.assert_allclose(
        subsample(counts, 0.003, Budget()).to_scipy().toarray(), matrix * np.outer(keep, keep)
    )


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_saved_matrix_with_an_index_out_of_range_is_refused(tmp_path, layout):
    matrix = sparse.csr_array(np.ones((2, 2))).asformat(layout)
    matrix.indices[0] = 10**9
    sparse.save_npz(tmp_path / "x.npz", matrix)
    (tmp_path / "words").write_text("a\nb\n")
    with pytest.raises(GloveError, match=r"x\.npz: the matrix is damaged"):
        glove_jax.read_counts(tmp_path / "x.npz", tmp_path / "words")


def test_a_complex_matrix_is_refused():
    with pytest.raises(GloveError, match="must be real"):
        Counts.from_scipy(sparse.csr_array(np.full((2, 2), 1 + 1j)), "ab")
