import json
import subprocess
import sys

import corpora
import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from scipy import sparse

import glove_jax
from glove_jax import Counts, GloveError, Run, Vectors

SMALL = {"dim": 8, "devices": 2}


def train(counts, **options):
    return glove_jax.train(counts, **SMALL | {"epochs": 4} | options)


@pytest.mark.parametrize("objective", ["glove", "softmax", "sgns", "ivlbl"])
def test_each_objective_finds_the_topics_with_its_defaults(monkeypatch, counts, objective):
    monkeypatch.setattr("glove_jax.model.constants.CORNER", 20)  # or GloVe's init alone would find them
    run = train(counts, objective=objective, epochs=25)
    assert run.metrics[-1]["loss"] < run.metrics[0]["loss"]
    assert corpora.topic_purity(train(counts, objective=objective, epochs=0).vectors) < 0.6
    assert corpora.topic_purity(run.vectors) > 0.95


@pytest.mark.parametrize("dim", [8, 200])
def test_the_logged_loss_is_the_mean_cost_of_a_cell(counts, dim):
    run = train(counts, dim=dim, learning_rate=0, epochs=2, x_max=10)
    cost = float(oracles.glove(run.params, counts.to_scipy().toarray(), 10, 0.75, "log")) / 2 / counts.cells
    assert [record["loss"] for record in run.metrics] == pytest.approx([cost, cost], rel=1e-5)
    jax.tree.map(np.testing.assert_array_equal, run.params, train(counts, dim=dim, epochs=0, x_max=10).params)


