"""The points of a grid, and their names."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from glove_jax._support.errors import GloveError
from glove_jax._support.options import flag
from glove_jax.counts.settings import WINDOWING, CountSettings
from glove_jax.training.settings import DEFAULT_DIM, TrainSettings, foreign_options

AXES = (
    *WINDOWING,
    "objective",
    "sample",
    *(n for n in TrainSettings.names() if n not in ("objective", "sample")),
)
MOST_POINTS = 10_000

Point = dict[str, Any]


def points_of(options: Mapping[str, Any]) -> list[Point]:
    """Every combination of the listed values, checked and without repeats.

    Points that share counts and a layout come together. An option of another objective is left out.
    """
    axes = {name: _values(name, options[name]) for name in AXES if name in options}
    if (size := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise GloveError(f"the grid has {size:,} points, and the limit is {MOST_POINTS:,}")
    objectives = [TrainSettings(objective=name).objective for name in axes.get("objective", ["glove"])]
    unused = set.intersection(*(set(foreign_options(name)) for name in objectives))
    points = {}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        foreign = set(foreign_options(point.get("objective", "glove"))) - unused  # the unused are refused
        point = {name: value for name, value in point.items() if name not in foreign}
        checked = vars(CountSettings.take(point)) | vars(TrainSettings.take(point))
        point = {name: checked[name] for name in point}
        points[tuple(checked.items())] = point
    return list(points.values())


def _values(name: str, given: Any) -> list[Any]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise GloveError(f"{name} ({flag(name)}) has no values")
    return values


def label(settings: Mapping[str, Any], always: Collection[str] = ()) -> str:
    """A folder's name: the settings that are not defaults, so that it stays the same as a grid grows."""
    objective = settings.get("objective", "glove")
    defaults = (
        vars(CountSettings())
        | vars(TrainSettings(objective=objective))
        | {"objective": "glove", "dim": DEFAULT_DIM}
    )
    values = {name: settings.get(name, defaults[name]) for name in AXES}
    shown = {name: value for name, value in values.items() if name in always or value != defaults[name]}
    return "_".join(f"{name.replace('_', '-')}={text(value)}" for name, value in shown.items())


def text(value: Any) -> str:
    """Shortest and exact: 10.0 is "10"."""
    return "" if value is None else str(value).removesuffix(".0")
