"""Score vectors on benchmarks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax.evaluation.analogies import score_analogies
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.ner.conll import EntitySet
from glove_jax.evaluation.ner.score import score_entities
from glove_jax.evaluation.policy import Case, Missing, Policy, Prepared
from glove_jax.evaluation.scores import Comparison, Scores
from glove_jax.evaluation.similarity import score_similarity
from glove_jax.runs.loading import VectorsLike, load
from glove_jax.vectors.geometry import Method

Set = TypeVar("Set", AnalogySet, SimilaritySet, EntitySet)
Sets = PathLike | Set | Iterable[PathLike | Set] | None


def read_benchmarks(
    analogies: Sets[AnalogySet] = None, similarity: Sets[SimilaritySet] = None
) -> tuple[list[AnalogySet], list[SimilaritySet]]:
    """Read names and files now, to find their faults early or to pass them to `evaluate` many times."""
    return _read_all(analogies, similarity, None)[:2]


def evaluate(
    vectors: VectorsLike,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    *,
    ner: Sets[EntitySet] = None,
    case: Case = "fold",
    missing: Missing = "skip",
    normalize_columns: bool = False,
    method: Method = "add",
    subwords: bool = True,
    with_jax: bool = False,
) -> Scores:
    """Score vectors, each benchmark with its coverage and a 95% confidence interval.

    Args:
        vectors: Vectors, or anything that `load` reads.
        analogies, similarity: A name such as "google", a file, a set already read, or a list of those.
        ner: The same for named entities. Each set trains a tagger, with the vectors and without.
        case: "fold" matches words in any letter case, and uses the vector of the most frequent form.
            "keep" matches exactly.
        missing: "skip" leaves out a question or pair with an unknown word. "fail" counts the question
            as wrong, and gives the pair a cosine of 0.
        normalize_columns: First scale each dimension to length 1 across the vocabulary, as the paper
            does for its similarity scores.
        method: "add" for 3CosAdd, "mul" for 3CosMul.
        subwords: If the vectors have subwords, use them for the unseen words of pairs and sentences.
            Analogies always keep to the vocabulary.
        with_jax: Search for analogies on JAX's default device, as training on an accelerator does.
    """
    policy = Policy(case, missing, normalize_columns, method, subwords)
    questions, pairs, tagged = _read_all(analogies, similarity, ner)
    if not (questions or pairs or tagged):
        raise GloveError("name a benchmark, such as --analogies google or --similarity wordsim353")
    prepared = Prepared(load(vectors), policy)
    return Scores(
        [score_analogies(prepared, benchmark, with_jax) for benchmark in questions],
        [score_similarity(prepared, benchmark) for benchmark in pairs],
        [score_entities(prepared, benchmark) for benchmark in tagged],
        policy,
        len(prepared.matrix),
        prepared.composes and bool(pairs or tagged),
    )


def compare(
    vectors: Mapping[str, VectorsLike] | Iterable[tuple[str, VectorsLike]],
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    *,
    ner: Sets[EntitySet] = None,
    **policy: Any,
) -> Comparison:
    """`evaluate` several named sets of vectors, one at a time, into one table."""
    questions, pairs, tagged = _read_all(analogies, similarity, ner)
    named: Any = vectors.items() if isinstance(vectors, Mapping) else vectors
    scores = {name: evaluate(source, questions, pairs, ner=tagged, **policy) for name, source in named}
    if not scores:
        raise GloveError("there are no vectors to compare")
    return Comparison(scores)


def _read_all(
    analogies: Sets[AnalogySet], similarity: Sets[SimilaritySet], ner: Sets[EntitySet]
) -> tuple[list[AnalogySet], list[SimilaritySet], list[EntitySet]]:
    seen: Counter[str] = Counter()

    def distinct(benchmark: Any) -> Any:  # scores are looked up by name, and two files may share one
        seen[benchmark.name] += 1
        repeat = seen[benchmark.name]
        return benchmark if repeat == 1 else replace(benchmark, name=f"{benchmark.name} ({repeat})")

    def read(sources: Any, kind: type[Set]) -> list[Set]:
        several = isinstance(sources, Iterable) and not isinstance(sources, str)
        return [
            distinct(kind.load(s)) for s in (sources if several else [] if sources is None else [sources])
        ]

    return read(analogies, AnalogySet), read(similarity, SimilaritySet), read(ner, EntitySet)
