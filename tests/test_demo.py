import json

from matplotlib.image import imread


def test_the_demo_finds_sensible_neighbours_and_draws_them(tmp_path, spawn):
    out, err = spawn("demo", "--json", cwd=tmp_path).communicate()
    assert out, err
    result = json.loads(out)
    for word, neighbour in {"rows": "columns", "left": "right", "minimum": "maximum", "gpu": "cpu"}.items():
        assert neighbour in result["neighbours"][word]
    assert imread(tmp_path / result["plot"]).std() > 0
