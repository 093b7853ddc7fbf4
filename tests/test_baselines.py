import json
import sys

import corpora
import numpy as np
import pytest
from scipy.linalg import subspace_angles

import glove_jax
from glove_jax import Counts, GloveError


def dense(method, matrix):
    if method == "hpca":
        roots = np.sqrt(matrix / np.maximum(matrix.sum(1, keepdims=True), 1e-300))
        return roots - roots.mean(0)
    return {"svd": matrix, "svd-s": np.sqrt(matrix), "svd-l": np.log(1 + matrix)}[method]


@pytest.mark.parametrize("context, contexts", [("symmetric", 10_000), ("left", 30)])
@pytest.mark.parametrize("method", ["svd", "svd-s", "svd-l", "hpca"])
def test_each_factorization_equals_a_dense_svd(corpus, method, context, contexts):
    counts = glove_jax.count(corpus, window=2, context=context)
    left, values, _ = np.linalg.svd(dense(method, counts.to_scipy().toarray()[:, :contexts]))
    plain, scaled = (
        glove_jax.baseline(method, counts, dim=6, contexts=contexts, power=p).vectors for p in (0, 0.5)
    )
    assert subspace_angles(plain.matrix, left[:, :6]).max() < 1e-4
    np.testing.assert_allclose(np.linalg.norm(scaled.matrix, axis=0), values[:6] ** 0.5, rtol=1e-4)


def test_the_most_frequent_contexts_are_found_in_an_unordered_matrix(counts):
    matrix = counts.to_scipy().toarray()[::-1, ::-1]
    run = glove_jax.baseline("svd", Counts.from_scipy(matrix, counts.words[::-1]), dim=3, contexts=20)
    left = np.linalg.svd(matrix[:, np.argsort(-matrix.sum(0))[:20]])[0]
    assert subspace_angles(run.vectors.matrix, left[:, :3]).max() < 1e-4


@pytest.mark.parametrize(
    "method, flags",
    [
        ("svd-l", []),
        pytest.param("skip-gram", ["--epochs", 20], marks=pytest.mark.gensim),
        pytest.param("cbow", ["--epochs", 40], marks=pytest.mark.gensim),
        pytest.param("fasttext", ["--epochs", 10, "--sample", 1e-3], marks=pytest.mark.gensim),
    ],
)
def test_a_baselines_run_works_with_the_other_commands(
    tmp_path, cli, refused, corpus, counts, pairs, method, flags
):
    run = tmp_path / "run"
    command = "baseline", method, corpus, "--window", 4, "--dim", 4, "--out", run, *flags
    status, out, _ = cli(*command, "--similarity", pairs, "--json")
    assert status == 0 and json.loads(out)["scores"]["similarity"][0]["spearman"] > 0.8
    vectors = glove_jax.load(run)
    assert vectors.words == counts.words and corpora.topic_purity(vectors) > 0.9
    assert cli("export", run, "--format", "stanford-bin", "--out", tmp_path / "v.bin").status == 0
    np.testing.assert_array_equal(glove_jax.load(tmp_path / "v.bin").matrix, vectors.matrix)
    tuned = glove_jax.train(counts, init_from=run, epochs=0, devices=2)
    np.testing.assert_array_equal(tuned.vectors.matrix, vectors.matrix)
    assert "dim 4 (now 5)" in refused(*command, "--dim", 5)
    assert f"method {method} (now train)" in refused("train", corpus, "--window", 4, "--out", run)


@pytest.mark.gensim
def test_word2vec_sees_the_end_of_a_very_long_line():
    line = [f"w{k}" for k in range(3000)] * 5 + [word for document in corpora.topical() for word in document]
    vectors = glove_jax.baseline("skip-gram", [line], dim=8, window=2, sample=0, workers=1).vectors
    assert np.linalg.norm(vectors["a0"]) > 1  # it starts below 1 / sqrt(8)


