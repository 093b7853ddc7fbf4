"""Continuing a run that was begun in format 1, under the recipe that it began with.

That format had no weight decay, and no probes: it knew a user's loss and optimiser by their traces.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import xxhash

from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax._support.progress import log
from glove_jax.model import constants
from glove_jax.model.objective import Cell, Function
from glove_jax.model.params import Params
from glove_jax.sharding.layout import minibatches_for
from glove_jax.training.recipe import Recipe, name_of

Config = dict[str, Any]


def began(config: Config) -> bool:
    return (
        config.get("begun_in_format", config.get("version")) == 1 and config["settings"]["method"] == "train"
    )


def began_any_in(sweep: Path) -> bool:
    """New points must then be trained as the old ones were, or the table would compare two recipes."""
    return any(RUN_MANIFEST.marks(run) and began(RUN_MANIFEST.read(run)) for run in sweep.iterdir())


def without_decay(recipe: Recipe) -> Recipe:
    """Unless the user asks for some."""
    return replace(recipe, settings=replace(recipe.settings, weight_decay=recipe.settings.weight_decay or 0))


def with_its_defaults(recipe: Recipe) -> Recipe:
    return without_decay(
        replace(recipe, settings=replace(recipe.settings, init=recipe.settings.init or "fitted"))
    )


def upgraded(stored: Config, recipe: Recipe, now: Config) -> Config:
    """A stored config in format 2's terms. A part whose fingerprint still holds gets the probes of `now`."""
    if stored["version"] > 1:
        return stored
    settings, prints, counts = dict(stored["settings"]), stored["fingerprints"], stored["counts"]
    minibatches_text, together = prints["steps"].removesuffix(" to an update").rsplit(", ", 1)
    updates = minibatches_for(counts["words"], counts["cells"]) // int(together)
    settings |= {"init": "fitted", "updates": updates, "weight_decay": 0.0, "tied": False, "subwords": False}
    if settings["objective"] == "custom":  # these chose its init, which is past
        settings |= {"x_max": None, "alpha": None, "target": None}

    same = {name: prints[name] == own for name, own in _fingerprints(recipe).items()}
    if any(stored["versions"][name] != now["versions"][name] for name in ("jax", "optax")):
        for name in same:
            if not same[name] and _is_trace(prints[name]) and _is_trace(_fingerprints(recipe)[name]):
                log.warning(
                    f"warning: this run knows its {name} by another JAX's trace, so take care it is the same"
                )
                same[name] = True
    return stored | {
        "settings": settings,
        "fingerprints": {name: prints[name] for name in now["fingerprints"]},
        "constants": {}
        if minibatches_text == _minibatches_text()
        else {"fewest_minibatches": minibatches_text},
        "probes": {name: now["probes"][name] if same[name] else "nan" for name in same} | {"model": ""},
    }


def _minibatches_text() -> str:
    return (
        f"at least {constants.FEWEST_MINIBATCHES}, {constants.CELLS_PER_WORD_AND_MINIBATCH} cells a word, "
        f"density {constants.TILE_DENSITY}, {constants.SHUFFLED_GROUPS} groups, "
        f"{constants.NOISE_SAMPLES} samples"
    )


def _fingerprints(recipe: Recipe) -> dict[str, str]:
    objective, optimizer = recipe.objective, recipe.own_optimizer
    found = {"objective": name_of(objective), "optimizer": f"adagrad, biases at {constants.BIAS_RATE}"}
    if isinstance(objective, Function):
        block = jnp.ones((2, 3, 4), jnp.float32)
        both = jax.value_and_grad(lambda s, cell: objective(s, cell).sum())
        found["objective"] = _trace(both, block, Cell(block, block, block))
    if optimizer is not None:
        params = Params(*(jnp.ones(shape, jnp.float32) for shape in ((3, 2), (3, 2), (3,), (3,))))
        found["optimizer"] = _trace(
            lambda p, s: (optimizer.init(p), optimizer.update(p, s, p)), params, optimizer.init(params)
        )
    return found


def _trace(function: Any, *example: Any) -> str:
    program = jax.jit(lambda *args: function(*args)).lower(*example).as_text()
    return xxhash.xxh3_128_hexdigest(program.encode())


def _is_trace(fingerprint: str) -> bool:
    return len(fingerprint) == 32 and fingerprint.isalnum()
