"""The built-in objectives.

Every file here is imported. A class in one that is declared as `class Mine(Objective, name="mine")` becomes
`--objective mine`, and each of its fields that is declared with `option` becomes a flag.
"""

import dataclasses
import pkgutil
from importlib import import_module
from typing import Any

from glove_jax.model.objective import OBJECTIVES
from glove_jax.model.objectives.glove import Glove
from glove_jax.model.objectives.skip_gram import IvLBL, SkipGram
from glove_jax.model.objectives.softmax import Softmax

for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")

__all__ = ["OBJECTIVES", "Glove", "IvLBL", "SkipGram", "Softmax", "built_in_fields"]


def built_in_fields() -> dict[str, dict[str, dataclasses.Field[Any]]]:
    """For each field's name, its declaration in each objective that has it."""
    found: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for name, kind in OBJECTIVES.items():
        for field in dataclasses.fields(kind):  # type: ignore[arg-type]
            found.setdefault(field.name, {})[name] = field
    return found
