"""Words, and offsets between them, in two dimensions."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glove_jax._support.errors import GloveError
from glove_jax.plots.canvas import add_legend, blank, colour
from glove_jax.plots.labels import label_points
from glove_jax.runs.loading import VectorsLike, load
from glove_jax.vectors.geometry import Floats, unit
from glove_jax.vectors.vectors import Vectors

DEFAULT_WORDS = 50
MARKERS = "os^DvP"  # one fewer than the colours, so that the pairs go on differing


def words(
    vectors: VectorsLike,
    words: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    neighbours: int = 0,
) -> Figure:
    """Draw words on the first two principal components of their unit vectors.

    Args:
        words: A list; or lists by name, each in its own colour. By default the 50 most frequent.
        neighbours: Add this many nearest words to each of a list, and colour them as its group.
    """
    vectors = load(vectors)
    chosen = vectors.words[:DEFAULT_WORDS] if words is None else [words] if isinstance(words, str) else words
    if isinstance(chosen, Mapping):
        groups = {name: list(group) for name, group in chosen.items()}
    else:
        groups = {word: [word] for word in chosen} if neighbours else {"": list(chosen)}
    group_of = {word: name for name, group in groups.items() for word in group}
    for word, name in list(group_of.items()) if neighbours else ():
        for near in vectors.nearest(word, neighbours):
            group_of.setdefault(near.word, name)

    figure, axes, points = _project(vectors, list(group_of))
    handles = [
        _dots(axes, points[[g == name for g in group_of.values()]], i) for i, name in enumerate(groups)
    ]
    if len(groups) > 1:
        add_legend(axes, handles, list(groups), loc="upper left", bbox_to_anchor=(1, 1))
    label_points(figure, axes, points, list(group_of))
    return figure


def pairs(vectors: VectorsLike, pairs: Iterable[tuple[str, str]]) -> Figure:
    """Draw an arrow from the first word of each pair to the second. Like relations come out parallel."""
    pairs = list(pairs)
    labels = list(dict.fromkeys(word for first, second in pairs for word in (first, second)))
    figure, axes, points = _project(load(vectors), labels)
    ends = points[[[labels.index(word) for word in pair] for pair in pairs]]
    for side in 0, 1:
        _dots(axes, ends[:, side], side)
    for start, end in ends:
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "0.45", "shrinkB": 4})
    shafts = np.linspace(ends[:, 0], ends[:, 1], 60).reshape(-1, 2)
    label_points(figure, axes, points, labels, avoid=shafts)
    return figure


def _dots(axes: Axes, points: Floats, series: int) -> Artist:
    return axes.scatter(points[:, 0], points[:, 1], 22, colour(series), marker=MARKERS[series % len(MARKERS)])


def _project(vectors: Vectors, labels: list[str]) -> tuple[Figure, Axes, Floats]:
    """The words' places, and axes named for the share of their variance that each holds."""
    if len(labels) < 2:
        raise GloveError("a plot needs at least two different words")
    rows = unit(vectors[labels].astype(np.float64))
    left, lengths, _ = np.linalg.svd(np.pad(rows - rows.mean(0), [(0, 0), (0, 1)]), full_matrices=False)
    points = left[:, :2] * lengths[:2]
    points *= np.where(points[0] > 0, -1, 1)  # the signs are arbitrary: fix them by the first word
    shares = unit(lengths)[:2] ** 2
    x_label, y_label = (f"principal component {i + 1} ({shares[i]:.0%} of the variance)" for i in (0, 1))
    side = float(np.clip(np.sqrt(len(labels)), 5, 14))  # more words get more room
    figure, axes = blank(x_label, y_label, (1.35 * side, side))
    axes.set(xticks=[], yticks=[])
    axes.margins(0.12)
    return figure, axes, points