@pytest.mark.gensim
def test_fasttext_learns_from_spelling_where_skip_gram_cannot():
    """Rare words that keep only each other's company, each spelt like a common word of some topic."""
    lines = [
        [word if word == "the" else word[0] * 5 + word[1:] for word in line] for line in corpora.topical()
    ]
    lines += [["aaaaax", "bbbbbx", "cccccx", "dddddx"]]
    options = {"dim": 8, "window": 4, "min_count": 1, "workers": 1, "sample": 1e-3}
    found = {}
    for method in "fasttext", "skip-gram":
        vectors = glove_jax.baseline(method, lines, **options).vectors
        found[method] = min(vectors.similarity(topic * 5 + "x", topic * 5 + "0") for topic in corpora.TOPICS)
    assert found["fasttext"] > 0.95 and found["skip-gram"] < 0.8


@pytest.mark.gensim
def test_fasttext_gives_an_unseen_word_the_direction_that_gensim_does(tmp_path, cli, monkeypatch):
    from gensim.models import FastText

    models, train = [], FastText.train
    monkeypatch.setattr(
        FastText, "train", lambda own, *args, **k: models.append(own) or train(own, *args, **k)
    )
    lines = [["переходит", "мореходили"], ["unfolded", "infolding"]] * 5
    glove_jax.baseline("fasttext", lines, dim=8, epochs=1, workers=1, out=tmp_path / "run")
    unseen = ["переходили", "unfolding"]  # every n-gram of these was seen, which gensim does not check
    np.testing.assert_allclose(
        glove_jax.load(tmp_path / "run").embed(unseen),
        [models[0].wv.get_vector(word, norm=True) for word in unseen],
        atol=1e-5,
    )
    assert cli("export", tmp_path / "run", "--format", "stanford-bin", "--out", tmp_path / "v.bin").err == ""


@pytest.mark.gensim
def test_gensims_rate_can_be_set_and_is_part_of_a_run(tmp_path, corpus):
    def train(method, **options):
        return glove_jax.baseline(method, corpus, dim=4, epochs=1, workers=1, **options)

    slow, usual = train("cbow", learning_rate=1e-4), train("cbow", out=tmp_path)
    assert np.abs(slow.vectors.matrix).max() < 0.3 < np.abs(usual.vectors.matrix).max()
    assert {"sample": 1e-4, "learning_rate": 0.05}.items() <= train("fasttext").config["settings"].items()
    config = json.loads((tmp_path / "config.json").read_text())
    del config["settings"]["learning_rate"]  # as 0.1.0 wrote it
    (tmp_path / "config.json").write_text(json.dumps(config))
    np.testing.assert_array_equal(train("cbow", out=tmp_path).vectors.matrix, usual.vectors.matrix)
    with pytest.raises(GloveError, match=r"learning_rate 0.025 \(now 0.05\)"):
        train("cbow", out=tmp_path, learning_rate=0.05)


def test_baselines_refuse_what_they_cannot_do(counts, corpus, monkeypatch):
    for method, options, cause in [
        ("skipgram", {}, "did you mean 'skip-gram'"),
        ("cbow", {}, "give a corpus"),
        ("svd", {"epochs": 3}, "--epochs does not apply to svd"),
        ("hpca", {"dim": 5, "contexts": 5}, "must be below"),
    ]:
        with pytest.raises(GloveError, match=cause):
            glove_jax.baseline(method, counts, **options)
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(GloveError, match=r"\[gensim\] extra"):
        glove_jax.baseline("cbow", corpus)


def test_nothing_is_invented_past_the_rank_or_for_words_with_no_counts():
    matrix = np.zeros((6, 6))
    matrix[4, 5], matrix[5, 4] = 2, 3
    vectors = glove_jax.baseline("svd", Counts.from_scipy(matrix, list("abcdef")), dim=4).vectors
    np.testing.assert_allclose(vectors.matrix, [[0] * 4] * 4 + [[0, 1, 0, 0], [1, 0, 0, 0]], atol=1e-6)
