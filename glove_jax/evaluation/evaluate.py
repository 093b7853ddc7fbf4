"""Score vectors on benchmarks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from glove_jax.errors import GloveError
from glove_jax.evaluation.analogies import score_analogies
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.policy import Case, Missing, Policy, Prepared
from glove_jax.evaluation.scores import Comparison, Scores
from glove_jax.evaluation.similarity import score_similarity
from glove_jax.exchange import Source, load
from glove_jax.files import PathLike
from glove_jax.vectors.geometry import Method

Set = TypeVar("Set", AnalogySet, SimilaritySet)
Sets = PathLike | Set | Iterable[PathLike | Set] | None


def read_benchmarks(
    analogies: Sets[AnalogySet] = None, similarity: Sets[SimilaritySet] = None
) -> tuple[list[AnalogySet], list[SimilaritySet]]:
    """Read names and files now, to find their faults early or to pass them to `evaluate` many times."""
    seen: Counter[str] = Counter()

    def distinct(benchmark: Any) -> Any:  # scores are looked up by name, and two files may share one
        seen[benchmark.name] += 1
        repeat = seen[benchmark.name]
        return benchmark if repeat == 1 else replace(benchmark, name=f"{benchmark.name} ({repeat})")

    return [*map(distinct, _read(analogies, AnalogySet))], [*map(distinct, _read(similarity, SimilaritySet))]


def evaluate(
    vectors: Source,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    *,
    case: Case = "fold",
    missing: Missing = "skip",
    normalize_columns: bool = False,
    method: Method = "add",
) -> Scores:
    """Score vectors, each benchmark with its coverage and a 95% confidence interval.

    Args:
        vectors: Vectors, or anything that `load` reads.
        analogies, similarity: A name such as "google", a file, a set already read, or a list of those.
        case: "fold" matches words in any letter case, and uses the vector of the most frequent form.
            "keep" matches exactly.
        missing: "skip" leaves out a question or pair with an unknown word. "fail" counts the question
            as wrong, and gives the pair a cosine of 0.
        normalize_columns: First scale each dimension to length 1 across the vocabulary, as the paper
            does for its similarity scores.
        method: "add" for 3CosAdd, "mul" for 3CosMul.
    """
    policy = Policy(case, missing, normalize_columns, method)
    questions, pairs = read_benchmarks(analogies, similarity)
    if not questions and not pairs:
        raise GloveError("name a benchmark, such as --analogies google or --similarity wordsim353")
    prepared = Prepared(load(vectors), policy)
    return Scores(
        [score_analogies(prepared, benchmark) for benchmark in questions],
        [score_similarity(prepared, benchmark) for benchmark in pairs],
        policy,
        len(prepared.matrix),
    )


def compare(
    vectors: Mapping[str, Source] | Iterable[tuple[str, Source]],
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    **policy: Any,
) -> Comparison:
    """`evaluate` several named sets of vectors, one at a time, into one table."""
    benchmarks = read_benchmarks(analogies, similarity)
    named: Any = vectors.items() if isinstance(vectors, Mapping) else vectors
    if not (scores := {name: evaluate(source, *benchmarks, **policy) for name, source in named}):
        raise GloveError("there are no vectors to compare")
    return Comparison(scores)


def _read(sources: Any, kind: type[Set]) -> list[Set]:
    several = isinstance(sources, Iterable) and not isinstance(sources, str)
    return list(map(kind.load, sources if several else [] if sources is None else [sources]))