def test_a_seed_gives_the_same_bytes_and_another_seed_does_not(counts):
    first, again, other = (train(counts, seed=seed).vectors.matrix.tobytes() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("objective", ["glove", "ivlbl"])
def test_one_two_and_eight_devices_agree(counts, objective):
    one, two, eight = (train(counts, devices=n, objective=objective).vectors.matrix for n in (1, 2, 8))
    np.testing.assert_allclose(two, one, atol=2e-4)
    np.testing.assert_allclose(eight, one, atol=2e-4)


def test_a_users_mesh_and_an_optimizer_that_needs_the_whole_gradient(counts):
    optimizer = optax.chain(optax.clip_by_global_norm(0.01), optax.sgd(20.0))
    mesh = jax.make_mesh((2, 2), ("x", "y"))
    one, four = (
        train(counts, optimizer=optimizer, init="random", devices=1),
        train(counts, optimizer=optimizer, init="random", mesh=mesh, devices=None),
    )
    np.testing.assert_allclose(four.vectors.matrix, one.vectors.matrix, atol=1e-5)
    assert np.abs(one.vectors.matrix - train(counts, init="random", epochs=0).vectors.matrix).max() > 0.01


def test_a_users_copy_of_the_loss_gives_the_same_vectors(counts):
    def copy(prediction, cell):
        return jnp.minimum(cell.count / 100, 1) ** 0.75 * (prediction - jnp.log(cell.count)) ** 2 / 2

    np.testing.assert_allclose(
        train(counts, objective=copy).vectors.matrix, train(counts).vectors.matrix, atol=1e-4
    )
    with pytest.raises(GloveError, match="do not sum"):
        train(counts, objective=lambda prediction, cell: copy(prediction, cell).sum())


def test_counts_over_ten_orders_of_magnitude_stay_finite():
    matrix = 10 ** np.random.default_rng(0).uniform(-1, 9, (30, 30))
    counts = Counts.from_scipy(matrix, [f"w{k}" for k in range(30)])
    run = train(counts, dim=500, epochs=50)
    assert run.metrics[-1]["loss"] < run.metrics[0]["loss"] / 10
    with pytest.raises(glove_jax.Diverged, match="began at"):  # and yet it stays finite
        train(counts, dim=500, epochs=50, learning_rate=1e6)
    with pytest.raises(GloveError, match="too large or small for float32"):
        train(Counts.from_scipy(matrix * 1e20, counts.words), objective="sgns", sample=0)


def test_unk_is_trained_as_one_ordinary_word(tmp_path):
    (tmp_path / "text").write_text("a <unk> b <unk> a\n")
    train(tmp_path / "text", tokenize="whitespace", min_count=1, out=tmp_path / "run")
    lines = (tmp_path / "run/vectors.txt").read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["<unk>", "a", "b"]


def test_a_huge_sparse_matrix_is_never_made_dense():
    rows, columns = np.random.default_rng(0).integers(200_000, size=(2, 1000))
    matrix = sparse.coo_array((np.full(1000, 7.0), (rows, columns)), shape=(200_000, 200_000))
    run = train(Counts.from_scipy(matrix, map(str, range(200_000))), dim=2, epochs=1)
    assert run.metrics[0]["loss"] < 1e-6
    assert np.count_nonzero(run.vectors.matrix.any(1)) == len({*rows, *columns})


def test_the_run_folder(tmp_path, cli, corpus, pairs):
    flags = "--window", 4, "--dim", 8, "--epochs", 5, "--devices", 2, "--similarity", pairs, "--eval-every", 2
    status, out, _ = cli("train", corpus, "--out", tmp_path / "run", *flags, "--json")
    run, shown = Run.load(tmp_path / "run"), json.loads(out)
    assert status == 0 and shown["loss"] == run.metrics[-1]["loss"]
    np.testing.assert_array_equal(np.load(run.path / "vectors.npy"), run.params.word + run.params.context)
    text = glove_jax.load(run.path / "vectors.txt")
    assert text.words == run.vectors.words == Counts.load(run.path / "counts").words
    np.testing.assert_allclose(text.matrix, run.vectors.matrix, rtol=6e-6)
    assert run.config["counts"]["tokenize"] == "words"
    final = glove_jax.evaluate(run, similarity=pairs).similarity[0].spearman
    assert [epoch for epoch, *_ in run.scores_by_epoch("pairs")] == [2, 4, 5]
    assert run.metrics[-1]["scores"]["pairs"] == shown["scores"]["similarity"][0]["spearman"] == final
    assert cli("plot", "learning", run.path, "--out", tmp_path / "curve.png").status == 0
    assert "<td>x_max</td><td>100</td>" in run._repr_html_()


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--x-max", 0], "--x-max"),
        (["--alpha", "nan"], "--alpha"),
        (["-xmax", 5], "did you mean '--x-max'"),
        (["--dim", "ten"], "--dim"),
        (["--objective", "sgns", "--x-max", 5], "does not apply"),
        (["--anchor", 1], "--init-from"),
        (["--eval-every", 1], "needs a benchmark"),
        (["--analogies", "nowhere.txt"], "nowhere.txt"),
    ],
)
def test_bad_settings_are_refused_before_any_work(tmp_path, refused, corpus, flags, cause):
    assert cause in refused("train", corpus, "--out", tmp_path / "run", *flags)
    assert not (tmp_path / "run").exists()


def test_options_that_cannot_apply_are_refused(counts):
    with pytest.raises(GloveError, match="did you mean 'x_max'"):
        train(counts, xmax=3)
    with pytest.raises(GloveError, match="--devices is 9"):
        train(counts, devices=9)
    with pytest.raises(GloveError, match="--window 5 applies to a corpus"):
        train(counts, window=5)


