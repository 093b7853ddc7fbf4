"""What the figures hold, read back from their artists."""

from itertools import combinations

import matplotlib
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from glove_jax import export, plots
from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax.vectors.vectors import Vectors

WORDS = ["$\\frac{$", "_x", *(f"word{i}" for i in range(38))]
VECTORS = Vectors(WORDS, np.random.default_rng(0).normal(size=(40, 8)))


def labelled(figure):
    return {text.get_text(): text for text in figure.axes[0].texts if text.get_text()}


def test_words_in_a_plane_keep_their_distances():
    angles = np.array([0, 0.5, 2, 4])
    plane = np.column_stack([np.cos(angles), np.sin(angles)])
    labels = labelled(plots.words(Vectors("abcd", plane @ [[3, 0, 4], [0, 5, 0]])))
    np.testing.assert_allclose(pdist([labels[word].xy for word in "abcd"]), pdist(plane), atol=1e-6)


def test_crowded_labels_do_not_overlap_and_words_stay_text():
    settings = dict(matplotlib.rcParams)
    clustered = Vectors(WORDS, VECTORS.matrix / 20 + np.eye(8)[np.arange(40) % 4])
    figure = plots.words(clustered, WORDS[:4], neighbours=9)
    assert figure._repr_png_().startswith(b"\x89PNG")  # read as mathematics, the first word would raise
    assert sorted(labelled(figure)) == sorted(WORDS)
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == WORDS[:4]
    boxes = [text.get_window_extent() for text in labelled(figure).values()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert dict(matplotlib.rcParams) == settings


def test_arrows_run_from_first_word_to_second():
    pairs = [("word1", "word2"), ("word3", "word2")]
    figure = plots.pairs(VECTORS, pairs)
    labels, arrows = labelled(figure), [text for text in figure.axes[0].texts if text.arrow_patch]
    expected = [(labels[a].xy, labels[b].xy) for a, b in pairs]
    np.testing.assert_allclose([(arrow.xyann, arrow.xy) for arrow in arrows], expected)


def test_loss_curves_come_from_a_run_still_training(tmp_path):
    RUN_MANIFEST.write(tmp_path, {"settings": {}, "fingerprints": {}, "finished": [], "diverged": None})
    (tmp_path / "metrics.jsonl").write_text('{"epoch": 1, "loss": 0.5}\n{"epoch": 2, "loss": 0.25}\n')
    assert plots.loss(tmp_path).axes[0].lines[0].get_xydata().tolist() == [[1, 0.5], [2, 0.25]]


def test_the_weighting_curves_are_the_papers():
    for line, alpha in zip(plots.weighting(10, [0, 0.75]).axes[0].lines, [0, 0.75], strict=True):
        x, y = line.get_data()
        assert y == pytest.approx(np.minimum(1, (x / 10) ** alpha), rel=1e-5)


def test_the_command(cli, refused, tmp_path):
    export(VECTORS, "npz", source := tmp_path / "v.npz")
    words = "plot", "words", source, "word1", "word2", "--out"
    assert cli(*words, tmp_path / "a.svg").status == 0 and "word2" in (tmp_path / "a.svg").read_text()
    assert "already exists" in refused(*words, tmp_path / "a.svg")
    assert ".png" in refused(*words, tmp_path / "a.doc")
    out = "--out", tmp_path / "b.png"
    assert "no partner" in refused("plot", "pairs", source, "word1", "word2", "word3", *out)
    assert "two different words" in refused("plot", "words", source, "word1", *out)
    assert "x_max" in refused("plot", "weighting", "--x-max", 0, *out)
    assert "not a run folder" in refused("plot", "loss", tmp_path, *out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.svg", "v.npz"]
