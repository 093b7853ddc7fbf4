"""Queries and hand-offs, against gensim and hand-worked values."""

import doctest
import json
import subprocess
import sys

import numpy as np
import pytest

import glove_jax.vectors.vectors
from glove_jax._support.errors import GloveError, UnknownWordError
from glove_jax.vectors.vectors import Provenance, Vectors

WORDS = [f"w{i}" for i in range(300)]
MATRIX = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)


@pytest.fixture(scope="module")
def vectors():
    return Vectors(WORDS, MATRIX)


@pytest.fixture(scope="module")
def keyed():
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(12)
    keyed.add_vectors(WORDS, MATRIX)
    return keyed


@pytest.fixture
def royal(tmp_path):
    path = tmp_path / "royal.txt"
    path.write_text("man 1 0 0\nwoman 0 1 0\nking 3 0 4\nqueen 0 3 4\nstone -1 -1 0\n")
    return path


def assert_same(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [cosine for _, cosine in ours] == pytest.approx([cosine for _, cosine in theirs], abs=1e-5)


@pytest.mark.filterwarnings("ignore:Call to deprecated")  # gensim's call to itself
@pytest.mark.gensim
def test_queries_agree_with_gensim(vectors, keyed):
    for a, b, c in np.reshape(WORDS[:30], (10, 3)).tolist():
        assert_same(vectors.nearest(a), keyed.most_similar(a))
        assert_same(vectors.nearest(vectors[a] + vectors[b]), keyed.similar_by_vector(keyed[a] + keyed[b]))
        assert_same(vectors.analogy(a, b, c), keyed.most_similar([b, c], [a]))
        multiplied = [word for word, _ in vectors.analogy(a, b, c, method="mul")]
        assert multiplied == [word for word, _ in keyed.most_similar_cosmul([b, c], [a])]
        assert vectors.similarity(a, b) == pytest.approx(keyed.similarity(a, b), abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_zero_and_huge_vectors_give_finite_cosines_and_ties_keep_their_order():
    vectors = Vectors("abcde", [[0, 0], [1e30, 0], [0, 0], [1, 0], [-1, 0]])
    assert vectors.nearest("a") == [("b", 0), ("c", 0), ("d", 0), ("e", 0)]
    assert vectors.nearest("d", top=2) == [("b", 1), ("a", 0)]
    assert vectors.analogy("d", "e", "a", method="mul") == [("c", 0), ("b", -1)]
    assert vectors.similarity("a", "c") == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("FROG", "frog"), ("frgo", "frog"), ("paris", "Paris"), ("zymurgi", "zymurgy"), ("zymoorgy", None)],
)
def test_an_unknown_word_gets_its_near_spellings(typed, meant):
    words = ["frog", "Paris", *(f"{i}" for i in range(30_000)), "zymurgy"]
    with pytest.raises(UnknownWordError) as caught:
        Vectors(words, np.ones((len(words), 1)))[typed]
    hint = f"; did you mean {meant!r}?" if meant else ""
    assert str(caught.value) == f"{typed!r} is not in the vocabulary{hint}"


@pytest.mark.parametrize(
    ("words", "matrix", "cause"),
    [
        ("ab", [[1.0]], "do not fit"),
        ("", np.empty((0, 3)), "do not fit"),
        ("aba", np.ones((3, 1)), "'a' has more than one"),
        ("ab", [[1.0], [np.nan]], "'b', is not finite"),
        ("ab", [[1e39], [1.0]], "'a', is not finite"),
    ],
)
def test_bad_vectors_are_refused(words, matrix, cause):
    with pytest.raises(GloveError, match=cause):
        Vectors(words, matrix)


def test_the_matrix_is_read_only_but_the_callers_array_is_not(vectors):
    with pytest.raises(ValueError, match="read-only"):
        vectors["w0"][0] = 1
    assert MATRIX.flags.writeable


def test_coverage_counts_tokens(vectors):
    coverage = vectors.coverage(["w1", "W1", "w2", "W1", "?"])
    assert (coverage.covered, coverage.total, coverage.missing) == (2, 5, {"W1": 2, "?": 1})
    with pytest.raises(GloveError, match="split the text"):
        vectors.coverage("w1 w2")


@pytest.mark.gensim
def test_gensim_hand_off_both_ways(vectors, keyed):
    handed = vectors.to_gensim()
    assert handed.index_to_key == WORDS and np.array_equal(handed.vectors, MATRIX)
    back = Vectors.from_gensim(keyed)
    assert back.words == WORDS and np.array_equal(back.matrix, MATRIX)


@pytest.mark.parametrize(("unknown", "row"), [("zero", np.zeros(12)), ("mean", MATRIX.mean(0))])
def test_flax_gives_unknown_words_the_extra_row(vectors, unknown, row):
    embed, variables = vectors.to_flax(unknown)
    looked_up = embed.apply(variables, vectors.ids(["w7", "never seen"], unknown="extra"))
    np.testing.assert_allclose(looked_up, [MATRIX[7], row], atol=1e-6)


def test_words_stay_text_in_a_notebook():
    vectors = Vectors(["a", "<script>"], np.eye(2))
    for shown in vectors, vectors.nearest("a"), vectors.coverage(["<script>!"]):
        assert "&lt;script&gt;" in shown._repr_html_() and "<script>" not in shown._repr_html_()


def test_the_docstring_example():
    assert doctest.testmod(glove_jax.vectors.vectors) == (0, 3)


def test_embed_gives_known_words_their_rows(vectors):
    assert np.array_equal(vectors.embed(["w7", "w2", "w7"]), MATRIX[[7, 2, 7]])
    assert np.array_equal(vectors.embed("w7"), MATRIX[7]) and vectors.embed([]).shape == (0, 12)
    with pytest.raises(UnknownWordError, match="'w300' is not in the vocabulary"):
        vectors.embed(["w7", "w300"])


def test_the_first_words_keep_their_provenance():
    head = Vectors(WORDS, MATRIX, provenance=Provenance({"tokenize": "words"}, np.arange(300))).head(2)
    assert head.words == ["w0", "w1"] and np.array_equal(head.matrix, MATRIX[:2])
    assert head.provenance.counting == {"tokenize": "words"} and list(head.provenance.frequencies) == [0, 1]


def test_query_commands(cli, royal):
    assert json.loads(cli("nearest", royal, "king", "--top", 2, "--json").out) == [
        {"word": "queen", "cosine": pytest.approx(0.64)},
        {"word": "man", "cosine": pytest.approx(0.6)},
    ]
    for method in "add", "mul":
        assert cli("analogy", royal, "man", "king", "woman", "--method", method).out.split()[2] == "queen"
    assert cli("similarity", royal, "king", "queen").out == "0.6400\n"


def test_query_commands_refuse(refused, royal):
    assert "did you mean 'queen'" in refused("nearest", royal, "quen")
    assert "not in the vocabulary" in refused("nearest", royal, "queen", "--limit", 3)
    assert "top must be" in refused("nearest", royal, "king", "--top", 0)
    assert "limit must be" in refused("nearest", royal, "king", "--limit", -1)
    assert "has no vectors" in refused("nearest", royal.parent, "king")
    assert "absent.txt" in refused("nearest", royal.parent / "absent.txt", "king")


def test_queries_and_scores_start_no_heavy_library(royal):
    script = (
        "import sys, glove_jax.evaluation.evaluate as e; e.load(sys.argv[1]).nearest('king');"
        "print(sorted({'jax', 'numba', 'scipy', 'matplotlib', 'pooch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, royal], text=True).strip() == "[]"
