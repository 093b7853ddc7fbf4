"""Counting within a budget, in chunks and on a cluster, and merging."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glove_jax
from experiments import scale
from experiments.speed import GLOVE_JAX, measure
from glove_jax import Counts, GloveError
from glove_jax._support import budget, tape
from glove_jax.corpus import choice, lexicon, sources, tokens
from glove_jax.counts import blocks, chunks, formats, positions, store
from glove_jax.counts.forecast import expected_cells
from glove_jax.counts.settings import CountSettings

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@contextmanager
def cramped(size):
    """As if memory held only a few items of anything."""
    patches = [
        (sources, "BLOCK", size),
        (lexicon, "BYTES_PER_ENTRY", 10**15),
        (lexicon, "BYTES_IN_A_PAGE", 2 * 10**15),
        (tokens, "SHARE_IN_MEMORY", 10**15),
        (tape, "STRETCH", size),
        (chunks, "longest_span", lambda settings: size),
        (positions, "TOKENS_PER_CURSOR", 1),
        (positions, "spans", lambda frequencies, most: tape.spans(frequencies, size // 3)),
        (budget, "CELLS_IN_A_BLOCK", (size, size)),
        (blocks, "BYTES_PER_CELL", 10**15),
    ]
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(mock.patch.object(*patch))
        yield


def identity(counts):
    """Hashed afresh, and not taken from the folder."""
    return store.Digest(counts.rows).fingerprint(counts.words), counts.vocabulary.frequencies.tolist()


@given(
    text=st.text("aab c\u00e9,\x01 \n", max_size=120),
    options=st.fixed_dictionaries(
        {
            "window": st.integers(1, 20),
            "context": st.sampled_from(["symmetric", "left"]),
            "tokenize": st.sampled_from(["words", "whitespace"]),
            "min_count": st.integers(1, 2),
            "max_vocab": st.none() | st.integers(1, 4),
        }
    ),
    size=st.integers(3, 40),
    workers=st.integers(1, 3),
    on_disk=st.booleans(),
)
def test_counts_are_the_same_in_any_memory(tmp_path_factory, text, options, size, workers, on_disk):
    folder = tmp_path_factory.mktemp("cramped")
    (folder / "text").write_text(text + " a" * 60, "utf-8")
    expected = glove_jax.count(folder / "text", **options)
    with cramped(size):
        found = glove_jax.count(
            folder / "text", out=folder / "out" if on_disk else None, workers=workers, **options
        )
    assert (identity(found), found.origin, found.fingerprint) == (
        identity(expected),
        expected.origin,
        expected.fingerprint,
    )
    assert sorted(os.listdir(folder)) == ["out"] * on_disk + ["text"]


@linux_only
@pytest.mark.parametrize("shape", ["zipfian", "all distinct"])
def test_a_real_process_keeps_to_its_budget(tmp_path, shape):
    if shape == "zipfian":
        scale.write_zipfian(tmp_path / "text", tokens=26_000_000, words=100_000)
    else:
        (tmp_path / "text").write_text(" ".join(f"w{k} the" for k in range(1_500_000)))
    command = *GLOVE_JAX, "count", "text", "--window", 4, "--out"
    free = measure(*command, "free", cwd=tmp_path)
    assert measure(*command, "tight", "--memory", "420MB", cwd=tmp_path).bytes < 420e6 < free.bytes
    assert identity(Counts.load(tmp_path / "tight")) == identity(Counts.load(tmp_path / "free"))


def test_a_stopped_count_redoes_only_what_is_missing_or_damaged(tmp_path, corpus, counts):
    def count(size, stop_at=None):
        def counting(*args):
            if spy.call_count == stop_at:
                raise KeyboardInterrupt
            return count_rows(*args)

        with (
            mock.patch.object(chunks, "longest_span", lambda settings: size),
            mock.patch.object(chunks, "count_rows") as spy,
        ):
            spy.side_effect = counting
            return glove_jax.count(corpus, window=4, out=tmp_path / "out"), [
                c.args[1] for c in spy.call_args_list
            ]

    count_rows = chunks.count_rows
    with pytest.raises(KeyboardInterrupt):
        count(4000, stop_at=4)
    assert not (tmp_path / "out").exists()
    with (tmp_path / ".out.chunks" / "3901-7802" / "values.npy").open("r+b") as file:
        file.seek(-8, 2)
        file.write(bytes(8))
    resumed, spans = count(20_000)
    assert spans == [range(3901, 7802), range(11703, 31204), range(31204, 39001)]
    assert identity(resumed) == identity(counts) and os.listdir(tmp_path) == ["out"]


def test_spills_of_other_settings_are_not_used(tmp_path, corpus, counts):
    with mock.patch.object(chunks, "MOST_TOKENS", 9000):
        with (
            mock.patch.object(chunks, "add_up", side_effect=KeyboardInterrupt),
            pytest.raises(KeyboardInterrupt),
        ):
            glove_jax.count(corpus, window=3, out=tmp_path / "out")
        assert identity(glove_jax.count(corpus, window=4, out=tmp_path / "out")) == identity(counts)


def test_a_small_disk_is_refused_before_counting(tmp_path, corpus, refused):
    small = shutil.disk_usage(tmp_path)._replace(free=1000)
    with (
        mock.patch("shutil.disk_usage", return_value=small),
        mock.patch.object(chunks, "count_rows", pytest.fail),
    ):
        assert "kB is needed and 1 kB is free" in refused("count", corpus, "--out", tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_the_forecast_of_cells_is_close_for_words_in_random_order(tmp_path):
    scale.write_zipfian(tmp_path / "text", tokens=100_000, words=5000)
    settings = CountSettings(window=7)
    expected = expected_cells(tokens.read_tokens(tmp_path / "text", settings), settings)
    assert expected == pytest.approx(glove_jax.count(tmp_path / "text", window=7).cells, rel=0.05)


@pytest.mark.parametrize(
    "memory, cause", [("4", "with its unit"), ("1MB", "and --memory is 1MB: raise --memory")]
)
def test_an_impossible_budget_is_refused(tmp_path, corpus, refused, memory, cause):
    assert cause in refused("count", corpus, "--out", tmp_path / "out", "--memory", memory)


def test_a_vocabulary_past_the_budget_is_refused_with_its_size_unless_cut(corpus, counts):
    with mock.patch.object(choice, "BYTES_PER_WORD", budget.Budget().room() // 100), cramped(10**5):
        with pytest.raises(
            GloveError, match=rf"vocabulary of {len(counts.words)} words needs [\d.,]+ .B.*--max-vocab"
        ):
            glove_jax.vocab(corpus)
        assert glove_jax.vocab(corpus, max_vocab=50).words == counts.words[:50]


def test_merged_halves_equal_one_pass(tmp_path, cli, corpus, counts):
    lines = corpus.read_text().splitlines(True)
    cli("vocab", corpus, "--out", tmp_path / "vocab")
    for name, part in ("a", lines[:1000]), ("b", lines[1000:]):
        (tmp_path / f"{name}.txt").write_text("".join(part))
        cli(
            "count",
            tmp_path / f"{name}.txt",
            "--vocab",
            tmp_path / "vocab",
            "--window",
            4,
            "--out",
            tmp_path / name,
        )
    said = json.loads(cli("merge", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "sum", "--json").out)
    assert identity(Counts.load(tmp_path / "sum")) == identity(counts) and said["cells"] == counts.cells


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"window": 5}, "--window 4 and 5"),
        ({"context": "left"}, "--context symmetric and left"),
        ({"max_vocab": 9}, "161 and 9 words"),
    ],
)
def test_unlike_counts_are_not_merged(tmp_path, corpus, counts, options, cause):
    with pytest.raises(GloveError, match=cause):
        glove_jax.merge([counts, glove_jax.count(corpus, **{"window": 4} | options)], out=tmp_path / "sum")
    assert os.listdir(tmp_path) == []


def test_a_large_cell_loses_no_increment_and_an_overflow_is_refused():
    options = {"window": 1000, "weighting": "flat", "min_count": 1}
    with mock.patch.object(chunks, "MOST_TOKENS", 900):
        large = glove_jax.count([["a"] * 20_000], **options)
    pairs = 2 * (1000 * 20_000 - 1000 * 1001 // 2)
    assert pairs > 2**24 and large.row("a")[0] == pairs
    assert glove_jax.merge([large, glove_jax.count([["a", "a"]], **options)]).row("a")[0] == pairs + 2
    with pytest.raises(GloveError, match="passes the limit"):
        glove_jax.merge([large] * 1000)


def test_a_stanford_file_is_the_same_read_in_parts(tmp_path, corpus):
    counts = glove_jax.count(corpus, context="left")
    counts.vocabulary.save(tmp_path / "vocab")
    with mock.patch.object(blocks, "cells_in_a_part", return_value=3000):
        glove_jax.export(counts, "stanford", tmp_path / "sorted.bin")
    np.random.default_rng(0).permutation(np.fromfile(tmp_path / "sorted.bin", formats.RECORD)).tofile(
        tmp_path / "x.bin"
    )
    with mock.patch.object(formats, "MOST_RECORDS", 1000):
        found = glove_jax.read_counts(tmp_path / "x.bin", tmp_path / "vocab")
    assert (found.to_scipy() != counts.to_scipy()).nnz == 0


# The cluster's processes end at once if they try to reach or to listen at anything but loopback.
DASK = """
import os, signal, sys
def guard(event, args):
    if event in ("socket.connect", "socket.bind") and args[1][0] not in ("127.0.0.1", "::1"):
        os.write(2, repr(args[1]).encode()); os._exit(9)
