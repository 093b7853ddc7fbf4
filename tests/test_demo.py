import json
import re
from pathlib import Path

from matplotlib.image import imread
from test_notebooks import ASKED

import glove_jax
from glove_jax import demo


def test_the_demo_finds_sensible_words_and_draws_them(tmp_path, spawn):
    out, err = spawn("demo", "--json", cwd=tmp_path).communicate()
    assert out, err
    result = json.loads(out)
    expected = {"red": "blue", "rows": "columns", "float32": "float64", "gpu": "tpu"}
    for word, neighbour in expected.items():
        assert neighbour in result["neighbours"][word]
    answers = {answer for *_, answer in result["analogies"]}
    assert len(answers & {"matrices", "bottom", "height"}) >= 2  # the corpus changes with each upgrade
    assert imread(tmp_path / result["plot"]).std() > 0
    # Subwords would hide a probe's absence. The notebooks read this corpus too.
    probes = {*demo.PROBES, *demo.PLOTTED, *ASKED}.union(*demo.ANALOGIES)
    assert probes <= set(glove_jax.load(tmp_path / result["path"]).words)


def test_the_demo_trains_with_the_recommended_command():
    page = (Path(__file__).parent.parent / "docs" / "best-vectors.md").read_text(encoding="utf-8")
    flags = re.findall(r"--([\w-]+) ([\w.]*)", page.partition("--out")[0])
    given = {flag.replace("-", "_"): value or "True" for flag, value in flags}
    assert given == {name: str(value) for name, value in demo.RECIPE.items()}


def test_the_demo_prints_what_it_found():
    found = demo.Demo(None, {"ice": ["snow", "frost"]}, [("a", "b", "c", "d")], Path("words.png"))
    assert str(found).splitlines() == [
        *("Nearest words:", "ice      snow, frost", ""),
        *("Analogies:", "a is to b as c is to d", ""),
        "Saved words.png",
    ]
