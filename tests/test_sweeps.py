import csv
import json
import shutil
import statistics
import time
from unittest import mock

import numpy as np
import pytest

import glove_jax
from glove_jax import GloveError, Run, Sweep
from glove_jax.counts import inputs
from glove_jax.sweeps import job
from glove_jax.training import update

SMALL = {"dim": 8, "epochs": 3, "devices": 2}
FLAGS = "--window", 4, "--dim", 8, "--devices", 2


def spy(module, name):
    return mock.patch.object(module, name, wraps=getattr(module, name))


def test_each_point_equals_its_own_run_and_shares_one_layout_and_compilation(counts, compilations):
    with spy(job, "shard_counts_on_each") as lay_out:
        result = glove_jax.sweep(
            counts, x_max=[2, 50], alpha=(0, 1), seed=range(2), parallel=1, **SMALL | {"dim": 7}
        )
    assert (lay_out.call_count, compilations(), len(result.rows)) == (1, 1, 8)
    for row in result.rows:
        alone = glove_jax.train(
            counts, **{key: row[key] for key in ("x_max", "alpha", "seed", "dim", "epochs")}, devices=2
        )
        np.testing.assert_array_equal(result.runs[row["run"]].vectors.matrix, alone.vectors.matrix)
    assert "Not ranked" in str(result)
    assert [tuple(group.settings.values()) for group in result.groups()] == [(2, 0), (2, 1), (50, 0), (50, 1)]


def test_results_ranking_divergence_and_plots(tmp_path, cli, corpus, pairs):
    benchmark = shutil.copy(pairs, tmp_path / "=$x$.txt")
    usual = *FLAGS, "--objective", "sgns", "--epochs", 6  # GloVe's start alone would solve this benchmark
    grid = "--learning-rate", "1e25,0,0.4", "--seed", "0,1", "--similarity", benchmark, "--eval-every", 3
    status, out, _ = cli("sweep", corpus, *usual, *grid, "--out", tmp_path / "grid")
    with (tmp_path / "grid" / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert status == 0
    assert [row["status"] for row in rows] == ["finished"] * 4 + ["diverged"] * 2
    runs = [tmp_path / "grid" / row["run"] for row in rows[2:4]]
    scores = [100 * glove_jax.evaluate(run, similarity=pairs).similarity[0].spearman for run in runs]
    assert [100 * float(row["'=$x$"]) for row in rows[2:4]] == pytest.approx(scores)
    best, middle, worst = out.splitlines()[-3:]
    assert "covers 24 of 24" in out
    assert (best.split()[0], middle.split()[0]) == ("0.4", "0") and "2 diverged" in worst
    assert f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}" in best
    assert sorted(path.name for path in tmp_path.glob("grid/*.png")) == [
        "heat-map-__x_.png",
        "learning-__x_.png",
    ]
    with spy(update, "epoch") as epoch:
        assert cli("sweep", corpus, *usual, *grid, "--out", tmp_path / "grid").out == out
    assert not epoch.called
    narrower = cli("sweep", corpus, *usual, "--learning-rate", 0.4, "--out", tmp_path / "grid")
    assert "holds runs, so name one" in cli("nearest", tmp_path / "grid", "a0").err
    assert "diverged" not in narrower.out and len(list(tmp_path.glob("grid/*.png"))) == 2
    with (tmp_path / "grid" / "results.csv").open() as file:
        assert list(csv.DictReader(file)) == rows
    assert cli("results", tmp_path / "grid").out == out


def test_a_wider_grid_trains_only_its_new_points_and_more_epochs_continue(tmp_path, counts):
    glove_jax.sweep(counts, x_max=[10], out=tmp_path, **SMALL)
    with spy(update, "epoch") as epoch:
        glove_jax.sweep(counts, x_max=[10.0, 100], alpha=[0.75, 0.5], out=tmp_path, **SMALL)
        assert epoch.call_count == 3 * 3
        result = glove_jax.sweep(counts, x_max=[10, 100], out=tmp_path, **SMALL | {"epochs": 4})
        assert epoch.call_count == 3 * 3 + 2
        glove_jax.sweep(counts, x_max=10, out=tmp_path, **SMALL | {"epochs": [1, 4]})
        assert epoch.call_count == 3 * 3 + 2 + 1
    assert list(result.runs) == ["dim=8_x-max=10_alpha=0.75", "dim=8_x-max=100_alpha=0.75"]


def test_windows_and_contexts_share_one_reading(tmp_path, corpus):
    with spy(inputs, "read_tokens") as read_tokens:
        result = glove_jax.sweep(corpus, window=[2, 4], context=["left", "symmetric"], out=tmp_path, **SMALL)
    assert (read_tokens.call_count, len(result.runs)) == (1, 4)
    alone = glove_jax.train(corpus, window=2, context="left", **SMALL)
    np.testing.assert_array_equal(next(iter(result.runs.values())).vectors.matrix, alone.vectors.matrix)


def test_an_option_goes_only_to_the_objectives_that_have_it(counts, pairs):
    result = glove_jax.sweep(counts, objective=["glove", "ivlbl"], x_max=[1, 10], similarity=pairs, **SMALL)
    assert [(row["objective"], row["x_max"]) for row in result.rows] == [
        ("glove", 1),
        ("glove", 10),
        ("ivlbl", None),
    ]
    assert len([text for text in result.heat_map("pairs").axes[0].texts if text.get_text()]) == 3


@pytest.mark.parametrize(
    "grid, cause",
    [
        ({"x_max": [10, 0]}, "--x-max"),
        ({"alpha": []}, "no values"),
        ({"negatives": [1, 2]}, "does not apply"),
        ({"window": [4, 3]}, "applies to a corpus"),
        ({"parallel": 3}, "needs a device for each point, and there are 2"),
        ({"part": "2/2"}, "counts from 0"),
        ({"part": "1"}, "must be K/N"),
        ({"part": "0/0"}, "counts from 0"),
        ({"keep": "scores"}, "needs a benchmark"),
        ({"keep": "nothing"}, "all or vectors or scores"),
        ({"min_count": [1, 2]}, "--min-count"),
        ({"seed": range(200), "alpha": np.linspace(0, 1, 200)}, "40,000 points"),
    ],
)
def test_a_bad_grid_is_refused_before_any_training(tmp_path, counts, grid, cause):
    with pytest.raises(GloveError, match=cause):
        glove_jax.sweep(counts, out=tmp_path / "grid", **SMALL | grid)
    assert not (tmp_path / "grid").exists()


def test_a_kill_loses_no_finished_point(tmp_path, spawn, cli, corpus):
    command = "sweep", corpus, *FLAGS, "--epochs", 100, "--x-max", "1,2,3,4", "--out", tmp_path, "--json"
    process = spawn(*command)
    while not (tmp_path / "sweep.json").exists() or len(Sweep.load(tmp_path).runs) < 2:
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.wait()
    files = [run.path / "vectors.npy" for run in Sweep.load(tmp_path).runs.values()]
    done = {path: path.stat().st_mtime_ns for path in files}
    rows = json.loads(cli(*command).out)
    assert len(done) >= 2 and done == {path: path.stat().st_mtime_ns for path in done}
    assert [len(Run.load(tmp_path / row["run"]).metrics) for row in rows] == [100] * 4


def test_a_users_loss_is_compiled_once_for_a_sweep(counts, compilations):
    result = glove_jax.sweep(counts, objective=lambda s, cell: (s - 1) ** 2, seed=[0, 1], parallel=1, **SMALL)
    assert (compilations(), result.rows[1]["objective"]) == (1, "custom")
