"""Stopping, failing and carrying on."""

import json
import re
import resource
import shutil
import signal
import sys
import time

import jax.numpy as jnp
import numpy as np
import optax
import psutil
import pytest

import glove_jax
from glove_jax import GloveError, Run
from glove_jax._support.manifests import checkpoint_epochs
from glove_jax.model.constants import FEWEST_MINIBATCHES

UPDATES = FEWEST_MINIBATCHES // 4  # in an epoch

FLAGS = "--window", 4, "--dim", 8, "--devices", 2
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
RESULTS = "vectors.npy", "vectors.txt", "params.npz", "vocab.txt"


def train(counts, out, **options):
    return glove_jax.train(counts, out=out, **{"dim": 8, "devices": 2, "epochs": 4} | options)


def outcome(folder):
    return [(folder / name).read_bytes() for name in RESULTS], [m["loss"] for m in Run.load(folder).metrics]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "ivlbl"},
        {"optimizer": optax.chain(optax.adam(0.01), optax.add_noise(1e-4, 0.5, key=0))},
    ],
)
def test_two_and_two_epochs_equal_four(tmp_path, counts, options):
    train(counts, tmp_path / "whole", **options)
    train(counts, tmp_path / "halves", epochs=2, **options)
    train(counts, tmp_path / "halves", checkpoint_every=1, **options)
    assert outcome(tmp_path / "halves") == outcome(tmp_path / "whole")
    assert checkpoint_epochs(tmp_path / "halves") == [2, 4]


def test_a_run_saved_on_eight_devices_resumes_on_two(tmp_path, counts):
    train(counts, tmp_path / "run", epochs=2, devices=8)
    resumed = train(counts, tmp_path / "run")
    np.testing.assert_allclose(resumed.vectors.matrix, train(counts, None).vectors.matrix, atol=1e-4)


def test_a_finished_run_is_left_alone_and_a_lost_result_comes_back(tmp_path, counts):
    train(counts, tmp_path)
    before = snapshot(tmp_path)
    train(counts, tmp_path, on_epoch=pytest.fail)
    (tmp_path / "vectors.npy").unlink()
    train(counts, tmp_path, on_epoch=pytest.fail)
    assert snapshot(tmp_path) == before


def test_kill_at_any_stage_and_the_same_command_gives_the_same_bytes(tmp_path, spawn, cli, corpus):
    command = "train", corpus, *FLAGS, "--epochs", 30, "--checkpoint-every", 2, "--out"
    run = tmp_path / "killed"
    moments = [
        lambda: any(run.glob(".counts.partial")) or (run / "counts").exists(),
        lambda: any(run.glob("checkpoints/*tmp*")),  # inside the first save
        lambda: max(checkpoint_epochs(run), default=0) >= 8,  # as the one before is deleted
        lambda: any(run.glob("checkpoints/[12]?.*tmp*")),
        lambda: 30 in checkpoint_epochs(run) and any(run.glob("*vocab.txt*")),  # among the results
    ]
    for moment in moments:
        process = spawn(*command, run)
        wait_for(moment, process)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    with (run / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"epoch": 31, "sec')
    assert cli(*command, run).status == cli(*command, tmp_path / "calm").status == 0
    assert outcome(run) == outcome(tmp_path / "calm")
    assert not list(run.glob(".*.partial")) and checkpoint_epochs(run) == [30]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_resume_and_a_second_process_is_refused(
    tmp_path, spawn, cli, refused, corpus, number
):
    run = tmp_path / "run"
    process = spawn("train", corpus, *FLAGS, "--epochs", 10**6, "--out", run)
    wait_for(lambda: (run / "metrics.jsonl").exists() and (run / "metrics.jsonl").stat().st_size, process)
    assert "another process" in refused("train", corpus, *FLAGS, "--out", run)
    process.send_signal(number)
    _, err = process.communicate()
    assert process.returncode == 128 + number
    assert "same command to resume" in err.splitlines()[-1] and "Traceback" not in err
    epoch = Run.load(run).metrics[-1]["epoch"]
    assert checkpoint_epochs(run) == [epoch]
    assert "has not finished" in refused("nearest", run, "a0")
    assert f"after epoch {epoch}" in cli("train", corpus, *FLAGS, "--epochs", epoch + 1, "--out", run).err


@pytest.fixture(scope="module")
def finished(tmp_path_factory, corpus):
    return train(corpus, tmp_path_factory.mktemp("finished") / "run", window=4).path


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--x-max", 10], "x_max 100.0 (now 10.0)"),
        (["--dim", 9], "dim 8 (now 9)"),
        (["--seed", 1], "seed 0 (now 1)"),
        (["--window", 5], "window 4 (now 5)"),
        (["--min-count", 20], "min_count 5 (now 20)"),
        (["--epochs", 3], "has reached epoch 4"),
    ],
)
def test_resuming_with_other_settings_is_refused_by_name(refused, corpus, finished, flags, cause):
    before = snapshot(finished)
    assert cause in refused("train", corpus, *FLAGS, "--out", finished, *flags)
    assert snapshot(finished) == before


