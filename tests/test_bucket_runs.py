"""Runs and sweeps in buckets. The oracle is the same call on a local disk, never stopped."""

import json
import re
import time
from pathlib import Path
from unittest import mock

import corpora
import numpy as np
import pytest
from object_servers import on_s3

import glove_jax
from glove_jax import BucketError, GloveError, Run, Sweep
from glove_jax._support import leases
from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.manifests import checkpoint_epochs
from glove_jax._support.scratch import scratch
from glove_jax.training import loop

ROOT = Path(__file__).parent.parent
SMALL = {"dim": 8, "epochs": 3, "devices": 1}
FLAGS = "--window", 4, "--dim", 8, "--devices", 1
RESULTS = "vectors.npy", "vectors.txt", "vocab.txt"


def counting_epochs():
    return mock.patch.object(loop, "train_epoch", wraps=loop.train_epoch)


def timeless(records):
    return [record | {"seconds": None} for record in records]


def assert_same(run, wanted):
    run = Run.load(run)
    assert timeless(run.metrics) == timeless(wanted.metrics)
    for ours, theirs in zip(run.params, wanted.params, strict=True):
        assert ours.tobytes() == theirs.tobytes()


def logged_epochs(run, folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    (events,) = run.path.glob("events*")
    (folder / events.name).write_bytes(events.read_bytes())
    return [event.step for event in EventAccumulator(str(folder)).Reload().Scalars("loss")]


@pytest.fixture
def on_a_new_host(spawn, tmp_path_factory, monkeypatch):
    """Start a command in an empty folder, which is also its $TMPDIR. The dead are not waited for."""
    monkeypatch.setattr(leases, "LIFE", 0)

    def start(*args):
        with monkeypatch.context() as patch:
            patch.setenv("TMPDIR", str(home := tmp_path_factory.mktemp("host")))
            return spawn(*args, cwd=home)

    return start


def kill_at_a_checkpoint(process, folders):
    """Return the last epoch that is saved."""
    while not any(map(checkpoint_epochs, folders())):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    process.kill()
    process.wait()
    return max(epoch for folder in folders() for epoch in checkpoint_epochs(folder))


def test_a_run_is_what_it_is_on_disk_and_either_continues_the_other(bucket, corpus, tmp_path, cli):
    options, url = SMALL | {"window": 4, "checkpoint_every": 1}, f"{bucket.url}/run [1]"
    for epochs in 2, 4:
        here = glove_jax.train(corpus, out=tmp_path / "run", **options | {"epochs": epochs})
        there = glove_jax.train(corpus, out=url, **options | {"epochs": epochs})
    objects = {name.removeprefix("run [1]/"): data for name, data in bucket.objects().items()}
    local = {path.relative_to(here.path).as_posix() for path in here.path.rglob("*") if path.is_file()}
    assert str(there.path) == url and set(objects) == local - {".lock"}
    assert all(objects[name] == (here.path / name).read_bytes() for name in RESULTS)
    assert cli("nearest", url, "a1") == cli("nearest", here.path, "a1")
    assert cli("plot", "loss", url, "--out", f"{bucket.url}/loss.png").status == 0
    assert glove_jax.Counts.load(url).fingerprint == here.config["fingerprints"]["counts"]
    tuned = [glove_jax.train(corpus, init_from=start, **options) for start in (url, here.path)]
    np.testing.assert_array_equal(tuned[0].vectors.matrix, tuned[1].vectors.matrix)

    for name, data in objects.items():
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / name).write_bytes(data)
    (tmp_path / "copy/checkpoints/5").mkdir()
    (tmp_path / "copy/checkpoints/5/.glove-jax-upload").write_text('["never sent"]')
    with counting_epochs() as epoch:
        longer = glove_jax.train(corpus, out=tmp_path / "copy", **options | {"epochs": 5})
        glove_jax.train(corpus, out=url, **options | {"epochs": 5})
    assert epoch.call_count == 2 and not list(scratch().iterdir())
    assert_same(url, longer)


def test_a_run_of_format_1_opens_in_a_bucket(bucket):
    stored = ROOT / "tests" / "stored" / "format-1"
    bucket.fill({p.relative_to(stored).as_posix(): p.read_bytes() for p in stored.rglob("*") if p.is_file()})
    assert_same(bucket.url, Run.load(stored))
    np.testing.assert_array_equal(glove_jax.load(bucket.url).matrix, glove_jax.load(stored).matrix)


