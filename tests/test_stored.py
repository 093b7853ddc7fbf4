"""What a release stored must open in every later one. Never write the folders in stored/ again."""

import shutil
from pathlib import Path

import numpy as np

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
