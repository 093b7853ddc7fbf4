"""The benchmarks, at a tiny size."""

import sys

import jax
import numpy as np
import oracles
import pytest

import glove_jax
from experiments import accelerator, epoch, h100, harness, host_time
from glove_jax.counts.formats import RECORD
from glove_jax.sharding.mesh import mesh_of


def test_the_speed_experiments_cost_is_the_textbooks(tmp_path, counts):
    params = glove_jax.train(counts, dim=8, epochs=2, devices=2).params
    glove_jax.export(counts, "stanford", tmp_path / "x.bin")
    expected = float(oracles.glove(params, counts.to_scipy().toarray(), 10, 0.75, "log")) / 2 / counts.cells
    found = harness.mean_cost(
        np.fromfile(tmp_path / "x.bin", RECORD), np.arange(len(counts.words)), params, 10.0
    )
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_speed_experiment_measures_the_command_alone(tmp_path):
    assert harness.measure(sys.executable, "-c", "pass", cwd=tmp_path).bytes < 1e8
    assert 2e8 < harness.measure(sys.executable, "-c", "b'x' * 200_000_000", cwd=tmp_path).bytes < 3e8


def test_the_account_of_an_epoch_runs(monkeypatch, capsys, corpus):
    monkeypatch.setattr(epoch, "SQUARE", 64)
    monkeypatch.setattr("sys.argv", ["epoch", str(corpus), "--dims", "4", "--repeats", "0"])
    epoch.main()
    row = capsys.readouterr().out.splitlines()[-1].split()
    assert row[:2] == ["the", "epoch"] and float(row[3]) >= float(row[4]) and float(row[2]) > 0


def test_the_accelerator_experiment_times_a_right_gradient_and_stops_at_a_wrong_one(monkeypatch, capsys):
    flags = ["--words", "300", "--dim", "4", "--devices", "2", "--objectives", "glove", "--factors", "1"]
    accelerator.main(flags)
    *_, row, _, _, analogies = (said := capsys.readouterr().out).splitlines()
    words, _, objective, resident, streamed = row.strip("|").split("|")
    assert (words, objective) == (" 300 ", " `glove` ") and min(float(resident), float(streamed)) > 0
    assert "export GLOVE_JAX_BATCHES=1,16,1" in said and "100 of 100" in analogies
    monkeypatch.setattr(accelerator, "Glove", lambda: glove_jax.objectives.Glove(x_max=101))
    with pytest.raises(SystemExit, match="nothing is timed"):
        accelerator.main(flags)


def test_the_account_of_the_hosts_time_reaches_every_stage(saved, corpus):
    questions = saved("a0 a1 b0 b1\n")
    seconds = host_time.stage_seconds(glove_jax.count(corpus), dim=4, devices=2, analogies=questions)
    assert set(seconds) == set(host_time.STAGES)


def test_the_forecast_for_accelerators_bounds_what_the_compiler_plans_for_cpu_devices():
    """The H100 experiment's own steps, on the devices that tests have."""
    mesh, recipe = mesh_of(jax.devices()), h100.recipes(50)["adam"]
    line, faults = h100.row("small", "adam", recipe, mesh, streamed=True)
    assert not faults and line.startswith("| 64M | 8 | adam | streamed |")
