"""A result as Markdown and figures."""

import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glove_jax import plots

# Okabe and Ito's colours. Markers and dashes repeat the distinction, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#56B4E9", "#E69F00", "#000000", "#CC79A7")
STYLES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker, "linestyle": dashes}
    for colour, marker, dashes in zip(COLOURS, "os^DvPX", ("-", "--", "-.") * 3, strict=False)
]
PAPER_STYLE: dict[str, Any] = {"color": "0.45", "marker": "x", "linestyle": ":"}
FORMATS = ("png", "pdf")

Values = Iterable[float | None]


@dataclass
class Section:
    title: str
    paragraphs: list[str]
    figures: dict[str, Figure] = field(default_factory=dict)
    verdicts: list[str] = field(default_factory=list)  # the items of a list

    def write(self, folder: Path, with_verdicts: bool) -> str:
        """Save the figures in `folder`, and return the Markdown."""
        for name, figure in self.figures.items():
            for suffix in FORMATS:
                plots.save(figure, folder / f"{name}.{suffix}", force=True)
        images = [f"![{self.title}]({name}.png)" for name in self.figures]
        verdicts = ["Verdicts:", "\n".join(self.verdicts)] if with_verdicts and self.verdicts else []
        return "\n\n".join([f"## {self.title}", *self.paragraphs, *images, *verdicts])


def plain(text: object) -> str:
    """Keep a user's word or file name from being read as markup."""
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(str(text).split()))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(plain, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(header) - 1), *lines[1:]])


def mean(values: Values) -> float:
    """As a percentage, over the values that exist."""
    known = [100 * value for value in values if value is not None]
    return statistics.fmean(known) if known else float("nan")


def deviation(values: Values) -> float:
    known = [100 * value for value in values if value is not None]
    return statistics.stdev(known) if len(known) > 1 else 0.0


def spread(values: Values, scale: float = 100, digits: int = 1) -> str:
    """The mean, and the standard deviation if there are several seeds.

    >>> spread([0.2, 0.3, 0.4]), spread([0.25]), spread([None])
    ('30.0 ± 10.0', '25.0', 'n/a')
    """
    known = [scale * value for value in values if value is not None]
    if not known:
        return "n/a"
    centre = f"{statistics.fmean(known):.{digits}f}"
    return f"{centre} ± {statistics.stdev(known):.{digits}f}" if len(known) > 1 else centre


def cells(seeds: Sequence[Mapping[str, Any]], columns: Iterable[str]) -> list[str]:
    return [spread(scores.get(column) for scores in seeds) for column in columns]


def lead(one: Values, other: Values) -> float | None:
    """The points by which `one` is ahead, or None if the seeds' spread could account for them.

    Each side needs two seeds, their ranges must be apart, and the difference must exceed the sum of their
    standard deviations.
    """
    a, b = ([value for value in side if value is not None] for side in (one, other))
    if min(len(a), len(b)) < 2 or (min(a) <= max(b) and min(b) <= max(a)):
        return None
    difference = mean(a) - mean(b)
    return difference if abs(difference) > deviation(a) + deviation(b) else None


def verdict(measure: str, sides: Mapping[str, Sequence[float | None]]) -> str:
    """Name the better of two sides, if either has a `lead`."""
    if any(all(value is None for value in values) for values in sides.values()):
        return f"- {plain(measure)}: not covered."
    (first, second), points = map(plain, sides), lead(*sides.values())
    if points is None:
        return f"- {plain(measure)}: {first} and {second} are within the seeds' spread."
    winner, loser = (first, second) if points > 0 else (second, first)
    return f"- {plain(measure)}: {winner} beats {loser} by {abs(points):.1f} points."


def panels(*labels: tuple[str, str], rows: int = 1) -> tuple[Figure, list[Axes]]:
    """Axes side by side, each with its x and y label."""
    columns = len(labels) // rows
    figure = Figure((max(5.5, 3.9 * columns), 3.6 * rows), layout="constrained")
    row = [figure.add_subplot(rows, columns, k + 1) for k in range(len(labels))]
    for axes, (x, y) in zip(row, labels, strict=True):
        axes.set_xlabel(x)
        axes.set_ylabel(y, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def legend(figure: Figure) -> None:
    """One for all the panels, above them, where it covers nothing."""
    handles = {}
    for axes in figure.axes:
        handles |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    columns = min(len(handles), len(figure.axes) + 1)
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=columns, frameon=False)
