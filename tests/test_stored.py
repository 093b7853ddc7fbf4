"""What a release stored must open in every later one. Never write the folders in stored/ again."""

import json
import shutil
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax
import pytest

import glove_jax
from glove_jax import Counts, Run


def test_format_1_opens_whole_and_continues(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "run")
    counts, run = Counts.load(folder), Run.load(folder)
    assert counts.words == ["a", "b", "c", "d"] and counts.row("d").tolist() == [2, 1.5, 1, 0]
    np.testing.assert_array_equal(run.vectors.matrix, before := run.params.summed)
    losses = [record["loss"] for record in run.metrics]
    longer = glove_jax.train(counts, dim=2, epochs=3, devices=1, out=folder)
    assert [record["loss"] for record in longer.metrics[:2]] == losses and len(longer.metrics) == 3
    assert 0 < np.abs(longer.vectors.matrix - before).max() < 0.1 * np.abs(before).max()


# Release 0.1.0 made each folder by its call below with epochs=2, then continued.json with epochs=4.
KINDS = Path(__file__).parent / "stored" / "format-1-kinds"
CONTINUED = json.loads((KINDS / "continued.json").read_text())
OPTIONS = {"min_count": 1, "window": 2, "dim": 3, "devices": 1}


def loss(prediction, cell):
    return jnp.sqrt(cell.count) * (prediction - jnp.log1p(cell.count)) ** 2


def call(kind, out, epochs):
    """The runs that the call gives, by their path under stored/."""
    options = OPTIONS | {"out": out, "epochs": epochs}
    if kind == "sweep":
        runs = glove_jax.sweep(KINDS / "corpus.txt", x_max=[2, 10], **options).runs
        return {f"sweep/{name}": run for name, run in runs.items()}
    corpus, own = {
        "sgns": ("corpus.txt", {"objective": "sgns", "sample": 0.05}),
        "anchored": ("new.txt", {"init_from": KINDS / "sgns", "anchor": 0.5}),
        "custom": ("corpus.txt", {"objective": loss, "optimizer": optax.adam(0.05)}),
    }[kind]
    return {kind: glove_jax.train(KINDS / corpus, **options, **own)}


@pytest.mark.parametrize("name", CONTINUED)
def test_each_kind_of_format_1_run_opens_whole(name):
    run, text = Run.load(KINDS / name), np.loadtxt(KINDS / name / "vectors.txt", str)
    assert run.config["version"] == 1 and run.vectors.words == text[:, 0].tolist()
    np.testing.assert_allclose(run.vectors.matrix, text[:, 1:].astype(float), rtol=1e-5)
    np.testing.assert_array_equal(run.vectors.matrix, run.params.summed)
    assert [record["loss"] for record in run.metrics] == CONTINUED[name]["losses"][:2]


def test_stored_counts_have_a_vocabulary_that_is_not_in_the_order_of_their_totals():
    for folder in "sgns", "custom", "sweep/counts_window=2":
        counts = Counts.load(KINDS / folder)
        assert counts.words == ["mat", "the", "and", "cat", "dog", "on", "rug", "sat"]
        assert counts.to_scipy().sum(1).tolist() == [3, 16.5, 14.5, 9.5, 11, 8.5, 5.5, 7.5]


@pytest.mark.parametrize("kind", ["sweep", "sgns", "anchored", "custom"])
def test_each_kind_of_format_1_run_is_reused_and_continues_as_its_release_would(tmp_path, kind):
    out = shutil.copytree(KINDS / kind, tmp_path / kind)
    reused = call(kind, out, epochs=2)
    assert list(reused) == [name for name in CONTINUED if name.startswith(kind)]
    for name, run in reused.items():
        assert (run.path / "config.json").read_bytes() == (KINDS / name / "config.json").read_bytes()
    longer = call(kind, out, epochs=4)
    assert list(longer) == list(reused)
    for name, run in longer.items():
        losses, vectors = CONTINUED[name]["losses"], CONTINUED[name]["vectors"]
        assert run.vectors.words == list(vectors)
        np.testing.assert_allclose(run.vectors.matrix, list(vectors.values()), rtol=0, atol=1e-5)
        assert [record["loss"] for record in run.metrics] == pytest.approx(losses, rel=1e-4)


def test_a_format_1_sweep_gains_points_under_its_own_recipe(tmp_path):
    options = OPTIONS | {"x_max": 2, "epochs": 2}
    out = shutil.copytree(KINDS / "sweep", tmp_path / "sweep")
    old, new = glove_jax.sweep(KINDS / "corpus.txt", seed=[0, 1], out=out, **options).runs.values()
    for seed, run in enumerate([old, new]):
        alone = glove_jax.train(KINDS / "corpus.txt", seed=seed, weight_decay=0, **options)
        np.testing.assert_allclose(run.vectors.matrix, alone.vectors.matrix, atol=1e-4)
