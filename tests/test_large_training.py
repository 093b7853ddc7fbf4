"""Training within a budget, streamed from disk, and in several processes."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from unittest import mock

import jax
import numpy as np
import pytest
from test_gradient import epoch_arguments, sharded, zipfian
from test_resuming import wait_for

import glove_jax
from experiments import scale
from experiments.harness import GLOVE_JAX, measure
from glove_jax import GloveError, Run
from glove_jax._support.budget import Budget, Resources, resident
from glove_jax._support.manifests import checkpoint_epochs
from glove_jax.counts import blocks
from glove_jax.model.models import PLAIN
from glove_jax.model.objectives import Glove
from glove_jax.sharding import capacity, placement, stream, tiling
from glove_jax.training import update

SMALL = {"dim": 8, "epochs": 3, "devices": 2}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@contextmanager
def streaming():
    """As if the layout did not fit, and memory held only a little of anything."""
    with (
        mock.patch.object(capacity, "placement", return_value=capacity.Placement(True, True, 0)),
        mock.patch.object(stream, "PIECE_BYTES", 1000),
        mock.patch.multiple(tiling, BYTES_PER_CELL=10**15, CELLS_IN_A_TASK=900),
        mock.patch.object(blocks, "cells_in_a_part", return_value=5000),
    ):
        yield


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A corpus with both tiles and segments, and an odd number of words."""
    path = tmp_path_factory.mktemp("wide") / "text"
    scale.write_zipfian(path, tokens=30_000, words=1501)
    return path


@pytest.mark.parametrize(
    "options", [{}, {"context": "left", "objective": "sgns", "sample": 0.01, "devices": 3}]
)
def test_streamed_training_gives_the_resident_result(wide, options):
    expected = glove_jax.train(wide, min_count=1, **SMALL | options)
    with streaming(), mock.patch.object(stream, "io_callback", wraps=stream.io_callback) as fetches:
        found = glove_jax.train(wide, min_count=1, **SMALL | options)
    assert {type(call.args[1]).__name__ for call in fetches.call_args_list} == {"Tiles", "Segments"}
    np.testing.assert_array_equal(found.vectors.matrix, expected.vectors.matrix)


def test_the_layout_on_disk_outlasts_a_stop_but_not_the_run(tmp_path, counts):
    def stop(record, vectors):
        raise KeyboardInterrupt

    with streaming():
        with pytest.raises(KeyboardInterrupt):
            glove_jax.train(counts, out=tmp_path, on_epoch=stop, **SMALL)
        with mock.patch.object(placement, "Tiling", pytest.fail):
            run = glove_jax.train(counts, out=tmp_path, **SMALL)
    np.testing.assert_array_equal(run.vectors.matrix, glove_jax.train(counts, **SMALL).vectors.matrix)
    assert not (tmp_path / ".glove-jax-layout").exists()


def test_a_layout_that_is_cut_short_is_one_clear_error(tmp_path, counts):
    with streaming(), pytest.raises(GloveError, match=r"cannot read the layout .* cut short"):
        cut = lambda *_: (tmp_path / ".glove-jax-layout" / "tiles-counts.bin").write_bytes(b"")  # noqa: E731
        glove_jax.train(counts, out=tmp_path, on_epoch=cut, **SMALL)


def test_streaming_is_refused_before_the_layout_is_written_if_jax_began_without_a_cpu(counts):
    def local_devices(*process, backend=None):
        if backend:
            raise RuntimeError(f"Unknown backend {backend}")
        return jax.devices()

    with (
        streaming(),
        mock.patch.object(jax, "local_devices", local_devices),
        mock.patch.object(placement.LayoutCache, "write", pytest.fail),
        pytest.raises(GloveError, match="JAX_PLATFORMS"),
    ):
        glove_jax.train(counts, **SMALL)


def test_batch_sizes_can_be_given_and_change_only_the_rounding(monkeypatch, wide):
    options = SMALL | {"min_count": 1, "init": "random"}
    expected = glove_jax.train(wide, **options)
    monkeypatch.setenv("GLOVE_JAX_BATCHES", "3,50,7")
    with mock.patch.object(placement, "Tiling", wraps=placement.Tiling) as laying_out:
        found = glove_jax.train(wide, **options)
    assert laying_out.call_args.args[2] == (2, 3, 50, 7)
    np.testing.assert_allclose(found.vectors.matrix, expected.vectors.matrix, atol=2e-4)
    for wrong in "3,50", "0,1,1", "a,b,c":
        monkeypatch.setenv("GLOVE_JAX_BATCHES", wrong)
        with pytest.raises(GloveError, match="three sizes"):
            glove_jax.train(wide, **options)


def test_memory_decides_the_devices_and_the_streaming(counts, capsys):
    def train(spare):
        with mock.patch("glove_jax._support.budget.resident", return_value=0):
            glove_jax.train(counts, dim=8, epochs=0, memory=f"{spare / 1000}KB")
        return capsys.readouterr().err

    model = capacity.Footprint(len(counts.words), 8)
    assert re.search(
        r"on 3 cpu devices needs about [\d.]+ .B of memory and \d+ .B of disk; .* streamed",
        train(model.on_host(3, True) + 1000),
    )
    assert re.search(r"on 8 cpu devices needs about [\d.]+ .B of memory\n", train(model.on_host(9, True)))
    with pytest.raises(
        GloveError, match=r"161 words at --dim 8 needs \d+ MB, and --memory is .*: raise --memory"
    ):
        train(model.on_host(1, True) - 1000)


