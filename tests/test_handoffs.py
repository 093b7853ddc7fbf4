"""Vectors for texts, and the hand-offs to model2vec and spaCy and from gensim, against the real packages."""

import sys
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from model2vec import StaticModel
from tokenizers import Tokenizer

import glove_jax
from glove_jax import GloveError, Texts, Vectors
from glove_jax.corpus.settings import TokenRules
from glove_jax.vectors import documents, tokenizer_json
from glove_jax.vectors.subwords import Subwords

TEXTS = [
    "The frog's pond cost $3.50, or 1,000 yen -- don't ask O\u2019Neill!",
    "Ёжик в тумане: «Где-то там», — сказал ЁЖИК. Е\u0308жик и\u0306од за\u0301мок",
    "A well\u00adknown <unk> [MASK] İstanbul ΟΔΟΣ Cafe\u0301\tthe\r\nFROG a\u00a0b",
]
OPTIONS = [{}, {"keep_case": True}, {"tokenize": "whitespace"}]
each_tokeniser = pytest.mark.parametrize("options", OPTIONS, ids=["words", "keep-case", "whitespace"])

# Characters that Unicode had by 3.2, on which every library agrees, and the pieces that our rules single out.
AWKWARD = [
    *" \t\r\n\u00a0\u2028\x1c\x85\0'\u2019_-.,:<>/|[]@07٣aIiİıΣσςΑßǅſ\u212aЙй\u0306\u0307\u0301\u0345ʰ",
    *"\u00ad\u200b\u200c\u200d\u200e\u2060\ufeff😀",
    *("<unk>", "</s>", "<|end_1|>", "<|", "|>", "[UNK]", "[sep]", "@-@", "3.5", "[no vector]"),
]
OLD = st.characters(exclude_categories=["Cs"], max_codepoint=0x33FF).filter(
    lambda character: unicodedata.ucd_3_2_0.category(character) != "Cn"
)
any_text = st.lists(st.one_of(st.sampled_from(AWKWARD), st.sampled_from(AWKWARD), OLD), max_size=40).map(
    "".join
)


def counted_tokens(text, options):
    """What counting finds in a text."""
    return next(glove_jax.documents(Texts([f"x {text}"]), document="file", min_count=1, **options))[1:]


def mean_of(vectors, tokens):
    known = [token for token in tokens if token in vectors]
    return vectors[known].astype(float).mean(0) if known else np.zeros(vectors.dim)


def run_on_texts(options, out=None):
    return glove_jax.baseline("svd-s", Texts(TEXTS), dim=4, min_count=1, out=out, **options)


@each_tokeniser
def test_a_texts_vector_is_the_mean_of_the_tokens_that_its_run_would_count(tmp_path, monkeypatch, options):
    monkeypatch.setattr(documents, "BATCH", 100)
    fresh = run_on_texts(options, tmp_path).vectors
    texts = ["", *TEXTS, " \n", "qwzx", "qwzx The qwzx", "the pond " * 300, "\ud83d the", ""]
    for vectors in fresh, glove_jax.load(tmp_path, limit=20), glove_jax.load(tmp_path, model=1):
        expected = [mean_of(vectors, counted_tokens(text, options)) for text in texts]
        found = vectors.embed_text(iter(texts))
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, expected, atol=1e-6)
        np.testing.assert_array_equal(vectors.embed_text(TEXTS[1]), found[2])


def test_an_unseen_word_counts_through_its_subwords():
    subwords = Subwords(["<to", "ds>"], np.float32([[0, 3, 0], [0, 0, 4]]))
    vectors = Vectors(["frog"], [[1, 0, 0]], subwords=subwords)
    found = vectors.embed_text(["Frog, toads", "qwzx", ""])
    np.testing.assert_allclose(found, [[0.5, 0.3, 0.4], [0, 0, 0], [0, 0, 0]])
    assert vectors.embed_text([]).shape == (0, 3)


