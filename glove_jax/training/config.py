"""config.json: a recipe and its counts, in a form that people can read and a resume can compare."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from glove_jax._support.manifests import RUN_MANIFEST, has_saved
from glove_jax.model import constants, probes
from glove_jax.model.models import PLAIN
from glove_jax.model.objective import Objective
from glove_jax.model.objectives import built_in_fields
from glove_jax.runs.folder import carried_over, versions
from glove_jax.training import format_1
from glove_jax.training.recipe import Recipe, name_of, options_of

Config = dict[str, Any]


def config_for(
    recipe: Recipe, counts: dict[str, Any], fingerprint: str, folder: Path | None
) -> tuple[Recipe, Config]:
    """The recipe that the run in `folder` goes on with, and its config. A different recipe is refused.

    Args:
        counts: The summary of the counts, whose `fingerprint` follows.
    """
    before = RUN_MANIFEST.read(folder) if folder and RUN_MANIFEST.marks(folder) else None
    if not (folder and before and has_saved(folder, before) and format_1.began(before)):
        return recipe, carried_over(folder, described(recipe, counts, fingerprint))
    recipe = format_1.with_its_defaults(recipe)
    config = described(recipe, counts, fingerprint) | {"begun_in_format": 1}
    return recipe, carried_over(folder, config, before=format_1.upgraded(before, recipe, config))


def described(recipe: Recipe, counts: dict[str, Any], fingerprint: str) -> Config:
    trained, fixed = recipe.variable_shapes(counts["words"])
    own_optimizer, own_model = recipe.own_optimizer, recipe.model is not PLAIN
    return {
        "settings": {"method": "train", **settings_of(recipe, counts), "precision": constants.PRECISION},
        "counts": counts,
        "fingerprints": {
            "counts": fingerprint,
            "starting_vectors": recipe.pretrained and recipe.pretrained.fingerprint,
        },
        "constants": constants.recorded(),
        "probes": {
            "objective": probes.of_objective(recipe.objective),
            "optimizer": "" if own_optimizer is None else probes.of_optimizer(own_optimizer, trained),
            "model": probes.of_model(recipe.model, trained, fixed) if own_model else "",
        },
        "versions": versions("jax", "jaxlib", "optax", "flax", "orbax-checkpoint"),
    }


def settings_of(recipe: Recipe, counts: dict[str, Any]) -> dict[str, Any]:
    """As a run or a sweep shows them. The fields of other built-in objectives are None."""
    given, words = recipe.settings, counts["words"]
    fields = {name: readable(value) for name, value in options_of(recipe.objective).items()}
    return {
        "dim": recipe.dim,
        "epochs": given.epochs,
        "objective": name_of(recipe.objective),
        **dict.fromkeys(built_in_fields()) | fields,
        "sample": recipe.sample,
        "optimizer": _optimizer_text(recipe, words),
        "learning_rate": recipe.learning_rate,
        "updates": recipe.updates(words, counts["cells"]),
        "weight_decay": given.weight_decay,
        "model": _module_text(recipe.own_model.module),
        "tied": given.tied,
        "subwords": given.subwords,
        "init": recipe.init,
        "seed": given.seed,
        "anchor": given.anchor,
        **recipe.names,
    }


def readable(value: Any) -> Any:
    """As JSON can hold it, and the same in every process."""
    if isinstance(value, np.ndarray | jax.Array):
        return value.item() if value.ndim == 0 else f"{value.dtype}{list(value.shape)}"
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Objective):
        return _call_text(name_of(value), options_of(value))
    if isinstance(value, tuple):
        return ", ".join(str(readable(part)) for part in value)
    return getattr(value, "__name__", type(value).__name__)


def _module_text(module: Any) -> str | None:
    """Such as "LowRank(rank=8)"."""
    if module is None:
        return None
    fields = [name for name in module.__dataclass_fields__ if name not in ("parent", "name")]
    return _call_text(type(module).__name__, {name: getattr(module, name) for name in fields})


def _call_text(name: str, arguments: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={readable(value)}' for key, value in arguments.items())})"


def _optimizer_text(recipe: Recipe, words: int) -> str:
    """A transformation has no name, but its state does: optax.adam's is "custom: ScaleByAdam"."""
    if recipe.own_optimizer is None:
        return "adagrad"
    state = jax.eval_shape(lambda trained: recipe.optimizer().init(trained), recipe.variable_shapes(words)[0])
    kinds = dict.fromkeys(
        name.removesuffix("State") for name in _class_names(state) if name.endswith("State")
    )
    kinds.pop("Empty", None)
    return f"custom: {', '.join(kinds)}" if kinds else "custom"


def _class_names(node: Any) -> Iterator[str]:
    yield type(node).__name__
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, tuple | list) else ():
        yield from _class_names(child)