sys.addaudithook(guard)
role = sys.argv.pop(1)
if role == "doomed":
    from glove_jax.counts import store
    write = store.write_rows
    store.write_rows = lambda *args: (write(*args), os.kill(os.getpid(), signal.SIGKILL))
from distributed.cli import dask_scheduler, dask_worker
(dask_scheduler if role == "scheduler" else dask_worker).main()
"""


@pytest.fixture
def dask(tmp_path):
    """A scheduler's process and address, and a function that starts a worker."""
    with ExitStack() as stack:

        def start(*args):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            process = subprocess.Popen([sys.executable, "-c", DASK, *args, *local], cwd=tmp_path)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", "cluster.json")
        while not (tmp_path / "cluster.json").exists() or not (
            tmp_path / "cluster.json"
        ).read_text().endswith("}"):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads((tmp_path / "cluster.json").read_text())["address"]
        yield scheduler, address, lambda role: start(role, address, "--no-nanny", "--nthreads", "1")


def test_a_dask_cluster_counts_the_same_though_its_only_worker_is_killed(tmp_path, cli, corpus, counts, dask):
    _, address, start = dask
    workers = [start("doomed")]

    def replace(warning):
        assert "every Dask worker is gone" in warning
        workers.append(start("worker"))

    with mock.patch("glove_jax.counts.cluster.log.warning", replace):
        outcome = cli("count", corpus, "--window", 4, "--scheduler", address, "--out", tmp_path / "out")
    assert (outcome.status, [worker.poll() for worker in workers]) == (0, [-9, None])
    assert identity(Counts.load(tmp_path / "out")) == identity(counts) and "in 2 chunks" in outcome.err
    assert not list(tmp_path.glob(".out*"))


def test_a_scheduler_that_dies_is_reported(tmp_path, refused, corpus, dask):
    scheduler, address, start = dask
    start("doomed")
    with mock.patch("glove_jax.counts.cluster.log.warning", lambda _: scheduler.kill()):
        error = refused("count", corpus, "--scheduler", address, "--out", tmp_path / "out")
    assert "the Dask cluster failed, as it is gone" in error


def test_an_absent_scheduler_is_reported_before_reading(tmp_path, refused, free_port):
    with mock.patch("glove_jax.counts.cluster.SECONDS_TO_CONNECT", 0.3):
        error = refused(
            "count", "absent.txt", "--scheduler", f"127.0.0.1:{free_port()}", "--out", tmp_path / "out"
        )
    assert "cannot reach a Dask scheduler" in error
