"""Flags made from the settings' dataclasses, so that each option is declared once."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any

from glove_jax._support.options import Options, Rule, flag
from glove_jax.cli.parser import Parser

CORPUS_HELP = "text or a table (plain or compressed), a folder, - for standard input, or a name: text8"
INPUT_HELP = "a corpus, a counts folder, or Stanford's cooccurrence file (.bin) with --vocab"


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        return [kind(item.strip()) for item in text.split(",")]

    comma_separated.__name__ = f"comma-separated {kind.__name__}"  # argparse's errors quote this
    return comma_separated


def add_flags(
    parser: Parser,
    title: str,
    group: type[Options],
    lists: Collection[str] = (),
    apart_from: type[Options] = Options,
) -> Any:
    """Add a flag for each option, and return their section. Those in `lists` take several values."""
    section = parser.add_argument_group(title)
    for option in fields(group)[len(fields(apart_from)) :]:
        default = "" if option.default is None or option.default is False else f" (default: {option.default})"
        add_flag(section, option.name, option.metadata["rule"], default, option.name in lists)
    return section


def add_flag(section: Any, name: str, rule: Rule, default: str, is_list: bool) -> None:
    """`default` ends its help."""
    metavar = rule.metavar or "|".join(rule.choices) or ("N" if rule.kind is int else "X")
    kind: dict[str, Any] = {"type": rule.kind, "metavar": metavar}
    if rule.kind is bool and is_list:
        kind = {
            "type": _list_of(yes_or_no),
            "action": "extend",
            "nargs": "?",
            "const": [True],
            "metavar": "no,yes",
        }
    elif rule.kind is bool:  # a switch, which is off unless it is given
        kind = {"action": "store_true"}
    elif is_list:
        kind = {"type": _list_of(rule.kind), "action": "extend", "metavar": f"{metavar},..."}
    section.add_argument(
        flag(name), default=argparse.SUPPRESS, help=(rule.help + default).replace("%", "%%"), **kind
    )


def yes_or_no(text: str) -> bool:
    return ["no", "false", "0", "yes", "true", "1"].index(text.lower()) >= 3


def given(args: argparse.Namespace, *groups: type[Options]) -> dict[str, Any]:
    """The options of these groups that the user gave."""
    return {name: value for group in groups for name, value in group.among(vars(args)).items()}
