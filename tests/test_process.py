"""The command's cache of JAX's compilations."""

import os
import subprocess
import sys

import numpy as np


def test_compilations_are_kept_and_a_damaged_cache_changes_no_result(tmp_path, corpus):
    def train(name, cache=tmp_path):
        environment = os.environ | {"XDG_CACHE_HOME": str(cache), "JAX_NUM_CPU_DEVICES": "1"}
        command = (
            sys.executable,
            "-m",
            "glove_jax",
            "train",
            corpus,
            "--epochs",
            "1",
            "--out",
            tmp_path / name,
        )
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert "Warning" not in done.stderr
        return np.load(tmp_path / name / "vectors.npy").tobytes()

    def kept():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("glove-jax/compiled/*/*")}

    first, files = train("first"), kept()
    assert any("epoch" in path.name for path in files)
    assert train("again") == first and kept() == files
    for path in files:
        path.write_bytes(path.read_bytes()[:100])
    assert train("damaged") == first and not kept()
    assert train("unwritable", cache=corpus) == first


def test_processes_that_join_keep_no_compilations(tmp_path, corpus, free_port):
    launch = f"--coordinator=127.0.0.1:{free_port()}", "--processes", "1", "--process-id", "0"
    command = sys.executable, "-m", "glove_jax", "train", corpus, "--epochs", "0", "--out", tmp_path / "run"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "JAX_NUM_CPU_DEVICES": "1"}
    subprocess.run([*command, *launch], env=environment, capture_output=True, check=True)
    assert not (tmp_path / "glove-jax" / "compiled").exists()
