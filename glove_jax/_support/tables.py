"""Results as a table that shows well in a terminal and in a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Self


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. The first column is aligned left and the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    @classmethod
    def of_facts(cls, facts: Mapping[str, object], caption: str) -> Self:
        """A name and a value to each row, leaving out the values that are None."""
        shown = {name: value for name, value in facts.items() if value is not None}
        formats: dict[type, str] = {int: "{:,}", float: "{:.5g}"}
        return cls((), [(name, formats.get(type(v), "{}").format(v)) for name, v in shown.items()], caption)

    def __str__(self) -> str:
        rows = [row for row in (self.header, *self.rows) if row]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in rows
        ]
        return "\n".join([self.caption, *lines] if self.caption else lines)

    def html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return (  # the classes keep MathJax from reading words such as "$" as mathematics
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(self.caption)}</caption>'
            f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"
        )


class Tabular:
    """Gives a class with a `table` method its text and notebook displays."""

    def table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().html()
