"""What the commands share: a parser with one-line errors, and printing a result."""

import argparse
import json
from collections.abc import Callable
from typing import Any, NoReturn

from glove_jax._support.errors import suggestion

Commands = argparse._SubParsersAction


class Parser(argparse.ArgumentParser):
    """Takes no abbreviated flags, and names a misspelt one in a single line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.add_later: Callable[[], None] | None = None  # for flags that need a slow import

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.add_later:
            self.add_later()
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flag = unknown[0].partition("=")[0]
            self.error(f"unknown argument {flag}{suggestion(flag, self._option_string_actions)}")
        return parsed, unknown


def add_command(commands: Commands, name: str, run: Callable[[argparse.Namespace], None]) -> Parser:
    """Add a command whose help is the docstring of `run`. Every command takes --json."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON value")
    parser.set_defaults(run=run)
    return parser


def show(args: argparse.Namespace, text: object, value: Any) -> None:
    """Print a result: `value` as JSON under --json, and `text` otherwise."""
    print(json.dumps(value, allow_nan=False) if args.json else text)
