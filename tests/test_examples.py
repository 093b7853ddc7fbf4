"""The notebooks, the manual's Python, and the experiments, at a tiny size."""

import json
import re
import sys
from pathlib import Path

import corpora
import numpy as np
import oracles
import pytest

import glove_jax
from experiments import harness, methods
from glove_jax.counts.formats import RECORD

ROOT = Path(__file__).parent.parent


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with a corpus.txt that has the words which the examples ask about."""
    names = "ice steam solid gas row rows column columns man king woman frog"
    renamed = dict(zip((f"{topic}{k}" for k in range(6) for topic in "abcd"), names.split(), strict=False))
    documents = [[renamed.get(word, word) for word in line] for line in corpora.topical()]
    (tmp_path / "corpus.txt").write_text(corpora.as_text(documents))
    (tmp_path / "pairs.txt").write_text("ice steam 3\nice gas 2\nred row 1\n")
    monkeypatch.chdir(tmp_path)


def run_notebook(name):
    """With the one line that names the corpus changed, and a short grid."""
    names = {}
    for cell in json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            source = "".join(cell["source"]).replace("list(demo.documentation())", '"corpus.txt"')
            exec(source.replace("epochs=20", "epochs=2"), names)
    return names


def test_the_tour_runs(workplace):
    assert len(run_notebook("tour")["run"].metrics) == 30


def test_the_ablation_runs(workplace):
    assert [row["plurals"] is not None for row in run_notebook("ablation")["result"].rows] == [True] * 27


def test_a_loss_written_by_hand_gives_the_built_in_result(workplace):
    names = run_notebook("your-own-loss")
    np.testing.assert_allclose(names["by_hand"].vectors.matrix, names["built_in"].vectors.matrix, atol=1e-3)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/counting.md", "docs/training.md", "docs/sweeps.md", "docs/methods.md"]
)
def test_a_pages_python_runs(workplace, page):
    names = {"glove_jax": glove_jax, "counts": glove_jax.count("corpus.txt")}
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, names)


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


def test_the_table_of_methods(tmp_path, monkeypatch, capsys, corpus, pairs):
    (tmp_path / "questions.txt").write_text("a0 a1 b0 b1\n")
    flags = "--dim", 4, "--methods", "svd-l", "--analogies", tmp_path / "questions.txt", "--similarity", pairs
    monkeypatch.setattr("sys.argv", list(map(str, ["methods", corpus, "--out", tmp_path / "runs", *flags])))
    methods.main()
    score = glove_jax.evaluate(tmp_path / "runs" / "svd-l", similarity=pairs).similarity[0].spearman
    assert capsys.readouterr().out.split()[-1] == f"{100 * score:.1f}"
