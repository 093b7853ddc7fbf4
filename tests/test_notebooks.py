"""The notebooks: as they are stored, and run again on a tiny corpus."""

import json
import re
from pathlib import Path

import corpora
import numpy as np
import pytest

from glove_jax import demo
from glove_jax._support.progress import log

FOLDER = Path(__file__).parent.parent / "notebooks"
# The words that they ask about. test_demo.py finds each in the real corpus.
ASKED = [
    "row",
    "rows",
    "column",
    "columns",
    "plot",
    "matrix",
    "axes",
    "diagonal",
    "the",
    "two",
    "red",
    "seconds",
    "gpu",
    "sine",
]


def code_cells(name):
    cells = json.loads((FOLDER / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


@pytest.fixture
def run_notebook(monkeypatch, tmp_path):
    """On the topical text, with those words in it, and for fewer epochs."""
    renamed = dict(zip((f"{topic}{k}" for k in range(6) for topic in "abcd"), ASKED, strict=False))
    texts = [" ".join(renamed.get(word, word) for word in line) for line in corpora.topical()]
    rows = [{"package": f"package{k % 4}", "text": text} for k, text in enumerate(texts)]
    monkeypatch.setattr(demo, "documentation", lambda: iter(rows))
    monkeypatch.chdir(tmp_path)

    def run(name):
        names = {}
        for cell in code_cells(name):
            exec(re.sub(r'(epochs=|"epochs": )\d+', r"\g<1>2", "".join(cell["source"])), names)
        return names

    level = log.level
    yield run
    log.setLevel(level)


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.ipynb")))
def test_a_notebook_is_stored_small_and_executed_from_top_to_bottom(name):
    """`make notebooks` does that."""
    cells = code_cells(name)
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(cell["metadata"] for cell in cells)  # where Jupyter would record times
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert outputs and not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]
    shown = json.dumps([output.get("text") or output["data"]["text/plain"] for output in outputs])
    assert not re.search(r"/\w+/\w+", shown)  # a path
    assert (FOLDER / f"{name}.ipynb").stat().st_size < 120_000


def test_the_tour_runs(run_notebook):
    names = run_notebook("tour")
    assert names["best"].config["settings"].items() >= names["recipe"].items()
    assert names["recipe"].items() <= demo.RECIPE.items()
    assert sorted(names["packages"].words) == sorted(set(names["paragraphs"]["package"]))


def test_the_ablation_runs(run_notebook):
    assert [row["plurals"] is not None for row in run_notebook("ablation")["result"].rows] == [True] * 27


def test_a_loss_written_by_hand_gives_the_built_in_result(run_notebook):
    names = run_notebook("your-own-loss")
    np.testing.assert_allclose(names["by_hand"].vectors.matrix, names["built_in"].vectors.matrix, atol=1e-3)


def test_the_notebooks_models_have_their_constraints(run_notebook):
    names = run_notebook("your-own-model")
    np.testing.assert_array_equal(names["frozen"].params.context, names["plain"].params.context)
    assert np.linalg.matrix_rank(names["low_rank"].vectors.matrix, tol=1e-3) == 10
