"""Points side by side, in parts and on several hosts; and what a sweep keeps and reports."""

import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import optax
import pytest

import glove_jax
from glove_jax import GloveError, Run, Sweep
from glove_jax._support.budget import Budget
from glove_jax._support.errors import Interrupted
from glove_jax.runs.folder import claimed
from glove_jax.sharding.capacity import Footprint
from glove_jax.sharding.mesh import mesh_of
from glove_jax.sweeps import shares
from glove_jax.training import loop

SMALL = {"dim": 8, "epochs": 3, "devices": 1}
FLAGS = "--window", 4, "--dim", 8, "--devices", 1


def counting_epochs():
    return mock.patch.object(loop, "train_epoch", wraps=loop.train_epoch)


def without_seconds(rows):
    return [row | {"seconds": None} for row in rows]


@pytest.mark.parametrize("parallel, each, objective", [(2, 2, "glove"), (4, 1, "sgns")])
def test_points_side_by_side_have_their_own_devices_and_equal_lone_runs(counts, parallel, each, objective):
    options = SMALL | {"objective": objective, "devices": 4}
    with counting_epochs() as epoch:
        result = glove_jax.sweep(counts, seed=range(5), parallel=parallel, **options)
    used = {tuple(call.args[1].mesh.device_ids) for call in epoch.call_args_list}
    assert sorted(used) == [tuple(range(k, k + each)) for k in range(0, 4, each)]
    for seed, run in enumerate(result.runs.values()):
        alone = glove_jax.train(counts, seed=seed, **options | {"devices": each})
        np.testing.assert_array_equal(run.vectors.matrix, alone.vectors.matrix)
    on_all = glove_jax.train(counts, seed=4, **options)
    np.testing.assert_allclose(run.vectors.matrix, on_all.vectors.matrix, atol=2e-4)


def test_streamed_points_side_by_side_equal_resident_ones(tmp_path, counts):
    options = SMALL | {"devices": 2, "parallel": 2, "seed": range(3)}
    resident = glove_jax.sweep(counts, **options)
    with mock.patch.object(Budget, "spare", return_value=10**8), counting_epochs() as epoch:
        streamed = glove_jax.sweep(counts, out=tmp_path, **options)
    assert all(call.args[1].is_streamed for call in epoch.call_args_list)
    for name, run in resident.runs.items():
        np.testing.assert_array_equal(streamed.runs[name].vectors.matrix, run.vectors.matrix)
    assert not list(tmp_path.rglob("*.bin"))


def test_a_point_trains_while_the_last_is_scored_and_after_it_has_begun_meanwhile(counts):
    second_trains, has_begun, events = threading.Event(), threading.Event(), []
    init_for, after_epoch = loop.init_for, loop.Monitor.after_epoch

    def beginning(counts, recipe):
        events.append("init")
        if events.count("init") == 2:
            has_begun.set()
        return init_for(counts, recipe)

    def watching(monitor, record, is_last, vectors):
        events.append(monitor.label)
        if monitor.label == next(event for event in events if event != "init"):
            assert (second_trains if is_last else has_begun).wait(60)
        else:
            second_trains.set()
        after_epoch(monitor, record, is_last, vectors)

    with (
        mock.patch.object(loop, "init_for", beginning),
        mock.patch.object(loop.Monitor, "after_epoch", watching),
    ):
        assert len(glove_jax.sweep(counts, seed=[0, 1], **SMALL).runs) == 2


@pytest.mark.parametrize(
    "points, gigabytes, expected",
    [(16, 80, (8, 1)), (1, 80, (1, 8)), (4, 80, (4, 2)), (16, 30, (4, 2)), (16, 5, (1, 8))],
)
def test_by_default_a_share_is_as_small_as_keeps_the_counts_on_its_devices(points, gigabytes, expected):
    budget = mock.Mock(workers=16, **{"spare.return_value": 10**13})
    with (
        mock.patch("glove_jax.sharding.capacity.on_cpu", return_value=False),
        mock.patch("glove_jax.sharding.capacity._accelerator_memory", return_value=gigabytes * 1e9),
    ):
        meshes, _ = shares.divide(
            mesh_of(jax.devices()), Footprint(400_000, 300), points, 2 * 10**9, None, budget
        )
    assert (len(meshes), meshes[0].size) == expected


@pytest.mark.parametrize(
    "devices, points, cells, expected",
    [(2, 2, 10**5, 1), (2, 2, 10**8, 2), (2, 100, 10**5, 2), (8, 100, 10**5, 8)],
)
def test_only_a_sweep_with_enough_work_compiles_for_more_shares(devices, points, cells, expected):
    budget, mesh = mock.Mock(workers=2, **{"spare.return_value": 10**13}), mesh_of(jax.devices()[:devices])
    meshes, _ = shares.divide(mesh, Footprint(10_000, 50), points, cells, None, budget)
    assert len(meshes) == expected


