"""From runs to the rows of a table, and which of their settings are its axes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from glove_jax.counts.settings import WINDOWING
from glove_jax.runs import Run
from glove_jax.sweeps.names import LEADING, is_in_label
from glove_jax.training.settings import TrainSettings

Row = dict[str, Any]

INPUT = "input"  # a column that tells runs apart if they were given other counts or starting vectors
CONFOUNDED = (
    "Each point's init, accumulator and weight decay are fitted to its own loss, and add to its score.\n"
    "To compare the losses alone, use --init random."
)
FORMAT_1 = {
    "init": "fitted",
    "weight_decay": 0.0,
    "tied": False,
    "subwords": False,
}  # settings that it did not record


class Score(NamedTuple):
    value: float | None
    covered: str | None = None  # such as "24 of 25"
    fingerprint: str | None = None  # of the benchmark's content


class Outcome(NamedTuple):
    """What has become of a point."""

    name: str
    status: str  # "finished", "diverged" or "unfinished"
    run: Run
    scores: dict[str, Score]

    @property
    def settings(self) -> Row:
        config = self.run.config
        found = {name: config["counts"].get(name) for name in WINDOWING} | config["settings"]
        found |= {name: value for name, value in FORMAT_1.items() if name not in found}
        return {name: value for name, value in found.items() if name not in ("method", "precision")}


def setting_names(outcomes: Sequence[Outcome]) -> list[str]:
    names = dict.fromkeys([*LEADING, *(name for outcome in outcomes for name in outcome.settings)])
    inputs = {(*map(own.settings.get, WINDOWING), _input(own)) for own in outcomes}
    texts = {json.dumps(list(map(own.run.config["counts"].get, ("words", "tokens")))) for own in outcomes}
    differ = len(texts) > 1 or len(inputs) > len({pair[:-1] for pair in inputs})
    return [INPUT, *names] if differ else list(names)


def _input(outcome: Outcome) -> str:
    prints = outcome.run.config["fingerprints"]
    return " ".join(prints[name][:8] for name in ("counts", "starting_vectors") if prints.get(name))


def rows_of(outcomes: Sequence[Outcome], benchmarks: Sequence[str]) -> tuple[list[Row], list[str]]:
    """The rows, and the names of their benchmarks."""
    settings, scores = setting_names(outcomes), _by_column(outcomes)
    benchmarks = list(dict.fromkeys([*benchmarks, *(name for own in scores for name in own)]))
    decay_is_swept = len({outcome.settings["weight_decay"] for outcome in outcomes}) > 1
    rows = []
    for outcome, own in zip(outcomes, scores, strict=True):
        values = outcome.settings | {INPUT: _input(outcome)}
        summary = outcome.run.summary() if outcome.status == "finished" else {}
        if summary and not decay_is_swept:  # its default is known only once the run has begun
            values["weight_decay"] = summary.get("weight_decay", 0.0)
        rows.append(
            {
                "run": outcome.name,
                **{name: values.get(name) for name in settings},
                "status": outcome.status,
                **{name: summary.get(name) for name in ("loss", "seconds")},
                **{name: own.get(name, Score(None)).value for name in benchmarks},
                **{f"{name} covered": own.get(name, Score(None)).covered for name in benchmarks},
            }
        )
    return rows, benchmarks


def _by_column(outcomes: Sequence[Outcome]) -> list[dict[str, Score]]:
    """Scores on a benchmark that was edited between two commands get columns of their own."""
    editions: dict[str, list[str]] = {}

    def column(name: str, fingerprint: str | None) -> str:
        known = editions.setdefault(name, [])
        if fingerprint and fingerprint not in known:
            known.append(fingerprint)
        return f"{name} ({fingerprint[:6]})" if fingerprint and fingerprint != known[0] else name

    return [{column(name, s.fingerprint): s for name, s in own.scores.items()} for own in outcomes]


def axes_of(rows: Sequence[Row], settings: Sequence[str]) -> list[str]:
    """The settings that were varied, as opposed to defaults that followed them and fields that some lack."""

    def was_varied(name: str) -> bool:
        given = [row for row in rows if is_in_label(name, row["run"])]
        values = {json.dumps(row[name]) for row in rows if row[name] is not None or not _is_field(name)}
        return len(values) > 1 and (
            bool(given) or name in (INPUT, "epochs", "optimizer", "model", *WINDOWING)
        )

    return [name for name in settings if name != "seed" and was_varied(name)]


def _is_field(name: str) -> bool:
    """Of an objective."""
    return name not in (INPUT, *LEADING, *TrainSettings.names())


def note_for(axes: Sequence[str], inits: Iterable[str]) -> str:
    compares_losses = any(name == "objective" or _is_field(name) for name in axes) and "init" not in axes
    return CONFOUNDED if compares_losses and set(inits) & {"fitted", "spectral"} else ""
