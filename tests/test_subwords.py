"""Subwords: the fit against dense algebra, and a language whose stems carry its meaning."""

import doctest
import json
import shutil
import subprocess
import sys
from pathlib import Path

import corpora
import numpy as np
import pytest
from scipy import stats

import glove_jax
from glove_jax import GloveError, Params, Run, SimilaritySet, Vectors, Vocabulary
from glove_jax._support.errors import UnknownWordError
from glove_jax.evaluation.policy import Policy, Prepared
from glove_jax.model import constants
from glove_jax.vectors import subword_fit, subwords
from glove_jax.vectors.geometry import unit
from glove_jax.vectors.subword_fit import fit_subwords, ridge, shared_ngrams
from glove_jax.vectors.subwords import Subwords

STEMS = {"a": "frog", "b": "iron", "c": "жаба", "d": "milk"}
OPTIONS = {"dim": 8, "epochs": 3, "devices": 1}
UNSEEN = [f"{stem}ish" for stem in STEMS.values()]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    """The topical corpus, in which "a7" is spelt "frog7"."""
    path = tmp_path_factory.mktemp("stems") / "stems.txt"
    lines = [[STEMS.get(word[0], word[0]) + word[1:] for word in line] for line in corpora.topical()]
    path.write_text(corpora.as_text(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def stored(tmp_path_factory, text):
    return glove_jax.train(text, subwords=True, out=tmp_path_factory.mktemp("runs") / "run", **OPTIONS)


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored.path, tmp_path / "run")


def random_params(words, dim):
    return Params(*np.random.default_rng(0).normal(size=(2, words, dim)).astype(np.float32), None, None)


@pytest.mark.parametrize("module", [subwords, subword_fit])
def test_docstrings(module):
    assert doctest.testmod(module).failed == 0


def test_ridge_reaches_the_dense_solution():
    rng = np.random.default_rng(0)
    words = [*sorted({"".join(rng.choice(list("abc"), rng.integers(1, 10))) for _ in range(300)}), "xyz"]
    targets, reliability = rng.normal(size=(len(words), 3)).astype(np.float32), rng.random(len(words))
    reliability[::7] = 0
    ngrams = shared_ngrams(words)
    fitted = Subwords(ngrams, np.zeros((len(ngrams), 3), np.float32))
    found = ridge(words, fitted, targets, reliability)

    has = np.array([[ngram in f"<{word}>" for ngram in ngrams] for word in words])
    variances = np.array([constants.PREFIX_VARIANCE if ngram[0] == "<" else 1 for ngram in ngrams])
    design = has / np.sqrt(np.maximum(has @ variances, 1))[:, None]
    weighted = design.T * reliability
    exact = np.linalg.solve(weighted @ design + np.diag(constants.RIDGE / variances), weighted @ targets)
    assert has.sum(0).min() == 2 and not has[-1].any()
    np.testing.assert_allclose(fitted.matrix, exact, atol=0.02)
    np.testing.assert_allclose(found, design @ exact, atol=0.02)
    assert np.abs(exact).max() > 1


def test_only_the_most_widely_shared_ngrams_are_kept(monkeypatch):
    monkeypatch.setattr(constants, "MOST_NGRAMS", 1)
    kept = shared_ngrams(["abcdefghijklmn-ing", "abcdefghijklmn+ing", "sing"])
    assert len(kept) == 3 * constants.MOST_NGRAMS_PER_WORD and set(kept[:3]) == {"ing", "ng>", "ing>"}


def test_axes_along_which_the_two_sides_are_opposite_do_not_cancel():
    vocabulary, word = Vocabulary.from_words(map(chr, range(200, 400))), random_params(200, 6).word
    same, opposite = (
        fit_subwords(vocabulary, Params(word, word * np.float32(signs), None, None))[0]
        for signs in ([1] * 6, [1, 1, 1, -1, -1, -1])
    )
    np.testing.assert_allclose(opposite, same, atol=1e-5)
    np.testing.assert_allclose(same, unit(unit(word) - unit(word).mean(0)), atol=1e-5)


def test_frequency_has_one_axis_whatever_the_objective_made_of_it():
    counts = 10**6 // np.arange(1, 301)
    vocabulary, params = Vocabulary.from_words(map(str, range(300)), counts), random_params(300, 24)
    params.context[:, 0] += np.log(counts)  # as a bias that rides in a dimension does
    vectors, fitted = fit_subwords(vocabulary, params)
    logs = np.log(counts) - np.average(np.log(counts), weights=counts**0.5)
    axis = np.linalg.lstsq(vectors, constants.FREQUENCY_SCALE * logs)[0]
    assert np.linalg.norm(axis) == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose((vectors**2).sum(1), 1 + (constants.FREQUENCY_SCALE * logs) ** 2, atol=1e-4)
    unseen = constants.FREQUENCY_SCALE * (logs[-1] + np.log(constants.UNSEEN_COUNT))
    assert fitted.compose("1234") @ axis == pytest.approx(unseen, abs=1e-3)


def test_rare_words_lean_on_their_ngrams_and_untrained_ones_wholly():
    words = [f"{stem}{k}" for stem in ("frog", "iron") for k in range(20)]
    params = random_params(40, 8)
    params.word[:20, 0] += 4
    params.word[20:, 0] -= 4
    params.word[19] = 0
    params = params._replace(context=params.word)

    def likeness(count):
        vectors = fit_subwords(Vocabulary.from_words(words, [count] * 40), params)[0]
        assert vectors[19, 0] > 0.8
        return (vectors[:19] @ vectors[:19].T).mean()

    assert likeness(2) > likeness(1000) + 0.03


@pytest.mark.parametrize("words", [["a"], ["a", "b"], ["<a>", "<a>\0", "a>\0", "\u2028\u2028", "\u2028" * 3]])
def test_any_vocabulary_is_fitted_and_stored(tmp_path, words):
    vectors, fitted = fit_subwords(
        Vocabulary.from_words(words, range(len(words))), random_params(len(words), 20)
    )
    fitted.save(tmp_path / "subwords.npz")
    loaded = Subwords.load(tmp_path / "subwords.npz")
    assert np.isfinite(vectors).all() and loaded.ngrams == fitted.ngrams
    assert np.array_equal(loaded.rarity, fitted.rarity)
    assert np.array_equal(loaded.matrix, fitted.matrix) and not loaded.compose("zzz").any()


@pytest.mark.parametrize("objective", ["glove", "sgns", "ivlbl", "softmax"])
def test_an_unseen_word_lands_among_its_stem(text, objective):
    run = glove_jax.train(text, objective=objective, subwords=True, sample=0, **OPTIONS)
    for word in UNSEEN:
        assert {neighbour.word[:4] for neighbour in run.vectors.nearest(word, 10)} == {word[:4]}


def test_training_is_the_same_and_the_stored_run_is_the_returned_one(stored, text):
    plain, loaded = glove_jax.train(text, **OPTIONS), glove_jax.load(stored.path)
    assert np.array_equal(plain.params.word, stored.params.word) and plain.vectors.subwords is None
    words = ["frog1", *UNSEEN, "qqq", ""]
    assert np.array_equal(loaded.embed(words), stored.vectors.embed(words))
    assert np.array_equal(loaded.embed(words)[0], loaded["frog1"]) and not loaded.embed(words)[-2:].any()
    assert np.array_equal(loaded.embed(["FROG1", "Frogish"]), loaded.embed(["frog1", "frogish"]))
    assert np.array_equal(glove_jax.load(stored.path, limit=5).embed(UNSEEN), loaded.embed(UNSEEN))
    assert loaded.embed([]).shape == (0, 8) and "frogish" not in loaded
    for vectors in plain.vectors, loaded, glove_jax.load(stored.path, 5, model=1):
        assert vectors.provenance.counting["tokenize"] == "words"
        assert np.array_equal(vectors.provenance.frequencies, stored.vocabulary.frequencies[: len(vectors)])


def test_queries_say_when_they_compose(cli, refused, stored):
    status, out, err = cli("nearest", stored.path, "frogish", "--json")
    assert status == 0 and json.loads(out)[0]["word"].startswith("frog") and "'frogish' is not in" in err
    assert float(cli("similarity", stored.path, "milky", "milk3").out) > 0.8
    assert cli("analogy", stored.path, "frog1", "frogish", "irony").out.split()[2].startswith("iron")
    _, out, err = cli("nearest", stored.path, "Frog1", "--top", 200)
    assert err == "" and "frog1" not in out.split() and "frog2" in out.split()
    assert "not in the vocabulary" in refused("nearest", stored.path, "qqq")
    with pytest.raises(UnknownWordError):
        stored.vectors.embed([7])


def test_queries_start_no_heavy_library(stored):
    script = (
        "import sys, glove_jax; glove_jax.load(sys.argv[1]).nearest('frogish');"
        "print(sorted({'jax', 'numba', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, stored.path], text=True).strip() == "[]"


def test_evaluation_scores_unseen_words_and_says_so(cli, saved, stored):
    pairs = [(word, f"{stem}1", k) for k, (word, stem) in enumerate(zip(UNSEEN, STEMS.values(), strict=True))]
    pairs += [("frog1", "iron1", -1), ("frog1", "frog2", 9), ("IRONY", "milk1", -2)]
    path = saved("".join("{} {} {}\n".format(*pair) for pair in [*pairs, ("qqq", "frog1", 0)]))
    (score,) = glove_jax.evaluate(stored.path, similarity=SimilaritySet.load(path)).similarity
    cosines = [stored.vectors.similarity(a, b) for a, b, _ in pairs]
    assert score.covered == 7
    assert score.spearman == pytest.approx(stats.spearmanr(cosines, [pair[2] for pair in pairs])[0])
    out = cli("evaluate", stored.path, "--similarity", path).out
    assert "7/8" in out and "Subwords give vectors" in out
    out = cli("evaluate", stored.path, "--similarity", path, "--no-subwords").out
    assert "2/8" in out and "subwords unused" in out and "Subwords give" not in out
    both = {"plain": Vectors(stored.vectors.words, stored.vectors.matrix), "ours": stored}
    assert "sentences for ours" in str(glove_jax.compare(both, similarity=path))


def test_space_around_a_word_is_no_part_of_it(stored):
    spaced, vectors = ["frog1\n", " frog1", "frogish\r\n"], stored.vectors
    for own in vectors, Vectors(vectors.words, vectors.matrix, subwords=vectors.subwords):
        assert np.array_equal(own.embed(spaced), own.embed(["frog1", "frog1", "frogish"]))
    for null in None, float("nan"):
        with pytest.raises(UnknownWordError):
            vectors.embed(null)
    with pytest.raises(GloveError, match="a query is a word"):
        vectors.nearest(["frog1", "frog2"])


def test_folding_case_keeps_the_capitals_that_the_ngrams_know():
    subwords = Subwords(["<Mos", "<Mo", "<mo", "<pa"], np.float32([[1, 0], [1, 0], [0, 1], [0, -1]]))
    vectors = Vectors(["Moscow"], [[1, 1]], subwords=subwords)
    rows, _ = Prepared(vectors, Policy()).embed(["Moscovite", "MOTH", "Paris", "moscow"])
    assert rows.tolist() == [[1, 0], [0, 1], [0, -1], [1, 1]]


def test_subwords_do_not_hide_a_benchmark_whose_words_are_all_misread(cli, saved, stored):
    pairs = saved("frog1-n frog2-n 9\nfrog1-n iron1-n 1\nmilk1-n iron2-n 2\n")
    _, out, err = cli("evaluate", stored.path, "--similarity", pairs)
    assert "3/3" in out and "is covered without subwords: the vectors lack words such as 'frog1-n'" in err


def test_subwords_are_read_only_for_an_unseen_word(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    vectors, reads, load = glove_jax.load(folder.name), [], Subwords.load
    monkeypatch.setattr(Subwords, "load", lambda path: reads.append(path) or load(path))
    monkeypatch.chdir(folder)
    vectors.embed_text("Frog1 iron2")
    glove_jax.evaluate(vectors, similarity=SimilaritySet("pairs", [("FROG1", "iron1", 1)]))
    aligned = glove_jax.align(vectors, vectors)
    assert aligned.nearest("frog1") and not reads
    assert aligned.embed("frogish").any() and vectors.embed("irony").any() and len(reads) == 1


def test_aligning_changes_no_cosine_of_an_unseen_word():
    vocabulary = Vocabulary.from_words(map(str, range(300)), 10**6 // np.arange(1, 301))
    matrix, fitted = fit_subwords(vocabulary, random_params(300, 24))
    vectors, turn = Vectors(vocabulary.words, matrix, subwords=fitted), stats.ortho_group.rvs(24, 1, 0)
    aligned = glove_jax.align(vectors, Vectors(vectors.words, matrix @ turn))
    np.testing.assert_allclose(aligned.embed("1234"), vectors.embed("1234") @ turn, atol=1e-4)


@pytest.mark.parametrize("format, note", [("stanford-bin", "as they were trained"), ("model2vec", "unseen")])
def test_an_export_that_differs_from_the_run_says_so(cli, stored, tmp_path, format, note):
    status, _, err = cli("export", stored.path, "--format", format, "--out", tmp_path / "exported")
    assert status == 0 and note in err


def test_composed_words_share_the_scaling_of_the_columns():
    vectors = Vectors(["a", "b"], [[3, 0], [0, 2]], subwords=Subwords(["<c>"], np.float32([[3, 4]])))
    rows, found = Prepared(vectors, Policy(normalize_columns=True)).embed(["C", "a", "d"])
    np.testing.assert_allclose(rows, [[0.2, 0.4], [1, 0], [0, 0]])
    assert found.tolist() == [True, True, False]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_damaged_subwords_are_refused_and_written_again(folder, text, damage):
    before = (folder / "subwords.npz").read_bytes()
    damage(folder / "subwords.npz")
    with pytest.raises(GloveError, match=r"subwords\.npz is missing or damaged"):
        glove_jax.load(folder).embed(UNSEEN)
    glove_jax.train(text, subwords=True, out=folder, **OPTIONS)
    assert (folder / "subwords.npz").read_bytes() == before


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_finished_run_loses_and_gains_subwords_without_training(folder, text, monkeypatch, caplog):
    shutil.rmtree(folder / "checkpoints")
    monkeypatch.setattr("glove_jax.training.loop.train_epoch", None)
    before, opened_before = files_of(folder), glove_jax.load(folder)
    glove_jax.train(text, out=folder, **OPTIONS)
    plain = Run.load(folder)
    assert np.array_equal(plain.vectors.matrix, plain.params.summed) and plain.vectors.subwords is None
    assert set(before) - set(files_of(folder)) == {"subwords.npz"} and "no longer has" in caplog.text
    with pytest.raises(GloveError, match="load it again"):
        opened_before.embed(UNSEEN)
    with pytest.raises(GloveError, match=r"with seed 0 \(now 1\):"):
        glove_jax.train(text, subwords=True, seed=1, out=folder, **OPTIONS)
    pairs = SimilaritySet("pairs", [(word, "frog1", k) for k, word in enumerate(UNSEEN)])
    run = glove_jax.train(text, subwords=True, out=folder, similarity=pairs, **OPTIONS)
    assert files_of(folder) == before and run.scores.similarity[0].covered == 4


def test_a_run_in_a_bucket_gains_and_loses_subwords(bucket, text, stored):
    for wanted in False, True, False:
        glove_jax.train(text, subwords=wanted, out=f"{bucket.url}/run", **OPTIONS)
        expected = stored.vectors.matrix if wanted else stored.params.summed
        assert np.array_equal(glove_jax.load(f"{bucket.url}/run").matrix, expected)
        assert ("run/subwords.npz" in bucket.objects()) == wanted


def test_a_run_is_extended_exactly_with_or_without_them(folder, text):
    glove_jax.train(text, out=folder, **OPTIONS | {"epochs": 4})
    assert not (folder / "subwords.npz").exists()
    for out in folder, folder.with_name("direct"):
        glove_jax.train(text, subwords=True, out=out, **OPTIONS | {"epochs": 5})
    assert Run.load(folder).config["checksums"] == Run.load(out).config["checksums"]


def test_a_run_of_format_1_gains_subwords_and_gives_its_vectors_back(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "run")
    before = glove_jax.load(folder).matrix
    for wanted in True, False:
        glove_jax.train(folder / "counts", dim=2, epochs=2, devices=1, subwords=wanted, out=folder)
        vectors = glove_jax.load(folder)
        assert (vectors.subwords is not None) == wanted != np.array_equal(vectors.matrix, before)


def test_benchmarks_a_callback_and_the_results_share_one_fit(text, stored, monkeypatch):
    fits = []
    monkeypatch.setattr(subword_fit, "fit_subwords", lambda *args: fits.append(1) or fit_subwords(*args))
    pairs = SimilaritySet("pairs", [(word, "frog1", k) for k, word in enumerate(UNSEEN)])
    watching = {"similarity": pairs, "on_epoch": lambda record, vectors: vectors()}
    run = glove_jax.train(text, subwords=True, **watching, **OPTIONS)
    assert len(fits) == OPTIONS["epochs"]
    assert np.array_equal(run.vectors.embed(["frog1", *UNSEEN]), stored.vectors.embed(["frog1", *UNSEEN]))


def test_subwords_are_an_axis_of_a_sweep_which_ranks_them_on_the_same_pairs(cli, saved, tmp_path, text):
    pairs = saved("frogish frog1 9\nfrog1 frog2 8\nfrog1 iron1 1\nmilk1 iron2 2\n", "pairs.txt")
    flags = "--dim", 8, "--epochs", 1, "--devices", 1, "--keep", "vectors", "--similarity", pairs, "--json"
    rows = json.loads(cli("sweep", text, "--subwords", "no,yes", *flags, "--out", tmp_path / "grid").out)
    assert [(row["subwords"], row["pairs covered"]) for row in rows] == [(False, "3 of 4"), (True, "3 of 4")]
    plain, fitted = (tmp_path / "grid" / row["run"] for row in rows)
    assert glove_jax.load(fitted).embed("frogish").any() and rows[0]["loss"] == rows[1]["loss"]
    with pytest.raises(GloveError, match=r"subwords False \(now True\)"):  # its row would be wrong
        glove_jax.train(text, subwords=True, out=plain, **OPTIONS | {"epochs": 1})


def test_fine_tuning_says_that_it_leaves_the_subwords_out(counts, cli, corpus, tmp_path):
    glove_jax.train(counts, dim=8, epochs=1, subwords=True, out=tmp_path / "run")
    said = cli("train", corpus, "--init-from", tmp_path / "run", "--epochs", 0, "--out", tmp_path / "tuned")
    assert said.status == 0 and "without the subwords" in said.err
