"""Settings as text, in the names of folders and in tables."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from glove_jax.counts.settings import WINDOWING

LEADING = (*WINDOWING, "objective", "optimizer", "model", "sample", "dim", "epochs")  # the first axes


def label(settings: Mapping[str, Any]) -> str:
    """Such as "x-max=10_alpha=0.5". A user's names are quoted, so that they stay within one folder's."""
    return "_".join(f"{name.replace('_', '-')}={quote(text(value), '+')}" for name, value in settings.items())


def is_in_label(setting: str, name: str) -> bool:
    return f"_{label({setting: ''})}" in f"_{name}"


def text(value: Any) -> str:
    """Shortest and exact: 10.0 is "10"."""
    return "" if value is None else value if isinstance(value, str) else str(value).removesuffix(".0")