def test_a_baseline_is_what_it_is_on_disk(bucket, counts):
    glove_jax.baseline("svd-l", counts, dim=4, out=bucket.url)
    assert_same(bucket.url, glove_jax.baseline("svd-l", counts, dim=4))


@on_s3
def test_a_kill_between_any_two_kinds_of_request_leaves_a_run_that_resumes(bucket, counts):
    """In the extension of a finished run. Results that open are right, and others are refused."""
    options = SMALL | {"checkpoint_every": 1}
    wanted = {epochs: glove_jax.train(counts, **options | {"epochs": epochs}) for epochs in (1, 3)}
    glove_jax.train(counts, out=bucket.url, **options | {"epochs": 1})
    with bucket.recording() as moments:
        glove_jax.train(counts, out=bucket.url, **options)

    def kind(objects):
        """Moments in the middle of one checkpoint's arrays are alike."""
        ends = {name for name in objects if name.endswith(("upload", "word_bias/0"))}
        return frozenset(ends | {item for item in objects.items() if "/" not in item[0]})

    kinds = {kind(objects): objects for objects in moments}
    assert len(kinds) > 12
    for objects in kinds.values():
        after = bucket.another(objects)
        try:
            found = Run.load(after.url)
            opened = found.vectors.matrix, found.params.word
        except GloveError as error:
            assert "command" in str(error)
        else:
            right = wanted[found.config["settings"]["epochs"]]
            np.testing.assert_array_equal(opened, (right.vectors.matrix, right.params.word))
        saved = checkpoint_epochs(as_path(after.url))[-1]
        with counting_epochs() as epoch:
            glove_jax.train(counts, out=after.url, **options)
        assert epoch.call_count == 3 - saved
        assert_same(after.url, wanted[3])


def test_a_failed_upload_is_one_line_and_keeps_the_last_checkpoint(bucket, counts, tmp_path):
    put = BucketPath.put

    def failing(path, local):
        if "checkpoints/3/default/word/" in str(path):
            raise BucketError("the server is gone")
        put(path, local)

    with mock.patch.object(BucketPath, "put", failing), pytest.raises(BucketError, match="server is gone"):
        glove_jax.train(counts, out=bucket.url, checkpoint_every=1, **SMALL)
    with counting_epochs() as epoch:
        run = glove_jax.train(counts, out=bucket.url, tensorboard=True, **SMALL)
    assert epoch.call_count == 1 and logged_epochs(run, tmp_path) == [1, 2, 3]
    assert_same(bucket.url, glove_jax.train(counts, **SMALL))


def test_what_is_not_ours_or_not_used_stays(bucket, corpus):
    bucket.fill(theirs := {"taken/notes.txt": b"mine", "file": b"mine too"})
    for out in "taken", "file":
        with pytest.raises(GloveError, match="is not a run folder"):
            glove_jax.train(corpus, out=f"{bucket.url}/{out}", **SMALL)
    assert bucket.objects() == theirs
    earlier = glove_jax.count(corpus, window=2, out=f"{bucket.url}/run/counts")
    glove_jax.train(corpus, out=f"{bucket.url}/run", window=4, **SMALL | {"epochs": 1})
    bucket.fill(theirs := {"run/notes.txt": b"mine", "run/checkpoints/notes.txt": b"mine"})
    glove_jax.train(corpus, out=f"{bucket.url}/run", window=4, checkpoint_every=1, **SMALL)
    assert glove_jax.Counts.load(f"{bucket.url}/run/unused-counts-1").fingerprint == earlier.fingerprint
    assert set(theirs) < set(bucket.names())
    with pytest.raises(GloveError, match=f"{bucket.url}/run holds a run with seed 0"):
        glove_jax.train(corpus, out=f"{bucket.url}/run", window=4, seed=1, **SMALL)


@on_s3
def test_two_hosts_train_as_one_and_resume_from_the_bucket_alone(bucket, on_a_new_host, free_port, corpus):
    def launch(epochs):
        command = "train", corpus, *FLAGS, "--epochs", epochs, "--checkpoint-every", 2, "--out", bucket.url
        hosts = "--coordinator", f"127.0.0.1:{free_port()}", "--processes", 2, "--process-id"
        return [on_a_new_host(*command, *hosts, k) for k in range(2)]

    glove_jax.train(corpus, window=4, out=bucket.url, **SMALL | {"devices": 2})
    both = launch(6)
    said = [process.communicate(timeout=200)[1] for process in both]
    assert [process.returncode for process in both] == [0, 0], said
    assert all("after epoch 3" in text for text in said)
    assert checkpoint_epochs(as_path(bucket.url)) == [3, 6] and not any(
        "glove-jax" in n for n in bucket.names()
    )
    with counting_epochs() as epoch:
        glove_jax.train(corpus, window=4, out=bucket.url, **SMALL | {"devices": 2, "epochs": 7})
    alone = glove_jax.train(corpus, window=4, **SMALL | {"devices": 2, "epochs": 7})
    assert (
        epoch.call_count == 1
        and glove_jax.load(bucket.url).matrix.tobytes() == alone.vectors.matrix.tobytes()
    )


