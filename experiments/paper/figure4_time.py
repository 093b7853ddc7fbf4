"""Figure 4, accuracy against time, as a study: is GloVe better than word2vec when each has the same time?

The paper gave word2vec one epoch, and varied its time through the number of negatives. Here it gets more
epochs. Use an idle machine.
"""

import statistics
from importlib import metadata

from matplotlib.figure import Figure

from experiments.paper import published
from experiments.paper.lab import MEASURES, NAMES, WORD2VEC, Lab
from experiments.paper.provenance import Sitting
from experiments.paper.race import OURS, TIMINGS, Point, Race
from experiments.paper.report import (
    STYLES,
    Section,
    cells,
    deviation,
    legend,
    mean,
    panels,
    plain,
    table,
    verdict,
)

NEEDS_GENSIM = True

LABELS = {
    "glove": "GloVe",
    "sgns": "Our SGNS",
    "softmax": "Our softmax",
    **{method: f"gensim's {NAMES[method]}" for method in WORD2VEC},
    "c-tool": NAMES["c-tool"],
}
# The first of each pair gets the time that the second took. The C tool has one seed, and so no verdict.
CONTESTS = [*((own, rival) for own in OURS for rival in WORD2VEC), *(("glove", own) for own in OURS[1:])]


def _seconds(point: Point) -> float:
    return statistics.median(seed["seconds"] for seed in point)


def _plot(curves: dict[str, list[Point]]) -> Figure:
    figure, row = panels(*(("seconds from text to vectors", label) for label in MEASURES.values()))
    for axes, measure in zip(row, MEASURES, strict=True):
        for (method, points), style in zip(curves.items(), STYLES, strict=False):
            values = [[seed[measure] for seed in point] for point in points]
            x, y, errors = [*map(_seconds, points)], [*map(mean, values)], [*map(deviation, values)]
            axes.errorbar(x, y, errors, label=LABELS[method], capsize=2, markersize=4, **style)
        axes.set_xlim(left=0)
    legend(figure)
    return figure


def _occasions(sittings: set[Sitting]) -> str:
    if len(sittings) == 1:
        (only,) = sittings
        return f"Every timing comes from one sitting, begun at {only.began} on {plain(only.hardware)}."
    listed = "\n".join(f"- {plain(f'{s.began}: {s.code}, on {s.hardware}')}" for s in sorted(sittings))
    return (
        f"**These timings mix {len(sittings)} sittings.** To take them all again, delete "
        f"`results/{TIMINGS}` and give `--only timed`.\n\n{listed}"
    )


def at_equal_time(curves: dict[str, list[Point]]) -> tuple[list[Point], list[str]]:
    """The points that are compared, and the verdicts."""
    compared, verdicts = [], []
    for own, rival in CONTESTS:
        theirs = curves[rival][-1]
        within = f"{LABELS[rival]} ({_seconds(theirs):.0f} s)"
        in_time = [point for point in curves[own] if _seconds(point) <= _seconds(theirs)]
        if not in_time:
            verdicts.append(f"- {LABELS[own]} finishes no epoch in the time of {within}.")
            continue
        compared.append(ours := in_time[-1])
        sides = {f"{LABELS[own]} ({_seconds(ours):.0f} s)": ours, within: theirs}
        verdicts += [
            verdict(measure, {name: [seed[measure] for seed in point] for name, point in sides.items()})
            for measure in MEASURES
        ]
    return compared, verdicts


def section(lab: Lab) -> Section:
    curves = (race := Race(lab)).curves()
    compared, verdicts = at_equal_time(curves)
    rows = [
        (LABELS[method], point[0]["epochs"], f"{_seconds(point):.0f}", *cells(point, MEASURES))
        for method, points in curves.items()
        for point in points
        if point in (points[0], points[-1], *compared)
    ]
    return Section(
        "Figure 4: GloVe against word2vec at equal time",
        [
            f"At {lab.size.dim} dimensions. Each of our objectives has its defaults, and is scored as it "
            "trains. Each point of another tool is a whole run. The table has each method's first and last "
            "points, and those that a verdict compares.",
            table(("Method", "Epochs", "Seconds", "Analogies", "Mean similarity"), rows),
            "Seconds are the median of the seeds. They include counting and compilation, but not imports, "
            f"scoring or the C tool's tokenising. gensim is {metadata.version('gensim')}. "
            f"In the paper, {published.BY_HOURS}.",
            _occasions(race.sittings),
        ],
        {"figure4": _plot(curves)},
        verdicts,
    )
