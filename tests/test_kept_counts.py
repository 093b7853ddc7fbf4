"""Counts outlast the run that failed on them, and never stand in a later command's way."""

import io
import sys

import numpy as np
import pytest

import glove_jax
from glove_jax import Counts, GloveError, Run

FLAGS = "--dim", 8, "--devices", 1, "--epochs", 1


@pytest.fixture
def failed(tmp_path, monkeypatch, cli, corpus):
    """A run that diverged on a corpus from standard input."""
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(corpus.read_bytes())))
    run = tmp_path / "run"
    status, _, said = cli("train", "-", "--window", 4, *FLAGS, "--learning-rate", 1e25, "--out", run)
    assert status == 1 and f"the counts stay in {run / 'counts'}" in said
    return run


def test_the_kept_counts_train_in_the_same_folder(failed, cli, counts):
    assert cli("train", failed / "counts", "--window", 4, *FLAGS, "--out", failed).status == 0
    expected = glove_jax.train(counts, dim=8, devices=1, epochs=1).vectors.matrix
    np.testing.assert_array_equal(Run.load(failed).vectors.matrix, expected)
    assert Counts.load(failed).fingerprint == counts.fingerprint


def test_corrected_counting_settings_move_the_kept_counts_aside(failed, cli, corpus, counts):
    assert cli("train", corpus, "--window", 3, *FLAGS, "--learning-rate", 1e25, "--out", failed).status == 1
    status, _, said = cli("train", corpus, "--window", 2, *FLAGS, "--out", failed)
    assert status == 0 and f"moved to {failed / 'unused-counts-2'}" in said
    assert [Counts.load(failed / name).origin["window"] for name in ("unused-counts-2", "counts")] == [3, 2]
    assert Counts.load(failed / "unused-counts-1").fingerprint == counts.fingerprint


def test_a_run_never_offers_counts_that_it_was_not_trained_on(failed, corpus, counts):
    options = {"dim": 8, "devices": 1, "epochs": 1, "out": failed}
    glove_jax.train(glove_jax.count(corpus, window=2), **options)
    with pytest.raises(GloveError, match="different counts"):
        glove_jax.train(corpus, window=3, **options)
    with pytest.raises(GloveError, match="keeps no counts"):
        Counts.load(failed)
    assert [Counts.load(failed / f"unused-counts-{k}").origin["window"] for k in (1, 2)] == [4, 3]
