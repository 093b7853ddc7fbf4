"""Sorting out the keywords of `train` and `sweep`."""

from collections.abc import Mapping, Sequence
from typing import Any

from glove_jax._support.errors import GloveError, suggestion
from glove_jax._support.options import Options
from glove_jax._support.progress import log
from glove_jax.counts.settings import CountSettings
from glove_jax.model.objective import Function, Objective, fields_of
from glove_jax.model.objectives import Glove, built_in_fields
from glove_jax.training.recipe import name_of, options_of
from glove_jax.training.settings import Execution, TrainSettings

# The arguments that are not options. No objective may have a field of one of these names.
ARGUMENTS = (
    *("source", "out", "objective", "optimizer", "model", "init_from"),
    *("analogies", "similarity", "on_epoch", "mesh", "options"),
)
COLUMNS = ("run", "method", "precision", "status", "loss", "seconds", "path", "words")  # nor of these


def given_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """From a call's `locals()`: its named options that are not None, and its `**options`."""
    if arguments["mesh"] is not None and arguments["devices"]:
        raise GloveError("give either mesh or devices, not both")
    named = {name: value for name, value in arguments.items() if name not in ARGUMENTS and value is not None}
    return named | arguments["options"]


def field_options(
    options: Mapping[str, Any], objectives: Sequence[Objective], *groups: type[Options]
) -> dict[str, Any]:
    """The options that are fields of an objective. One that no objective or group knows is refused."""
    others = [name for group in (TrainSettings, Execution, CountSettings, *groups) for name in group.names()]
    fields = list(built_in_fields())
    for objective in objectives:
        if clash := set(options_of(objective)) & {*others, *ARGUMENTS, *COLUMNS}:
            raise GloveError(
                f"{name_of(objective)} has a field {clash.pop()!r}, a name that is taken: rename it"
            )
        fields += options_of(objective)
    for name in options:
        if name not in (known := [*others, *fields]):
            if any(hasattr(objective, name) for objective in objectives):
                raise GloveError(
                    f"{name} is not a field of the objective: annotate it, as in `{name}: float`"
                )
            raise GloveError(f"unknown option {name!r}{suggestion(name, known)}")
    found = {name: value for name, value in options.items() if name in fields}
    if all(isinstance(objective, Function) for objective in objectives):
        # A function is often called with the settings of the GloVe run that it is compared with.
        for name in fields_of(Glove()):
            if isinstance(found.get(name), str | int | float):
                log.warning(f"warning: {name}={found.pop(name)!r} has no effect, as a function never sees it")
    return found