def test_what_cannot_fit_in_memory_is_refused_with_its_size_before_counting(tmp_path):
    with pytest.raises(GloveError, match=r"needs [\d,.]+ GB"):
        train([map(str, range(500_000))], min_count=1, dim=65_536, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_training_stays_in_float32_when_the_user_enables_x64(counts):
    def in_bits(prediction, cell):
        return (prediction - jnp.log(cell.count) / np.log(2)) ** 2

    expected = train(counts, objective=in_bits).vectors.matrix
    with jax.enable_x64():
        run = train(counts, objective=in_bits)
    assert run.params.word.dtype == np.float32
    np.testing.assert_allclose(run.vectors.matrix, expected, atol=0.01)


@pytest.fixture(scope="module")
def pretrained():
    words = ["old", *(f"{topic}{k}" for topic in "abc" for k in range(40))]
    return Vectors(words, np.random.default_rng(0).normal(size=(len(words), 8)).round(4))


def test_fine_tuning_matches_by_word_and_keeps_old_words(tmp_path, cli, corpus, pretrained):
    glove_jax.export(pretrained, "glove", tmp_path / "old.txt")
    command = (
        "train",
        corpus,
        "--window",
        4,
        "--devices",
        2,
        "--init-from",
        tmp_path / "old.txt",
        "--out",
        tmp_path / "r",
    )
    assert cli(*command, "--epochs", 0).status == 0
    start = glove_jax.load(tmp_path / "r")
    np.testing.assert_array_equal(start[pretrained.words], pretrained.matrix)
    assert start["d0"].any()
    assert cli(*command, "--epochs", 3).status == 0
    tuned = glove_jax.load(tmp_path / "r")
    np.testing.assert_array_equal(tuned["old"], pretrained["old"])
    assert (tuned["a0"] != pretrained["a0"]).all()


def test_a_stronger_anchor_gives_less_drift(counts, pretrained):
    runs = [train(counts, init_from=pretrained, anchor=mu, epochs=15) for mu in (0, 3, 100)]
    drift = [np.linalg.norm(run.vectors[pretrained.words] - pretrained.matrix) for run in runs]
    assert drift[0] > 2 * drift[1] > 4 * drift[2]


def test_the_anchor_has_its_documented_strength(counts, pretrained):
    """With no other pull, a step of SGD shrinks the distance by 2 x rate x mu / updates."""
    run = train(
        counts,
        init_from=pretrained,
        anchor=0.5,
        epochs=1,
        optimizer=optax.chain(optax.sgd(0.1), nudge(0.01)),
        objective=lambda prediction, cell: 0 * prediction,
        init="random",
        updates=6,
    )
    distance = 0.0
    for _ in range(updates := 6):
        distance += 2 * (0.01 - 0.1 * 0.5 * distance / updates)
    np.testing.assert_allclose(run.vectors["a0"] - pretrained["a0"], distance, rtol=1e-4)


def nudge(amount):
    return optax.stateless(lambda updates, _: jax.tree.map(lambda x: x + amount, updates))


def test_a_run_gives_both_of_its_vectors_to_the_next(counts, pretrained):
    first = train(counts)
    np.testing.assert_array_equal(train(counts, init_from=first, epochs=0).params.word, first.params.word)
    with pytest.raises(GloveError, match="have 8 dimensions"):
        train(counts, init_from=first, dim=9)
    with pytest.raises(GloveError, match="--init-from: 'new york'"):
        train(counts, init_from=Vectors(["a0", "new york"], np.ones((2, 8))), on_epoch=pytest.fail)
    with pytest.raises(GloveError, match="none of the counted words"):
        train(counts, init_from=Vectors(["x"], np.ones((1, 8))))


def test_importing_is_light_and_changes_no_jax_setting():
    program = """
import sys, glove_jax, glove_jax.cli.main
assert not {"jax", "numba", "numpy"} & set(sys.modules)
import jax
before = dict(jax.config.values)
glove_jax.train, glove_jax.sweep, glove_jax.loss
assert before == {name: jax.config.values[name] for name in before}
jax.config.update("jax_num_cpu_devices", 3)  # refused if JAX has started
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("objective", ["glove", "sgns"])
def test_another_small_corpus_needs_no_compilation(compilations, objective):
    def train(words):
        ids = np.random.default_rng(words).integers(words, size=(40, words // 4))
        documents = [[f"w{k}" for k in row] for row in ids]
        return glove_jax.train(documents, min_count=1, window=2, objective=objective, dim=13, epochs=1)

    first = train(140)
    assert compilations() == 1  # the one that ran beside the init has served
    assert len(train(200).vectors) > len(first.vectors) and compilations() == 1
