"""Flags made from the settings' dataclasses, so that each option is declared once."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any

from glove_jax._support.options import Options, flag
from glove_jax.cli.parser import Parser

CORPUS_HELP = "text or a table (plain or compressed), a folder, - for standard input, or a name: text8"
INPUT_HELP = "a corpus, a counts folder, or Stanford's cooccurrence file (.bin) with --vocab"


def _list_of(kind: type) -> Callable[[str], list[Any]]:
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
        rule = option.metadata["rule"]
        if rule.kind is bool:  # a switch, which is off unless it is given
            section.add_argument(
                flag(option.name), action="store_true", default=argparse.SUPPRESS, help=rule.help
            )
            continue
        default = "" if option.default is None else f" (default: {option.default})"
        metavar = rule.metavar or "|".join(rule.choices) or ("N" if rule.kind is int else "X")
        section.add_argument(
            flag(option.name),
            type=_list_of(rule.kind) if option.name in lists else rule.kind,
            action="extend" if option.name in lists else "store",
            default=argparse.SUPPRESS,
            metavar=metavar + ",..." * (option.name in lists),
            help=(rule.help + default).replace("%", "%%"),
        )
    return section


def given(args: argparse.Namespace, *groups: type[Options]) -> dict[str, Any]:
    """The options of these groups that the user gave."""
    return {name: value for group in groups for name, value in group.among(vars(args)).items()}