def test_texts_come_from_any_column_and_nulls_keep_their_places():
    vectors = Vectors(["frog", "Frog", "frog!"], np.eye(3))
    for column in pd.Series(["Frog!", None]), pa.chunked_array([["Frog!"], [None]], pa.string()):
        np.testing.assert_array_equal(vectors.embed_text(column), [[1, 0, 0], [0, 0, 0]])
    assert vectors.embed_text([]).shape == (0, 3)
    assert vectors.embed_text("Frog!", keep_case=True).tolist() == [0, 1, 0]
    assert vectors.embed_text("frog!", tokenize="whitespace").tolist() == [0, 0, 1]
    for texts, options, cause in [
        (pd.DataFrame({"text": ["frog"]}), {}, "not a DataFrame"),
        (["frog", ["frog"]], {}, "text 2 is not a string"),
        ("frog", {"tokenize": "spaces"}, "must be words or whitespace"),
    ]:
        with pytest.raises(GloveError, match=cause):
            vectors.embed_text(texts, **options)


@each_tokeniser
def test_model2vec_gives_our_vectors_for_our_tokens(tmp_path, cli, options):
    vectors = run_on_texts(options, tmp_path / "run").vectors
    status, _, errors = cli("export", tmp_path / "run", "--format", "model2vec", "--out", tmp_path / "static")
    assert status == 0 and not errors
    model = StaticModel.from_pretrained(tmp_path / "static")
    for text in TEXTS:
        np.testing.assert_array_equal(model.encode_as_sequence(text), vectors[counted_tokens(text, options)])
    texts = [*TEXTS, "", "qwzx", "qwzx pond", "pond " * 600 + "там " * 600 + "yen " * 600]
    np.testing.assert_allclose(model.encode(texts), vectors.embed_text(texts), atol=1e-4)


@each_tokeniser
@settings(max_examples=150)
@given(text=any_text)
@example(text="ΣΑΣ ΑΣ' Α'Σ.Α Σ ΑΣΣ ΑΣ\u00adΑ ʰΣ ΑΣʰ Α\u0301Σ\u0301 ΑΣ-ΑΣ")
@example(text="<|²|> <|\u200d|> <|é_٣|>")
def test_tokenizer_json_finds_the_tokens_that_counting_does(options, text):
    tokens = counted_tokens(text, options)
    vocabulary = list(dict.fromkeys(["x", *tokens]))
    rules = TokenRules(**{"tokenize": "words"} | options)
    tokenizer = Tokenizer.from_str(tokenizer_json.tokenizer_for(vocabulary, rules).to_str())
    assert tokenizer.encode(text).tokens == tokens
    rows = np.arange(len(vocabulary) + 1, dtype=np.float32)[:, None]  # model2vec has a tokeniser of its own
    found = StaticModel(rows, tokenizer).encode_as_sequence(text)
    assert [vocabulary[int(row)] for row in found.ravel()] == tokens


def test_a_model2vec_folder_and_aligned_vectors_go_to_a_bucket(tmp_path, cli, bucket):
    vectors, static, plain = (
        run_on_texts({"keep_case": True}).vectors,
        f"{bucket.url}/m",
        f"{bucket.url}/v.txt",
    )
    glove_jax.export(vectors, "model2vec", static)
    for name, content in bucket.objects().items():
        (tmp_path / name.removeprefix("m/")).write_bytes(content)
    found = StaticModel.from_pretrained(tmp_path).encode(TEXTS)
    np.testing.assert_allclose(found, vectors.embed_text(TEXTS), atol=1e-6)
    glove_jax.export(vectors, "glove", plain)
    assert cli("align", plain, plain, "--out", f"{bucket.url}/w.txt").status == 0
    assert "cosine of 1.000" in cli("diff", plain, f"{bucket.url}/w.txt").out