def test_three_processes_fill_one_folder_and_a_killed_one_loses_no_saved_epoch(
    tmp_path, spawn, cli, corpus, pairs
):
    grid = "sweep", corpus, *FLAGS, "--x-max", "1,2,3", "--seed", "0,1", "--similarity", pairs, "--epochs", 40
    command = *grid, "--checkpoint-every", 10, "--out", tmp_path / "parts"
    parts = [spawn(*command, "--part", f"{k}/3") for k in range(3)]
    while not (saved := list(tmp_path.glob("parts/*x-max=1*seed=1/checkpoints/?0"))):
        assert parts[1].poll() is None
        time.sleep(0.002)
    parts[1].kill()
    logs = [part.communicate()[1] for part in parts]
    assert [part.returncode for part in parts] == [0, -signal.SIGKILL, 0]
    assert sum("counted" in text for text in logs) == 1
    assert "unfinished" in cli("results", tmp_path / "parts").out
    with counting_epochs() as epoch:
        assert cli(*command, "--part", "1/3").status == 0
    assert 0 < epoch.call_count <= 2 * 40 - int(saved[0].name)

    rows = json.loads(cli(*grid, "--out", tmp_path / "one", "--json").out)
    assert without_seconds(Sweep.load(tmp_path / "parts").rows) == without_seconds(rows)
    assert len((tmp_path / "parts" / "results.csv").read_text().splitlines()) == 7
    for row in rows:
        one, other = (tmp_path / out / row["run"] / "vectors.npy" for out in ("one", "parts"))
        assert one.read_bytes() == other.read_bytes()


def test_hosts_with_a_coordinator_share_the_points_and_each_saves_its_own(
    tmp_path, spawn, free_port, corpus, counts
):
    launch = "--coordinator", f"127.0.0.1:{free_port()}", "--processes", 2, "--json"
    command = "sweep", corpus, *FLAGS, "--epochs", 3, "--seed", "0,1,2", "--out", tmp_path, *launch
    both = [spawn(*command, "--process-id", k) for k in range(2)]
    outs, logs = zip(*(process.communicate(timeout=200) for process in both), strict=True)
    assert [process.returncode for process in both] == [0, 0], logs
    assert ["seed=1" in text for text in logs] == [False, True]
    tables = [json.loads(out.splitlines()[-1]) for out in outs]
    assert tables[0] == tables[1] and [row["status"] for row in tables[0]] == ["finished"] * 3
    with counting_epochs() as epoch:  # from process 1's checkpoint
        longer = glove_jax.train(counts, seed=1, out=tmp_path / tables[0][1]["run"], **SMALL | {"epochs": 4})
    alone = glove_jax.train(counts, seed=1, **SMALL | {"epochs": 4})
    assert epoch.call_count == 1 and np.array_equal(longer.vectors.matrix, alone.vectors.matrix)


def test_a_point_that_another_process_holds_is_left_to_it_and_a_part_may_be_empty(tmp_path, counts):
    assert "seeds" in str(glove_jax.sweep(counts, seed=[0, 1], part="2/3", out=tmp_path, **SMALL))
    with claimed(tmp_path / "dim=8_x-max=100_alpha=0.75"):
        result = glove_jax.sweep(counts, seed=[0, 1], out=tmp_path, **SMALL)
    assert [row["seed"] for row in result.rows] == [1]


@pytest.mark.parametrize("stop", [Interrupted, ZeroDivisionError])
def test_a_signal_or_an_error_stops_every_point_and_the_same_call_goes_on(tmp_path, counts, stop):
    options = SMALL | {"epochs": 200, "seed": range(8), "devices": 2, "parallel": 2, "out": tmp_path}
    sent = []

    def stopping(record, vectors):
        if record["epoch"] == 3 and not sent:
            sent.append(record["run"])
            if stop is ZeroDivisionError:
                raise stop
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
        time.sleep(0.05 * len(sent))

    with pytest.raises(stop), counting_epochs() as first:
        glove_jax.sweep(counts, on_epoch=stopping, **options)
    assert first.call_count < 50 and not Sweep.load(tmp_path).runs
    with counting_epochs() as second:
        glove_jax.sweep(counts, **options | {"epochs": 50})
    lost = 3 if stop is ZeroDivisionError else 0
    assert first.call_count + second.call_count == 8 * 50 + lost