def test_an_accelerator_streams_what_it_cannot_hold_and_refuses_a_model_that_it_cannot():
    layout, model = sharded(zipfian(True), devices=1).layout, capacity.Footprint(90, 50)
    budget = Budget(Resources(memory=f"{resident() // 10**6 + 2000}MB"))

    def gpu(memory):
        device = mock.Mock(
            platform="gpu", **{"memory_stats.return_value": {"bytes_limit": memory / capacity.DEVICE_SHARE}}
        )
        return mock.Mock(local_devices=[device], size=1, **{"devices.flat": [device]})

    both = model.on_accelerator(1) + layout.nbytes
    assert [
        capacity.placement(model, layout.nbytes, gpu(both + more), budget).streamed for more in (9, -9)
    ] == [
        False,
        True,
    ]
    with pytest.raises(GloveError, match="on each device"):
        capacity.check(model, gpu(5 * model.table), budget)


@pytest.mark.parametrize("in_vocabulary_order", [False, True])
def test_each_of_eight_devices_holds_an_eighth_of_the_state_and_an_update_has_the_documented_collectives(
    in_vocabulary_order,
):
    counts = sharded(zipfian(False, words=397), devices=8)
    counts = counts.in_vocabulary_order() if in_vocabulary_order else counts
    before, *rest = epoch_arguments(counts, Glove())
    compiled = update.epoch.lower(before, *rest, PLAIN, counts.mesh, "").compile()

    def is_in_eighths(state):
        leaves = jax.tree.leaves(state)
        return len(leaves) == 8 and all(
            8 * s.data.size == x.size for x in leaves for s in x.addressable_shards
        )

    assert is_in_eighths(before) and is_in_eighths(compiled(before, *rest)[0])
    program = compiled.as_text()
    found = re.findall(
        r"= (.+?) (all-gather|reduce-scatter|all-reduce|all-to-all|collective-permute)(?:-start)?\(", program
    )
    large = [(shape.partition("{")[0], name) for shape, name in found if re.search(r"\[\d", shape)]
    rows = 400 if in_vocabulary_order else 512  # padded for the devices, or rounded up
    assert sorted(large) == [(f"f32[{rows},2,7]", "all-gather"), (f"f32[{rows // 8},2,7]", "reduce-scatter")]


@pytest.fixture
def launch(spawn, free_port, wide):
    def start(number, out, *flags):
        address = f"127.0.0.1:{free_port()}"
        command = "train", wide, "--min-count", 1, "--dim", 8, "--out", out, *flags
        return [
            spawn(
                *command, "--devices", 1, "--coordinator", address, "--processes", number, "--process-id", k
            )
            for k in range(number)
        ]

    return start


def finish(processes):
    said = [process.communicate(timeout=200)[1] for process in processes]
    return [process.returncode for process in processes], said


@linux_only
def test_a_real_process_keeps_to_its_budget_though_it_compiles_during_the_init(tmp_path):
    scale.write_zipfian(tmp_path / "text", tokens=3_000_000, words=70_000)
    flags = "--min-count", 1, "--dim", 50, "--epochs", 3, "--memory", "950MB"
    assert measure(*GLOVE_JAX, "train", "text", *flags, "--out", "run", cwd=tmp_path).bytes < 950e6


@linux_only
def test_processes_survive_a_kill_and_a_stop_and_match_one_process(tmp_path, launch, wide):
    run, flags = tmp_path / "run", ("--epochs", 10_000, "--checkpoint-every", 2)
    leader, follower = launch(2, run, *flags)
    wait_for(lambda: checkpoint_epochs(run), leader)
    follower.kill()
    killed = time.monotonic()
    (status,), (said,) = finish([leader])
    assert time.monotonic() - killed < 60 and status == 1 and "Traceback" not in said
    assert "lost another process" in said.splitlines()[-1]

    saved, processes = checkpoint_epochs(run)[-1], launch(2, run, *flags)
    wait_for(lambda: max(checkpoint_epochs(run), default=0) > saved, processes[0])
    processes[1].send_signal(signal.SIGTERM)
    statuses, said = finish(processes)
    assert statuses == [143, 143] and f"after epoch {saved}" in said[0]

    epochs = checkpoint_epochs(run)[-1] + 1
    glove_jax.train(wide, min_count=1, dim=8, epochs=epochs, devices=2, out=run)  # in one process
    assert finish(launch(3, run, "--epochs", epochs + 1))[0] == [0, 0, 0]
    alone = glove_jax.train(wide, min_count=1, dim=8, epochs=epochs + 1, devices=2)
    np.testing.assert_allclose(Run.load(run).vectors.matrix, alone.vectors.matrix, atol=2e-4)
    assert [m["epoch"] for m in Run.load(run).metrics] == list(range(1, epochs + 2))


@linux_only
def test_followers_wait_for_a_leader_that_is_slow_to_read(tmp_path, spawn, free_port, wide):
    """Longer than gloo waits to connect."""
    flags = "--out", tmp_path / "run", "--dim", 8, "--epochs", 1, "--devices", 1, "--processes", 2
    flags += "--coordinator", f"127.0.0.1:{free_port()}", "--process-id"
    leader, follower = (spawn("train", "-", *flags, k, stdin=subprocess.PIPE) for k in range(2))
    time.sleep(40)
    leader.communicate(wide.read_text(), timeout=200)
    assert (leader.returncode, finish([follower])[0]) == (0, [0])


@linux_only
def test_the_leaders_error_reaches_every_process(tmp_path, launch):
    statuses, said = finish(launch(2, tmp_path / "run", "--min-count", 10**6))
    assert statuses == [1, 1] and all("no word is left" in text.splitlines()[-1] for text in said)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (("--processes", 2), "go together"),
        (("--coordinator", "127.0.0.1:1", "--processes", 2, "--process-id", 2), "from 0"),
    ],
)
def test_a_wrong_launch_is_refused(tmp_path, refused, corpus, flags, cause):
    assert cause in refused("train", corpus, "--out", tmp_path / "run", *flags)
