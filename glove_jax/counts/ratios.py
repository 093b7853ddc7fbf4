"""Ratios of co-occurrence probabilities, from which the paper derives its model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.checks import check_positive
from glove_jax._support.tables import Table, Tabular

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Ratios(Tabular):
    """P(k | a) = X[a, k] / X[a].sum() and P(k | b), for each probe word k."""

    a: str
    b: str
    probes: list[str]
    given_a: Floats
    given_b: Floats

    @property
    def ratio(self) -> Floats:
        """P(k | a) / P(k | b): infinite if k is never near b, and NaN if it is near neither."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.given_a / self.given_b

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"word": word, "given_a": p, "given_b": q, "ratio": p / q if q else None}
            for word, p, q in zip(self.probes, self.given_a.tolist(), self.given_b.tolist(), strict=True)
        ]

    def table(self) -> Table:
        rows = zip(self.probes, self.given_a, self.given_b, self.ratio, strict=True)
        header = ("k", f"P(k | {self.a})", f"P(k | {self.b})", "ratio")
        return Table(header, [(word, f"{p:.2e}", f"{q:.2e}", f"{r:.3g}") for word, p, q, r in rows])


def most_telling(row_a: Floats, row_b: Floats, top: int) -> list[int]:
    """The contexts that most favour a, then those that most favour b.

    The largest raw ratios are accidents of words seen once. So each row first gains one occurrence
    of every context, shared between the two rows in proportion to their totals.
    """
    check_positive("top", top)
    prior = 2 / (row_a.sum() + row_b.sum())
    lean = np.log((row_a / row_a.sum() + prior) / (row_b / row_b.sum() + prior))
    order = np.argsort(-lean, kind="stable")
    return [*order[lean[order] > 0][:top].tolist(), *order[lean[order] < 0][-top:].tolist()]