def test_on_epoch_knows_its_point_and_tensorboard_reads_the_curves_and_settings(tmp_path, counts, pairs):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.plugins.hparams import metadata

    def on_epoch(record, vectors):
        record["own"] = record["point"]["x_max"] * record["epoch"]

    options = SMALL | {"similarity": pairs, "eval_every": 2, "on_epoch": on_epoch, "tensorboard": True}
    glove_jax.sweep(counts, x_max=[2, 5], out=tmp_path, **options)
    result = glove_jax.sweep(counts, x_max=[2, 5], out=tmp_path, **options | {"epochs": 4})
    for x_max, run in zip((2, 5), result.runs.values(), strict=True):
        assert [(m["own"], "run" in m) for m in run.metrics] == [(x_max * k, False) for k in (1, 2, 3, 4)]
        events = EventAccumulator(str(run.path)).Reload()
        assert [(e.step, e.value) for e in events.Scalars("loss")] == [
            (m["epoch"], pytest.approx(m["loss"])) for m in run.metrics
        ]
        assert [e.step for e in events.Scalars("scores/pairs")] == [2, 3, 4]
        content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
        settings = metadata.parse_session_start_info_plugin_data(content).hparams
        assert (settings["x_max"].number_value, settings["objective"].string_value) == (x_max, "glove")


@pytest.mark.parametrize("keep, files", [("scores", set()), ("vectors", {"vocab.txt", "vectors.npy"})])
def test_keep_leaves_less_and_trains_again_only_for_what_is_gone(tmp_path, counts, pairs, saved, keep, files):
    options = SMALL | {"similarity": pairs, "checkpoint_every": 1, "out": tmp_path / "grid"}
    whole = glove_jax.sweep(counts, **options | {"out": None})
    glove_jax.sweep(counts, keep="scores", **options | {"epochs": 2})
    (run,) = (result := glove_jax.sweep(counts, keep=keep, **options)).runs.values()
    visible = {path.name for path in run.path.iterdir() if not path.name.startswith(".")}
    assert visible == files | {"config.json", "metrics.jsonl", "scores.json"}
    assert without_seconds(result.rows) == without_seconds(whole.rows)
    (in_memory,) = glove_jax.sweep(counts, keep=keep, **options | {"out": None}).runs.values()
    for lean in run, in_memory:
        with pytest.raises(GloveError, match=f"kept only its {keep}"):
            _ = lean.params if files else lean.vectors
        assert not files or np.array_equal(lean.vectors.matrix, whole.runs[run.path.name].vectors.matrix)
    assert not files or glove_jax.load(run.path).words == counts.words

    with counting_epochs() as epoch:
        assert glove_jax.sweep(counts, keep=keep, **options).rows == result.rows and not epoch.called
        edited = saved("a0 a1 1\na0 b1 0\nb0 b1 2\n", "pairs.txt")
        assert (
            glove_jax.sweep(counts, keep=keep, **options | {"similarity": edited}).rows[0]["pairs covered"]
            == "3 of 3"
        )
        assert epoch.call_count == (0 if files else 3)
    (again,) = glove_jax.sweep(counts, **options).runs.values()
    np.testing.assert_array_equal(again.params.word, whole.runs[run.path.name].params.word)


def test_a_lean_point_loses_nothing_to_later_commands_and_serves_as_plain_vectors(tmp_path, counts, pairs):
    options = SMALL | {"similarity": pairs, "keep": "vectors", "out": tmp_path / "grid"}
    (run,) = (first := glove_jax.sweep(counts, **options)).runs.values()

    def stopping(record, vectors):
        if record["epoch"] == 2:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        glove_jax.sweep(counts, on_epoch=stopping, **options | {"epochs": 6})
    assert Sweep.load(tmp_path / "grid").rows == glove_jax.sweep(counts, **options).rows == first.rows

    glove_jax.export(run.path, "stanford-bin", tmp_path / "vectors.bin")
    tuned = glove_jax.train(counts, init_from=run.path, **SMALL | {"epochs": 0})
    np.testing.assert_allclose(tuned.vectors.matrix, run.vectors.matrix, atol=1e-6)
    assert glove_jax.train(counts, out=run.path, **SMALL).params.word.shape == (len(counts.words), 8)
    (longer,) = glove_jax.sweep(counts, **options | {"epochs": 4, "keep": "scores"}).runs.values()
    assert longer.params.word.any() and [record["epoch"] for record in longer.metrics] == [1, 2, 3, 4]