def test_a_files_tokeniser_is_chosen_by_flags_and_a_poor_choice_gets_a_warning(tmp_path, cli, saved):
    export = "export", saved("Paris 1 0\nparis 0 1\nu.s. 1 1\n"), "--format", "model2vec", "--out"
    for name, flags, warning, vector in [
        ("lower", [], "2 of the 3 words, such as 'Paris'", [0, 1]),
        ("cased", ["--keep-case"], "1 of the 3 words, such as 'u.s.'", [1, 0]),
        ("spaces", ["--tokenize", "whitespace"], "", [1, 0.5]),
    ]:
        status, _, errors = cli(*export, tmp_path / name, *flags)
        assert status == 0 and warning in errors and bool(warning) == bool(errors)
        assert StaticModel.from_pretrained(tmp_path / name).encode("Paris u.s.").tolist() == vector


def test_what_model2vec_cannot_match_is_refused(tmp_path, monkeypatch, refused, saved):
    export = "export", saved("frog 1 0\nχάος 0 1\n"), "--out", tmp_path / "static", "--format"
    assert "only to --format model2vec" in refused(*export, "glove", "--keep-case")
    with pytest.raises(GloveError, match="stands for every unknown"):
        glove_jax.export(Vectors(["[no vector]"], [[1]]), "model2vec", tmp_path / "static")
    monkeypatch.setattr(tokenizer_json, "_FINAL_SIGMA", "ά")  # as if the two knew different Unicodes
    assert "word 2" in (error := refused(*export, "model2vec")) and "--limit 1" in error
    monkeypatch.setitem(sys.modules, "glove_jax.vectors.model2vec", None)
    assert "[model2vec] extra" in refused(*export, "model2vec")
    assert [path.name for path in tmp_path.iterdir()] == ["set.txt"]


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="the dev extra has no spaCy there")
def test_spacy_gets_our_vectors_from_a_file_and_in_python(tmp_path):
    import spacy
    from spacy.cli import app
    from typer.testing import CliRunner

    cased, lower = (run_on_texts({"keep_case": keep}).vectors for keep in (True, False))
    glove_jax.export(cased, "word2vec", tmp_path / "cased.txt")
    command = "init", "vectors", "en", tmp_path / "cased.txt", tmp_path / "pipeline"
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    found = [token.vector for token in spacy.load(tmp_path / "pipeline")("The pond, Ёжик")]
    np.testing.assert_allclose(found, cased["The", "pond", ",", "Ёжик"], atol=1e-5)

    nlp = spacy.blank("en")
    nlp.vocab.vectors = spacy.vectors.Vectors(
        strings=nlp.vocab.strings, data=lower.matrix.copy(), keys=lower.words, attr="LOWER"
    )
    found = [token.vector for token in nlp("The POND, Ёжик")]
    np.testing.assert_array_equal(found, lower["the", "pond", ",", "ёжик"])


@pytest.mark.gensim
def test_gensims_phrases_become_words_of_a_run_and_of_its_export(tmp_path, corpus):
    from gensim.models.phrases import Phrases

    text = Texts(corpus.read_text().splitlines() + ["a1 New York, a2"] * 3 + ["b1 in New York b2"] * 30)
    phrases = Phrases(glove_jax.documents(text, min_count=1), min_count=30).freeze()
    run = glove_jax.baseline("svd-l", phrases[glove_jax.documents(text, min_count=1)], dim=4)
    assert run.vocabulary.frequencies[run.vectors.index["new_york"]] == 33 and "york" not in run.vectors
    joined = " ".join(phrases[glove_jax.tokenize("New York")])
    np.testing.assert_array_equal(run.vectors.embed_text(joined), run.vectors["new_york"])
    glove_jax.export(run, "model2vec", tmp_path / "static")
    np.testing.assert_array_equal(
        StaticModel.from_pretrained(tmp_path / "static").encode(joined), run.vectors["new_york"]
    )
