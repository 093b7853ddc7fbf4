"""The CRF against enumeration, its F1 against seqeval, and the CoNLL reader."""

import itertools
import json

import corpora
import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from seqeval.metrics import f1_score

import glove_jax
from glove_jax import EntitySet
from glove_jax.evaluation.ner.conll import Sentence, read_sentences
from glove_jax.evaluation.ner.crf import Chain, Tagger
from glove_jax.evaluation.ner.entities import f1, tally
from glove_jax.evaluation.ner.features import Encoded

TAGS = st.sampled_from(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"])
CLEAN = "Ann I-PER\nLee I-PER\nBo B-PER\n, O\n\n# O\nRome I-LOC\n"
SENTENCES = [(["Ann", "Lee", "Bo", ","], ["B-PER", "I-PER", "B-PER", "O"]), (["#", "Rome"], ["O", "B-LOC"])]


def every_path(emissions, transitions):
    paths = np.array(list(itertools.product(range(len(transitions)), repeat=len(emissions))))
    return paths, emissions[np.arange(len(emissions)), paths].sum(1) + transitions[
        paths[:, :-1], paths[:, 1:]
    ].sum(1)


@settings(max_examples=12)
@given(seed=st.integers(0, 999), length=st.sampled_from([2, 5]), scale=st.sampled_from([0.1, 3, 10]))
def test_likelihood_and_decoding_equal_enumeration(seed, length, scale):
    rng = np.random.default_rng(seed)
    emissions, transitions = rng.normal(0, scale, (3, length, 4)), rng.normal(0, scale, (4, 4))
    tags, chain = rng.integers(4, size=(3, length)), Chain(np.float32(emissions), np.float32(transitions))
    likelihoods, decoded = jax.jit(Chain.log_likelihood)(chain, tags), jax.jit(Chain.decode)(chain)
    for row in range(3):
        paths, scores = every_path(emissions[row], transitions)
        expected = scores[(paths == tags[row]).all(1)][0] - logsumexp(scores)
        assert likelihoods[row] == pytest.approx(expected, rel=1e-4, abs=1e-4)
        assert decoded[row].tolist() == paths[scores.argmax()].tolist()


def test_sentences_packed_into_rows_are_scored_as_if_alone():
    rng = np.random.default_rng(0)
    sentences = [
        Sentence(list(rng.choice(["a", "Bb", "3"], n)), list(rng.choice(["O", "B-X"], n)))
        for n in rng.integers(1, 6, 60)
    ]
    encoded = Encoded(EntitySet("toy", sentences, sentences, sentences))
    tagger, vectors = Tagger(encoded.features, len(encoded.tags)), np.float32(rng.normal(size=(4, 2)))
    params = tagger.init(jax.random.key(0), encoded.train, vectors)
    params = jax.tree.map(lambda x: jax.numpy.float32(rng.normal(0, 0.5, x.shape)), params)
    chain = tagger.apply(params, encoded.train, vectors)
    emissions, transitions = (
        np.float64(chain.emissions)[encoded.train.tags > 0],
        np.float64(chain.transitions),
    )

    total, best = 0, []
    for words, tags in sentences:
        own, emissions = emissions[: len(words), 1:].copy(), emissions[len(words) :]
        own[0] += transitions[0, 1:]
        own[-1] += transitions[1:, 0]
        paths, scores = every_path(own, transitions[1:, 1:])
        named = [[encoded.tags[k + 1] for k in path] for path in paths]
        total += scores[named.index(tags)] - logsumexp(scores)
        best.append(named[scores.argmax()])
    assert len(encoded.train.tags) > 2
    assert chain.log_likelihood(encoded.train.tags).sum() == pytest.approx(total, rel=1e-4)
    assert encoded.sentences(chain.decode()) == best


@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=6))
def test_f1_equals_seqevals(sentences):
    found, true = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    assert f1(tally(found, true).sum(0)) == pytest.approx(f1_score(true, found, zero_division=0))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\n\n"),
        CLEAN.replace(" ", " NNP I-NP "),
        '"' + CLEAN.replace("\n\n", "\n \n").replace(" ", '"\t"').replace("\n", '"\n"')[:-1],
        "token,tag\n" + CLEAN.replace(",", '","').replace(" ", ",").replace("\n\n", "\n,\n"),
        "My tagged news\n\n-DOCSTART- -X- O\n\n# id = 1\n" + CLEAN.replace("I-PER", "i-per"),
        CLEAN.replace("Ann I", "Ann B").replace("Rome I", "Rome B"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    assert read_sentences(tmp_path / "file") == SENTENCES


@pytest.mark.parametrize(
    "text, cause",
    [
        (CLEAN + "Oslo LOC\n", "line 8: expected a token and a tag"),
        (CLEAN.replace("\n", "\n\n"), "no sentence of two tokens"),
        ("1 B-PER\n2 O\n", "cannot tell which columns"),
        ("a O\n" * 6000, "over 5,000 tokens"),
        ("a O\nb O\n\n" * 20, "no entities among its train sentences"),
    ],
    ids=range(5),
)
def test_bad_files_are_named(tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(glove_jax.GloveError, match=cause):
        EntitySet.load(tmp_path / "file")


def test_a_folder_is_read_by_conll_2003s_names(tmp_path):
    for repeats, name in enumerate(["eng.train", "eng.testa", "eng.testb"], 1):
        with pytest.raises(glove_jax.GloveError, match="needs one file with"):
            EntitySet.load(tmp_path)
        (tmp_path / name).write_text((CLEAN + "\n") * repeats)
    found = EntitySet.load(tmp_path)
    assert [found.train, found.dev, found.test] == [SENTENCES, SENTENCES * 2, SENTENCES * 3]


def test_vectors_find_entities_that_spelling_cannot(tmp_path, cli):
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (1500, 7))]
    kinds = rng.integers(3, size=len(words))
    tagged = [(word, ["O", "B-PER", "B-LOC"][kind]) for word, kind in zip(words, kinds, strict=True)]
    (tmp_path / "names.conll").write_text(corpora.as_conll([tagged[k : k + 6] for k in range(0, 1500, 6)]))
    vectors = glove_jax.Vectors(words, np.float32(np.eye(3)[kinds] + rng.normal(0, 0.1, (1500, 3))))
    glove_jax.export(vectors, "glove", tmp_path / "vectors.txt")
    (score,) = json.loads(
        cli("evaluate", tmp_path / "vectors.txt", "--ner", tmp_path / "names.conll", "--json").out
    )["ner"]
    assert score["f1"] > 0.95 and score["discrete"] < 0.5 and score["covered"] == score["total"] == 300
    assert score["gain_interval"][0] < score["f1"] - score["discrete"] < score["gain_interval"][1]
