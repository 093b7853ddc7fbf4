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
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#56B4E9", "#E69F00", "#000000")
STYLES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker, "linestyle": dashes}
    for colour, marker, dashes in zip(COLOURS, "os^DvP", ("-", "--", "-.") * 2, strict=True)
]
PAPER_STYLE: dict[str, Any] = {"color": "0.45", "marker": "x", "linestyle": ":"}

Values = Iterable[float | None]


@dataclass
class Section:
    title: str
    paragraphs: list[str]
    figures: dict[str, Figure] = field(default_factory=dict)

    def write(self, folder: Path) -> str:
        """Save the figures in `folder`, and return the Markdown."""
        for name, figure in self.figures.items():
            for suffix in "png", "pdf":
                plots.save(figure, folder / f"{name}.{suffix}", force=True)
        images = [f"![{self.title}]({name}.png)" for name in self.figures]
        return "\n\n".join([f"## {self.title}", *self.paragraphs, *images])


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


def spread(values: Values) -> str:
    """The mean, and the standard deviation if there are several seeds.

    >>> spread([0.2, 0.3, 0.4]), spread([0.25]), spread([None])
    ('30.0 ± 10.0', '25.0', 'n/a')
    """
    known = [value for value in values if value is not None]
    return f"{mean(known):.1f}" + f" ± {deviation(known):.1f}" * (len(known) > 1) if known else "n/a"


def cells(seeds: Sequence[Mapping[str, Any]], columns: Iterable[str]) -> list[str]:
    return [spread(scores.get(column) for scores in seeds) for column in columns]


def verdict(measure: str, sides: Mapping[str, Sequence[float | None]]) -> str:
    """Name the better of two sides only if its worst seed beats the other's best.

    >>> verdict("RW", {"A": [0.1, 0.2], "B": [0.3, 0.4]}), verdict("RW", {"A": [0.1, 0.35], "B": [0.3, 0.4]})
    ('- RW: B beats A by 20.0 points.', '- RW: the seeds of B and A overlap.')
    """
    known = {name: [value for value in values if value is not None] for name, values in sides.items()}
    if not all(known.values()):
        return f"- {plain(measure)}: not covered."
    (loser, low), (winner, high) = sorted(known.items(), key=lambda side: mean(side[1]))
    if min(high) <= max(low):
        return f"- {plain(measure)}: the seeds of {winner} and {loser} overlap."
    return f"- {plain(measure)}: {winner} beats {loser} by {mean(high) - mean(low):.1f} points."


def panels(*labels: tuple[str, str]) -> tuple[Figure, list[Axes]]:
    """Axes side by side, each with its x and y label."""
    figure = Figure((max(5.5, 3.9 * len(labels)), 3.6), layout="constrained")
    row = [figure.add_subplot(1, len(labels), k + 1) for k in range(len(labels))]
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
