"""Checks of the arguments that queries, readers and benchmarks share."""

from collections.abc import Collection
from numbers import Integral

from glove_jax._support.errors import GloveError


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise GloveError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def check_positive(name: str, value: int) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise GloveError(f"{name} must be a whole number above 0, not {value!r}")