def test_resuming_with_other_counts_or_a_newer_format_is_refused(tmp_path, refused, corpus, finished):
    (tmp_path / "longer.txt").write_text(corpus.read_text() + "a0 b0\n")
    assert "another corpus" in refused("train", tmp_path / "longer.txt", *FLAGS, "--out", finished)
    with pytest.raises(GloveError, match="different counts"):
        train(glove_jax.count(tmp_path / "longer.txt", window=4), finished)
    config = shutil.copytree(finished, tmp_path / "newer") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"version": 3}))
    assert "upgrade" in refused("train", corpus, *FLAGS, "--out", tmp_path / "newer")


def test_results_without_checkpoints_are_still_protected(tmp_path, refused, corpus, finished):
    run = shutil.copytree(finished, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    assert "seed 0 (now 1)" in refused("train", corpus, *FLAGS, "--seed", 1, "--out", run)


def test_an_edited_loss_or_optimizer_is_refused(tmp_path, counts):
    def options(power, rate):
        return {"objective": lambda s, cell: jnp.abs(s - cell.count) ** power, "optimizer": optax.sgd(rate)}

    train(counts, tmp_path, epochs=1, **options(1.5, 1e-4))
    for edited, cause in ((options(1.6, 1e-4), "objective"), (options(1.5, 2e-4), "optimizer")):
        with pytest.raises(GloveError, match=f"different {cause}:"):
            train(counts, tmp_path, **edited)
    assert len(train(counts, tmp_path, **options(1.5, 1e-4)).metrics) == 4


def test_a_folder_of_the_users_is_not_taken_over(tmp_path, refused, corpus):
    (tmp_path / "config.json").write_text("{}")
    assert "not a run folder" in refused("train", corpus, "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_divergence_keeps_the_last_good_checkpoint(tmp_path, counts):
    explodes = optax.sgd(lambda step: jnp.where(step < 2 * UPDATES, 0.01, 1e30))
    for _ in range(2):
        with pytest.raises(GloveError, match=r"finite in epoch 3.*checkpoint of epoch 2 stays"):
            train(counts, tmp_path, optimizer=explodes, checkpoint_every=1)
    assert checkpoint_epochs(tmp_path) == [2] and not (tmp_path / "vectors.npy").exists()
    assert np.isfinite(train(counts, tmp_path, optimizer=explodes, epochs=2).vectors.matrix).all()


def test_a_wild_rate_gets_one_line_and_may_be_corrected_in_place(tmp_path, cli, refused, corpus):
    command = "train", corpus, *FLAGS, "--epochs", 2, "--out", tmp_path
    assert "stopped being finite in epoch 1" in refused(*command, "--learning-rate", 1e25)
    assert cli(*command).status == 0


def test_a_tenfold_jump_in_the_loss_is_reported(counts, capsys):
    optimizer = optax.adagrad(lambda step: jnp.where(step < UPDATES, 0.01, 30))
    with pytest.raises(glove_jax.Diverged):
        train(counts, None, epochs=2, optimizer=optimizer)
    assert "rose over tenfold in epoch 2" in capsys.readouterr().err


@linux_only
@pytest.mark.parametrize("room, dim, place", [(5000, 8, "counts"), (200_000, 500, "checkpoints")])
def test_running_out_of_disk(tmp_path, spawn, cli, corpus, finished, room, dim, place):
    """A limit on the size of files stands in for a full disk."""
    command = "train", corpus, *FLAGS, "--dim", dim, "--epochs", 1, "--out", tmp_path / "run"
    process = spawn(
        *command,
    )
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
    _, err = process.communicate()
    assert process.returncode == 1 and "Traceback" not in err
    assert (
        err.splitlines()[-1] == f"glove-jax: error: cannot write {tmp_path / 'run' / place}: File too large"
    )
    assert not [path for path in tmp_path.rglob("*") if path.suffix == ".partial" or "tmp" in path.name]
    assert cli(*command).status == 0


def test_a_path_with_brackets_resumes(tmp_path, counts):
    train(counts, tmp_path / "try[2]" / "run", epochs=2)
    resumed = train(counts, tmp_path / "try[2]" / "run")
    np.testing.assert_array_equal(resumed.vectors.matrix, train(counts, None).vectors.matrix)


@linux_only
@pytest.mark.parametrize("delay", [0, 0.3, 0.7, 1.2])
def test_ctrl_c_during_start_up(tmp_path, spawn, corpus, delay):
    process = spawn("train", corpus, *FLAGS, "--epochs", 10**6, "--out", tmp_path / "run")
    wait_for(lambda: any("numpy" in part.path for part in psutil.Process(process.pid).memory_maps()), process)
    time.sleep(delay)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 130 and "Traceback" not in err


def test_a_damaged_checkpoint_is_refused_and_removing_it_recovers(tmp_path, counts):
    train(counts, tmp_path / "run", epochs=2)
    train(counts, tmp_path / "run", epochs=3)
    largest = max(
        (tmp_path / "run/checkpoints/3").rglob("*"), key=lambda path: path.stat().st_size * path.is_file()
    )
    with largest.open("r+b") as file:
        file.write(bytes(4096))
    with pytest.raises(GloveError, match=r"epoch 3 is damaged: remove .*checkpoints.3"):
        train(counts, tmp_path / "run")
    shutil.rmtree(tmp_path / "run/checkpoints/3")
    np.testing.assert_array_equal(
        train(counts, tmp_path / "run").vectors.matrix, train(counts, None).vectors.matrix
    )


def test_a_run_that_ends_above_its_starting_loss_has_diverged(tmp_path, cli, refused, corpus):
    command = "train", corpus, *FLAGS, "--checkpoint-every", 1, "--out", tmp_path
    for _ in range(2):
        began, ended = re.search(
            r"began at (\S+), and was (\S+) after epoch 25", refused(*command, "--learning-rate", 5000)
        ).groups()
        assert float(ended) > float(began)
    assert "diverged" in refused("nearest", tmp_path, "a0")
    assert cli(*command).status == 0
    start = glove_jax.train(corpus, window=4, dim=8, epochs=1, learning_rate=0, devices=2).metrics[0]["loss"]
    assert float(began) == pytest.approx(start, rel=0.02)


def test_damaged_results_come_back_from_their_checkpoint_after_an_extension_was_stopped(tmp_path, counts):
    def stop(record, vectors):
        if record["epoch"] == 7:
            raise KeyboardInterrupt

    train(counts, tmp_path)
    before = outcome(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train(counts, tmp_path, epochs=9, checkpoint_every=1, on_epoch=stop)
    (tmp_path / "vectors.npy").unlink()
    train(counts, tmp_path)
    assert outcome(tmp_path) == before
    assert [record["epoch"] for record in train(counts, tmp_path, epochs=9).metrics] == list(range(1, 10))


def test_on_epoch_may_record_numpys_numbers_and_is_told_what_it_may_not(tmp_path, counts):
    run = train(
        counts, tmp_path, on_epoch=lambda record, _: record.update(a=np.float32(0.5), b=jnp.arange(2))
    )
    assert run.metrics == Run.load(tmp_path).metrics and (run.metrics[0]["a"], run.metrics[0]["b"]) == (
        0.5,
        [0, 1],
    )
    with pytest.raises(GloveError, match="a set is none of these"):
        train(counts, None, on_epoch=lambda record, _: record.update(a={1}))


def test_a_run_that_ended_too_high_may_be_given_more_epochs(tmp_path, counts):
    uphill_at_first = optax.adam(lambda update: jnp.where(update < UPDATES, -0.1, 0.05))
    with pytest.raises(glove_jax.Diverged, match="after epoch 1"):
        train(counts, tmp_path, optimizer=uphill_at_first, epochs=1)
    assert train(counts, tmp_path, optimizer=uphill_at_first, epochs=20).config["diverged"] is None


@pytest.mark.parametrize("objective", ["glove", "sgns", "softmax"])
def test_defaults_do_not_diverge_on_a_toy(objective):
    for epochs in 1, 2:
        run = train([["a", "b", "c", "b", "a"]], None, min_count=1, objective=objective, dim=4, epochs=epochs)
        assert run.config["finished"] == [epochs]
