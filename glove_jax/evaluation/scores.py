"""The results of an evaluation, as tables and as JSON."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from glove_jax._support.tables import Table, Tabular
from glove_jax.evaluation.analogies import AnalogyScore
from glove_jax.evaluation.ner.score import EntityScore
from glove_jax.evaluation.policy import Policy
from glove_jax.evaluation.similarity import SimilarityScore

Score = AnalogyScore | SimilarityScore | EntityScore
_MEANING = "Accuracy, Spearman's rho or entity F1 (x 100)"
_COMPOSED = "Subwords give vectors to the unseen words of pairs and sentences"


@dataclass(frozen=True, repr=False)
class Scores(Tabular):
    """One set of vectors on several benchmarks.

    `words` is the size of the vocabulary searched, and `composed` is whether subwords stood in for others.
    """

    analogies: list[AnalogyScore]
    similarity: list[SimilarityScore]
    ner: list[EntityScore]
    policy: Policy
    words: int
    composed: bool = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> dict[str, float | None]:
        """Each benchmark's accuracy, correlation or F1, by its name."""
        return {score.name: _value(score) for score in (*self.analogies, *self.similarity, *self.ner)}

    def rows(self, sections: bool) -> list[tuple[str, Score]]:
        """Every score with its label, indented under the benchmark that it is part of."""
        rows: list[tuple[str, Score]] = []
        for score in self.analogies:
            parts = score.groups + (score.sections if sections and len(score.sections) > 1 else ())
            rows += [(score.name, score), *((f"  {part.name}", part) for part in parts)]
        rows += [(score.name, score) for score in self.similarity]
        for score in self.ner:
            gain = replace(score, f1=score.f1 - score.discrete, interval=score.gain_interval)
            rows += [(score.name, score), ("  gain from the vectors", gain)]
        return rows

    def table(self) -> Table:
        rows = [(label, *_cells(score)) for label, score in self.rows(sections=True)]
        caption = f"{_MEANING} over {self.words:,} words\nPolicy: {self.policy}"
        if self.composed:
            caption += f"\n{_COMPOSED}"
        return Table(("benchmark", "score", "95% interval", "covered"), rows, caption)


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """Several sets of vectors, by name, on the same benchmarks."""

    scores: dict[str, Scores]

    def to_json(self) -> list[dict[str, Any]]:
        return [{"vectors": name} | scores.to_json() for name, scores in self.scores.items()]

    def table(self) -> Table:
        columns = [scores.rows(sections=False) for scores in self.scores.values()]
        rows = [
            (row[0][0], *("{} ({}) {}".format(*_cells(score)) for _, score in row))
            for row in zip(*columns, strict=True)
        ]
        rows.append(("words", *(f"{scores.words:,}" for scores in self.scores.values())))
        policy = next(iter(self.scores.values())).policy
        caption = f"{_MEANING}, each with its 95% interval and coverage\nPolicy: {policy}"
        if composed := [name for name, scores in self.scores.items() if scores.composed]:
            caption += f"\n{_COMPOSED} for {', '.join(composed)}"
        return Table(("benchmark", *self.scores), rows, caption)


def _value(score: Score) -> float | None:
    if isinstance(score, EntityScore):
        return score.f1
    return score.accuracy if isinstance(score, AnalogyScore) else score.spearman


def _cells(score: Score) -> tuple[str, str, str]:
    value = _value(score)
    interval = " to ".join(f"{100 * end:.1f}" for end in score.interval or ())
    return (
        "n/a" if value is None else f"{100 * value:.1f}",
        interval or "n/a",
        f"{score.covered}/{score.total}",
    )
