"""The points of a grid, and their names."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from glove_jax._support.errors import GloveError
from glove_jax._support.options import flag
from glove_jax.counts.settings import WINDOWING, CountSettings
from glove_jax.model import probes
from glove_jax.model.models import PLAIN, Model
from glove_jax.model.objective import Objective
from glove_jax.model.objectives import OBJECTIVES, built_in_fields
from glove_jax.model.optimizer import as_pytree
from glove_jax.sweeps.names import LEADING, label
from glove_jax.sweeps.settings import SweepSettings
from glove_jax.training.config import readable
from glove_jax.training.keywords import field_options
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.recipe import Recipe, as_objective, name_of, options_of, with_options
from glove_jax.training.settings import DEFAULT_DIM, Launch, TrainSettings

MOST_POINTS = 10_000


class Point(NamedTuple):
    values: dict[str, Any]  # of the options that the call gave, with parts by their names
    recipe: Recipe

    @property
    def windowing(self) -> dict[str, Any]:
        return {name: self.values[name] for name in WINDOWING if name in self.values}


def axis_order(fields: Iterable[str] = ()) -> list[str]:
    """All that may vary, with users' own `fields`, ordered so that points with one layout come together."""
    return list(dict.fromkeys([*LEADING, *built_in_fields(), *fields, *TrainSettings.names()]))


def points_of(
    options: Mapping[str, Any], objective: Any, optimizer: Any, model: Any, pretrained: Pretrained | None
) -> list[Point]:
    """Every combination of the listed values, checked and without repeats.

    An option goes only to the objectives that read it, and a learning rate only to the default optimiser.
    """
    objectives = _objectives_by_name(objective)
    optimizers = _by_name("optimizer", optimizer, lambda own: None if own is None else as_pytree(own))
    models = _by_name("model", model, lambda own: PLAIN if own is None else Model(own))
    fields = field_options(options, list(objectives.values()), SweepSettings, Launch)
    listed = {"objective": list(objectives), "optimizer": list(optimizers), "model": list(models), **fields}
    listed |= {name: options[name] for name in (*WINDOWING, *TrainSettings.names()) if name in options}
    axes = {name: _values(name, listed[name]) for name in axis_order(fields) if name in listed}
    if (size := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise GloveError(f"the grid has {size:,} points, and the limit is {MOST_POINTS:,}")

    for name in fields:
        _check_distinct_names(name, axes[name])

    points, reads, unread = {}, _Reads(), set(fields)
    for combination in itertools.product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        own = objectives[values["objective"]]
        own = with_options(own, {name: values[name] for name in fields if name in options_of(own)})
        for name in fields:
            if name in reads(own):
                values[name] = readable(getattr(own, name))
                unread.discard(name)
            else:
                del values[name]
        if optimizers[values["optimizer"]] is not None and None in optimizers.values():
            values.pop("learning_rate", None)
        settings = TrainSettings.take(values)
        values |= {name: value for name, value in vars(settings).items() if name in values}
        values |= {name: value for name, value in vars(CountSettings.take(values)).items() if name in values}
        names = {
            part: values[part] for part in ("objective", "optimizer", "model") if values[part] is not None
        }
        recipe = Recipe(
            settings, own, optimizers[values["optimizer"]], models[values["model"]], pretrained, names
        )
        points.setdefault(tuple(values.items()), Point(values, recipe))
    if unread:
        name = min(unread)
        raise GloveError(
            f"{name} ({flag(name)}) does not apply: --objective {','.join(objectives)} never reads it"
        )
    return list(points.values())


def _check_distinct_names(axis: str, values: list[Any]) -> None:
    """A point is known by its values' names, and every lambda has the same one."""
    named: dict[Any, Any] = {}
    for value in values:
        first = named.setdefault(name := readable(value), value)
        if first is not value and not (np.isscalar(value) and first == value):
            raise GloveError(
                f"two values of {axis} are both called {name}: pass a dict of objectives by name"
            )


class _Reads:
    """The fields that an objective reads. They depend only on its class and its static fields."""

    def __init__(self) -> None:
        self._known: dict[Any, set[str]] = {}

    def __call__(self, objective: Objective) -> set[str]:
        if (structure := jax.tree.structure(objective)) not in self._known:
            self._known[structure] = probes.fields_read(objective)
        return self._known[structure]


def _objectives_by_name(given: Any) -> dict[str, Objective]:
    if isinstance(given, Mapping):
        return _by_name("objective", given, as_objective)  # type: ignore[return-value]
    named: dict[str, Objective] = {}
    for objective in map(as_objective, _values("objective", given)):
        if named.setdefault(name := name_of(objective), objective) != objective:
            raise GloveError(f"two objectives are both called {name}: pass a dict of them by name")
    return named


def _by_name(part: str, given: Any, convert: Callable[[Any], Any]) -> dict[str | None, Any]:
    """One that is given alone has no name."""
    if isinstance(given, list):
        raise GloveError(f"to sweep {part}, pass a dict of them by name, and not a list")
    if not isinstance(given, Mapping):
        return {None: convert(given)}
    if not all(isinstance(name, str) and name for name in given):
        raise GloveError(f"the keys of {part} must be names, not {list(given)!r:.60}")
    return {name: convert(value) for name, value in given.items()}


def _values(name: str, given: Any) -> list[Any]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise GloveError(f"{name} ({flag(name)}) has no values")
    return values


def run_name(point: Point, left_out: Collection[str] = (), with_epochs: bool = False) -> str:
    """A folder's name: the settings that are not defaults, so that it stays the same as a grid grows."""
    objective = point.recipe.objective
    fields = {name: readable(value) for name, value in options_of(objective).items()}
    defaults = vars(CountSettings()) | vars(TrainSettings()) | {"objective": "glove", "dim": DEFAULT_DIM}
    defaults |= {"sample": objective.default_sample, "optimizer": None, "model": None}
    if type(objective) in OBJECTIVES.values():  # a user's fields are all shown, and so are GloVe's main two
        defaults |= options_of(type(objective)()) | {"x_max": None, "alpha": None}
    values = point.values | fields | {"dim": point.recipe.dim, "epochs": None}
    shown = {name: value for name, value in values.items() if value not in (None, defaults.get(name))}
    if with_epochs:
        shown["epochs"] = point.recipe.settings.epochs
    return label({name: shown[name] for name in axis_order(fields) if name in shown and name not in left_out})
