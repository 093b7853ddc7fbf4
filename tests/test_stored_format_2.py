"""Runs and a sweep in format 2 must open in every later release, and continue as they would have.

`python tests/test_stored_format_2.py` made stored/format-2 with release 0.2.0. Never write it again.
"""

import csv
import json
import shutil
import tempfile
from pathlib import Path

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import glove_jax
from glove_jax import Counts, Run, Sweep

STORED = Path(__file__).parent / "stored" / "format-2"
CORPUS = [
    line.split()
    for line in (
        "the cat saw the dogs",
        "the dog saw the cats",
        "cats and dogs and cats",
        "dog and cat",
        "saws",
    )
]
PAIRS = glove_jax.SimilaritySet(
    "pairs", [("cat", "cats", 3), ("dog", "dogs", 2), ("cat", "the", 0), ("dog", "saw", 1)]
)
UNSEEN = "catdog"
KINDS = ("glove", "subwords", "anchored", "custom", "sweep")
POINTS = [f"sweep/window=2_dim=3_x-max={x_max}_alpha=0.75" for x_max in (2, 10)]
RUNS = [*KINDS[:-1], *POINTS]


class Powered(glove_jax.Objective):
    power: float = 0.5

    def __call__(self, prediction, cell):
        return cell.count**self.power * (prediction - jnp.log1p(cell.count)) ** 2


class Scaled(nn.Module):
    """W is trained, and W~ is a trained multiple of its first value."""

    @nn.compact
    def __call__(self, init):
        word, scale = self.param("word", lambda _: init.word), self.param("scale", lambda _: jnp.ones(()))
        return init._replace(word=word, context=scale * init.context)


def call(kind, folder, epochs):
    """The runs that the call gives, by their path in the folder."""
    options = {"min_count": 1, "window": 2, "dim": 3, "devices": 1, "epochs": epochs, "out": folder / kind}
    if kind == "sweep":
        runs = glove_jax.sweep(CORPUS, x_max=[2, 10], similarity=PAIRS, **options).runs
        return {f"sweep/{name}": run for name, run in runs.items()}
    own = {
        "glove": {"similarity": PAIRS, "eval_every": 1},
        # From 20 dimensions, an unseen word's vector has a frequency too.
        "subwords": {"objective": "ivlbl", "sample": 0.05, "init": "spectral", "subwords": True, "dim": 20},
        "anchored": {"init_from": STORED / "glove", "anchor": 0.5},
        "custom": {"objective": Powered(0.25), "optimizer": optax.adam(0.01), "model": Scaled()},
    }[kind]
    corpus = [["the", "fox", "saw", "the", "cat"]] if kind == "anchored" else CORPUS
    return {kind: glove_jax.train(corpus, **options | own)}


def losses(run):
    return [record["loss"] for record in run.metrics]


def store():
    """Each kind after 2 epochs, and in expected.json what a copy of it was after 4."""
    STORED.mkdir()
    for kind in KINDS:
        call(kind, STORED, epochs=2)
    expected = {"unseen": glove_jax.load(STORED / "subwords").embed(UNSEEN).tolist()}
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(STORED, Path(scratch, "copy"))
        for name, run in (item for kind in KINDS for item in call(kind, copy, epochs=4).items()):
            expected[name] = {
                "losses": losses(run),
                "summed": run.params.summed.astype(float).round(6).tolist(),
            }
    (STORED / "expected.json").write_text(json.dumps(expected) + "\n")
    # Left out: locks, a plot that every sweep draws again, and this machine's path in Orbax's notes.
    shutil.rmtree(STORED / "sweep" / ".glove-jax")
    for path in [*STORED.rglob(".lock"), *STORED.rglob("*.png")]:
        path.unlink()
    for path in STORED.rglob("commit_success.txt"):
        path.write_text(path.read_text().replace(f"{STORED.resolve()}/", ""))


@pytest.fixture(scope="module")
def expected():
    return json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole(name, expected):
    run, text = Run.load(STORED / name), np.loadtxt(STORED / name / "vectors.txt", str)
    assert run.config["version"] == 2 and run.vectors.words == text[:, 0].tolist()
    np.testing.assert_allclose(run.vectors.matrix, text[:, 1:].astype(float), rtol=1e-5)
    with np.load(STORED / name / "params.npz") as arrays:
        for field, array in run.params._asdict().items():
            np.testing.assert_array_equal(array, arrays[field])
    assert losses(run) == expected[name]["losses"][:2]


def test_a_run_keeps_its_counts_and_its_curve():
    counts = Counts.load(STORED / "glove")
    row = dict(zip(counts.words, counts.row("saw").tolist(), strict=True))
    assert row == {"the": 3, "and": 0, "cats": 0.5, "cat": 1, "dog": 1, "dogs": 0.5, "saw": 0, "saws": 0}
    run = Run.load(STORED / "glove")
    (first, *_), (last, _, score) = run.scores_by_epoch("pairs")
    assert (first, last) == (1, 2) and score == pytest.approx(spearman(run))


def spearman(run):
    return glove_jax.evaluate(run, similarity=PAIRS).summary()["pairs"]


def test_subwords_give_an_unseen_word_the_vector_that_they_gave_it(expected):
    vectors = glove_jax.load(STORED / "subwords")
    assert UNSEEN not in vectors and vectors.subwords.rarity.any()
    np.testing.assert_allclose(vectors.embed(UNSEEN), expected["unseen"], atol=1e-6)


def test_a_sweep_opens_with_the_scores_of_its_table():
    sweep = Sweep.load(STORED / "sweep")
    table = list(csv.DictReader((STORED / "sweep" / "results.csv").read_text().splitlines()))
    assert json.loads((STORED / "sweep" / "sweep.json").read_text())["version"] == 2
    assert [f"sweep/{name}" for name in sweep.runs] == POINTS
    for row, line in zip(sweep.rows, table, strict=True):
        assert row["pairs"] == float(line["pairs"]) == pytest.approx(spearman(sweep.runs[row["run"]]))
        assert (row["status"], row["pairs covered"]) == ("finished", "4 of 4")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_reused_and_continues_as_its_release_would(tmp_path, kind, expected):
    shutil.copytree(STORED / kind, tmp_path / kind)
    names = [name for name in RUNS if name.startswith(kind)]
    assert list(call(kind, tmp_path, epochs=2)) == names
    for name in names:
        assert (tmp_path / name / "config.json").read_bytes() == (STORED / name / "config.json").read_bytes()
    longer = call(kind, tmp_path, epochs=4)
    for name in names:
        run = longer[name]
        assert run.metrics[:2] == Run.load(STORED / name).metrics  # with their times, so not trained again
        assert losses(run) == pytest.approx(expected[name]["losses"], rel=1e-4)
        np.testing.assert_allclose(run.params.summed, expected[name]["summed"], rtol=0, atol=1e-4)
        assert run.vectors.has_subwords == (kind == "subwords")


def test_a_run_that_lost_its_results_writes_them_again_from_its_checkpoint(tmp_path):
    shutil.copytree(STORED / "glove", tmp_path / "glove", ignore=shutil.ignore_patterns("vectors.*"))
    run = call("glove", tmp_path, epochs=2)["glove"]
    assert run.metrics == Run.load(STORED / "glove").metrics
    assert (run.path / "vectors.txt").read_bytes() == (STORED / "glove" / "vectors.txt").read_bytes()


if __name__ == "__main__":
    store()