def test_only_seeds_are_averaged(tmp_path, counts, pairs):
    options = SMALL | {"similarity": pairs, "out": tmp_path}
    glove_jax.sweep(counts, seed=[0, 1], **options)
    half = glove_jax.sweep(counts, seed=[0, 1], part="0/2", **options | {"epochs": 4})
    assert [(row["status"], row["pairs"] is None) for row in half.rows] == [
        ("finished", False),
        ("unfinished", True),
    ]
    glove_jax.sweep(counts, seed=2, **options | {"epochs": [1, 2]})
    with counting_epochs() as epoch:
        glove_jax.sweep(counts, seed=2, **options | {"epochs": 2})
    glove_jax.sweep(counts, seed=3, optimizer=optax.sgd(1e-4), **options)
    assert not epoch.called and [len(group.rows) for group in Sweep.load(tmp_path).groups()] == [1] * 5


def test_a_point_that_fails_to_save_at_a_signal_is_reported():
    first_has_stopped = threading.Event()

    def work(item, share, turn):
        if item == "stops":
            assert has_begun.wait(60)
            threading.Timer(0.1, first_has_stopped.set).start()
            raise Interrupted("stopped and saved", signal.SIGTERM)
        has_begun.set()
        assert first_has_stopped.wait(60)
        raise GloveError("the disk is full")

    has_begun = threading.Event()
    with pytest.raises(GloveError, match="full"):
        shares.in_shares(work, ["stops", "fails"], Footprint(9, 9, shares=2), can_save=True)


def test_the_folders_table_has_every_run_with_the_axes_that_were_varied(
    tmp_path, corpus, counts, pairs, saved
):
    options = SMALL | {"out": tmp_path / "grid", "similarity": pairs, "eval_every": 1, "seed": [0, 1]}
    glove_jax.sweep(counts, x_max=[10, 2], **options)
    other = saved("a0 a1 1\na0 b1 0\nb0 b1 2\nb0 zz 1\n", "other.txt")
    glove_jax.sweep(counts, **options | {"dim": 7, "x_max": 2, "similarity": [pairs, other]})
    table = Sweep.load(tmp_path / "grid")
    assert table.axes == ["dim", "x_max"]  # and not the rate and decay that follow them
    frame = table.to_pandas()
    assert frame[["dim", "x_max", "seed"]].values.tolist() == [
        [d, x, s] for d, x in ((7, 2), (8, 2), (8, 10)) for s in (0, 1)
    ]
    assert (frame["other covered"].sum(), frame["other total"].max(), frame["other"].isna().sum()) == (
        6,
        4,
        4,
    )

    axes = table.learning("pairs").axes[0]
    assert len(axes.lines) == len(axes.collections) == 3
    best = table.groups()[0]
    scores = [[m["scores"]["pairs"] for m in table.runs[row["run"]].metrics] for row in best.rows]
    np.testing.assert_allclose(axes.lines[0].get_ydata(), 100 * np.mean(scores, 0))

    edited = saved(other.read_text().replace("zz", "b2"), "pairs.txt")
    glove_jax.sweep(
        glove_jax.count(corpus, window=4, max_vocab=99),
        **options | {"x_max": 2, "seed": 2, "similarity": edited},
    )
    table = Sweep.load(tmp_path / "grid")
    assert table.axes[0] == "input" and len(table.groups()) == 4
    assert len([name for name in table.benchmarks if name.startswith("pairs")]) == 2


def test_a_format_1_sweep_keeps_the_scores_that_only_its_table_had(tmp_path, cli):
    folder = shutil.copytree(
        Path(__file__).parent / "stored" / "format-1-kinds" / "sweep", tmp_path / "sweep"
    )
    header, *rows = (folder / "results.csv").read_text().splitlines()
    lines = [f"{header},men,men covered", *(f"{row},0.{k + 1},3 of 5" for k, row in enumerate(rows))]
    (folder / "results.csv").write_text("\n".join(lines))
    for _ in range(2):
        found = json.loads(cli("results", folder, "--json").out)
        assert [(r["x_max"], r["men"], r["men covered"]) for r in found] == [
            (2, 0.1, "3 of 5"),
            (10, 0.2, "3 of 5"),
        ]
    assert Run.load(folder / found[0]["run"]).config["version"] == 1


def test_results_needs_a_sweep_and_no_jax(tmp_path, refused, counts):
    assert "is not a sweep folder" in refused("results", tmp_path)
    glove_jax.sweep(counts, out=tmp_path, **SMALL)
    code = "import sys, glove_jax.cli.main as m; sys.exit(m.main(sys.argv[1:]) or 'jax' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code, "results", tmp_path], capture_output=True).returncode == 0
    )
