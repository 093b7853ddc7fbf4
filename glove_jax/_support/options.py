"""Settings declared once, as dataclass fields, for Python calls and the command line alike."""

import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from glove_jax._support.errors import GloveError, suggestion


@dataclass(frozen=True)
class Rule:
    """The values that an option takes."""

    kind: type
    help: str
    choices: tuple[str, ...] = ()
    least: float = -math.inf
    most: float = math.inf
    metavar: str | None = None

    def check(self, name: str, value: Any) -> Any:
        """Return `value` as a plain bool, int, float or str."""
        if self.kind is str:
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            valid = isinstance(value, str) and (not self.choices or value in self.choices)
            wanted = " or ".join(self.choices) or "text"
        elif self.kind is bool:
            valid, wanted = value in (True, False), "True or False"
        else:
            family: Any = numbers.Integral if self.kind is int else numbers.Real
            valid = isinstance(value, family)
            valid = valid and not isinstance(value, bool) and self.least <= value <= self.most
            wanted = "a whole number" if self.kind is int else "a number"
            wanted += f" from {self.least:g}"
            wanted += f" to {self.most:g}" if self.most < math.inf else " up"
        if not valid:
            raise GloveError(f"{name} ({flag(name)}) must be {wanted}, not {value!r}")
        return self.kind(value)


def option(default: Any, kind: type, help: str, **limits: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(kind, help, **limits)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, checked when it is made."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is not None or option.default is not None:
                object.__setattr__(self, option.name, option.metadata["rule"].check(option.name, value))

    @classmethod
    def names(cls) -> list[str]:
        return [option.name for option in fields(cls)]

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the given options that belong to this group."""
        return {name: given[name] for name in cls.names() if name in given}

    @classmethod
    def take(cls, given: Mapping[str, Any]) -> Self:
        return cls(**cls.among(given))


def refuse_unknown(given: Mapping[str, Any], *groups: type[Options]) -> None:
    known = [name for group in groups for name in group.names()]
    for name in given:
        if name not in known:
            raise GloveError(f"unknown option {name!r}{suggestion(name, known)}")


def differences(before: Mapping[str, Any], now: Mapping[str, Any], ignoring: str = "") -> str:
    """Name the settings that changed, or return "" if none did."""
    changed = [name for name in before if name in now and name != ignoring and before[name] != now[name]]
    return ", ".join(f"{name} {before[name]} (now {now[name]})" for name in changed)
