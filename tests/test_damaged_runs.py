"""A run's results are the ones that were written, or they are refused and can be written again."""

import json
import shutil

import numpy as np
import pytest

import glove_jax
from glove_jax import GloveError, Run
from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax.runs.results import RESULT_FILES

OPTIONS = {"window": 4, "dim": 32, "devices": 1}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, corpus):
    """A run after 2 epochs, and the same after 4."""
    folder = tmp_path_factory.mktemp("trained")
    glove_jax.train(corpus, out=folder / "2", epochs=2, **OPTIONS)
    glove_jax.train(corpus, out=shutil.copytree(folder / "2", folder / "4"), epochs=4, **OPTIONS)
    return folder / "2", folder / "4"


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "run")


def as_format_1(run):
    config = json.loads((run / "config.json").read_text())
    del config["checksums"]
    (run / "config.json").write_text(json.dumps(config | {"version": 1}))


def results(folder):
    return [(folder / name).read_bytes() for name in RESULT_FILES]


def sort(path, _):
    path.write_text("".join(sorted(path.read_text().splitlines(keepends=True))))


def zero(path, _):
    with path.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(512))


def cut(path, _):
    path.write_bytes(path.read_bytes()[:-20])


def swap(path, other):
    shutil.copy(other / path.name, path)


def remove(path, _):
    path.unlink()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "name, damage",
    [("vocab.txt", damage) for damage in (sort, cut, remove)]
    + [(name, damage) for name in ("vectors.npy", "params.npz") for damage in (zero, cut, swap, remove)],
)
def test_a_damaged_result_is_refused(run, trained, refused, name, damage, version):
    if version == 1:
        as_format_1(run)
    damage(run / name, trained[1])
    message = refused("nearest", run, "a0", *(["--model", 1] if name == "params.npz" else []))
    assert name in message and "run the command that last trained it" in message


@pytest.mark.parametrize("witness", ["counts", "vectors.txt"])
def test_either_copy_of_the_words_exposes_a_sorted_vocabulary_of_format_1(run, trained, refused, witness):
    as_format_1(run)
    shutil.rmtree(run / "counts") if witness == "vectors.txt" else (run / "vectors.txt").unlink()
    np.testing.assert_array_equal(Run.load(run).vectors.matrix, np.load(trained[0] / "vectors.npy"))
    assert Run.load(run).config["version"] == RUN_MANIFEST.read(run)["version"] == 1
    sort(run / "vocab.txt", None)
    assert witness in refused("nearest", run, "a0")


@pytest.mark.parametrize("version", [1, 2])
def test_other_line_ends_and_a_header_in_the_text_are_no_damage(run, cli, version):
    if version == 1:
        as_format_1(run)
    before = cli("nearest", run, "a0")
    (run / "vocab.txt").write_bytes((run / "vocab.txt").read_bytes().replace(b"\n", b"\r\n"))
    (run / "vectors.txt").write_text("40 32\n" + (run / "vectors.txt").read_text())
    assert cli("nearest", run, "a0") == before and before.status == 0


@pytest.mark.parametrize(
    "name, damage", [("vocab.txt", sort), ("vectors.npy", swap), ("vectors.txt", cut), ("params.npz", zero)]
)
def test_the_same_command_writes_damaged_results_again(run, trained, corpus, name, damage):
    damage(run / name, trained[1])
    glove_jax.train(corpus, out=run, epochs=2, on_epoch=pytest.fail, **OPTIONS)
    assert results(run) == results(trained[0])


def test_a_kill_before_an_extension_writes_its_config(trained, tmp_path, corpus, refused):
    run = shutil.copytree(trained[1], tmp_path / "run")
    shutil.copy(trained[0] / "config.json", run)
    assert "vectors.npy is missing or damaged" in refused("nearest", run, "a0")
    glove_jax.train(corpus, out=run, epochs=4, on_epoch=pytest.fail, **OPTIONS)
    assert results(run) == results(trained[1]) and Run.load(run).config["finished"] == [2, 4]


def test_a_run_loaded_before_an_extension_does_not_take_its_vectors(run, trained):
    early = Run.load(run)
    shutil.copytree(trained[1], run, dirs_exist_ok=True)
    with pytest.raises(GloveError, match="load it again"):
        early.vectors.nearest("a0")


def test_a_stopped_extension_leaves_the_figures_of_the_finished_run(run, trained, corpus):
    def stop(record, _):
        if record["epoch"] == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        glove_jax.train(corpus, out=run, epochs=6, checkpoint_every=1, on_epoch=stop, **OPTIONS)
    again, first = glove_jax.train(corpus, out=run, epochs=2, **OPTIONS), Run.load(trained[0])
    assert again.summary() == first.summary() | {"path": str(run)}
    assert again.metrics == first.metrics and len(again.metrics) == 2
    assert glove_jax.plots.loss(run).axes[0].lines[0].get_xdata().tolist() == [1, 2, 3]