@on_s3
def test_two_hosts_fill_a_sweep_and_a_killed_one_resumes_elsewhere(
    bucket, on_a_new_host, cli, corpus, pairs, tmp_path
):
    grid = "sweep", corpus, *FLAGS, "--x-max", "1,2", "--seed", "0,1", "--similarity", pairs, "--epochs", 12
    command = *grid, "--checkpoint-every", 3, "--out", bucket.url
    parts = [on_a_new_host(*command, "--part", f"{k}/2") for k in range(2)]
    saved = kill_at_a_checkpoint(parts[1], lambda: list(as_path(bucket.url).glob("*seed=1")))
    logs = [part.communicate(timeout=200)[1] for part in parts]
    assert parts[0].returncode == 0 and sum("counted" in text for text in logs) == 1, logs
    with counting_epochs() as epoch:
        assert cli(*command, "--part", "1/2").status == 0
    assert 0 < epoch.call_count <= 2 * 12 - saved

    rows = json.loads(cli(*grid, "--out", tmp_path, "--json").out)
    with mock.patch.object(BucketPath, "get") as get, mock.patch.object(BucketPath, "open") as opened:
        assert timeless(json.loads(cli("results", bucket.url, "--json").out)) == timeless(rows)
    assert not get.called and not opened.called
    objects = bucket.objects()
    assert len(objects["results.csv"].splitlines()) == 5 and "heat-map-pairs.png" in objects
    for name in (f"{row['run']}/vectors.npy" for row in rows):
        assert objects[name] == (tmp_path / name).read_bytes()


def test_a_sweep_keeps_what_is_asked_for_and_nothing_locally(bucket, counts, pairs, tmp_path):
    options = SMALL | {"similarity": pairs, "seed": range(2), "checkpoint_every": 1, "keep": "vectors"}
    result = glove_jax.sweep(counts, out=bucket.url, tensorboard=True, **options)
    assert timeless(Sweep.load(bucket.url).rows) == timeless(glove_jax.sweep(counts, **options).rows)
    run = next(iter(result.runs.values()))
    (events,) = run.path.glob("events*")
    kept = {name.partition("/")[2] for name in bucket.names() if name.startswith(f"{run.path.name}/")}
    assert kept == {"config.json", "metrics.jsonl", "scores.json", "vectors.npy", "vocab.txt", events.name}
    assert logged_epochs(run, tmp_path) == [1, 2, 3]
    assert not list(scratch().iterdir())


def test_two_parts_that_both_count_agree(bucket, corpus, tmp_path):
    """As when each thinks that it has the lease."""
    from glove_jax.counts import inputs

    def and_another(tokens, settings, out):
        with mock.patch("glove_jax.counts.counting.Budget", side_effect=lambda *_: first.save(out)):
            return count_tokens(tokens, settings, out)

    first, count_tokens = glove_jax.count(corpus, window=4), inputs.count_tokens
    scratch()
    with (
        mock.patch.object(inputs, "count_tokens", and_another),
        mock.patch("tempfile.tempdir", str(tmp_path)),
    ):
        (run,) = glove_jax.sweep(corpus, window=4, out=bucket.url, **SMALL).runs.values()
    assert run.config["fingerprints"]["counts"] == first.fingerprint


def test_the_manuals_commands_run(bucket, cli):
    bucket.fill({"corpus/1.txt": corpora.with_famous_words().encode()})
    commands = re.findall(
        r"^    glove-jax (.*)", (ROOT / "docs" / "buckets.md").read_text("utf-8"), re.MULTILINE
    )
    assert commands
    for command in commands:
        words = command.replace("s3://lab", bucket.url).split()
        small = ["--epochs", 1, "--dim", 8, "--devices", 1] * (words[0] in ("train", "sweep"))
        assert cli(*words, *small).status == 0
