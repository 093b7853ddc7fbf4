"""What a reader needs in order to cite the report, or to make it again."""

from pathlib import Path

from experiments.paper import published
from experiments.paper.lab import NAMES, WORD2VEC, Lab
from experiments.paper.provenance import Sitting
from experiments.paper.report import plain
from glove_jax.evaluation.policy import Policy


def _listed(settings: dict[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in settings.items())


def preface(lab: Lab, size: str, sittings: list[Sitting]) -> str:
    counts, seeds = lab.counts(), len(lab.size.seeds)
    tokens, versions = lab.sizes(1)["tokens"], {s.source: s.code for s in reversed(sittings)}
    facts = {
        "Code": "; ".join(reversed(versions.values())),
        "Size": size,
        "Corpus": f"{tokens:,} tokens of {len(counts.words):,} words, at window "
        f"{lab.size.counting['window']}. The fingerprint of its counts is {counts.fingerprint}",
        "Scoring": f"{Policy()}. Mean similarity is over {', '.join(lab.averaged)}",
        **{NAMES[method]: f"gensim's, with {_listed(lab.size.methods[method])}" for method in WORD2VEC},
        "Hardware": "; ".join(dict.fromkeys(sitting.hardware for sitting in sittings)),
    }
    paragraphs = [
        f"# GloVe on {plain(', '.join(Path(name).name for name in lab.corpus))}",
        "\n".join(f"- {name}: {plain(fact)}." for name, fact in facts.items()),
        f"The paper's figures come from a corpus {published.TOKENS / tokens:,.0f} times as large. A figure "
        f"with ± is the mean and standard deviation of {seeds} seeds; any other is one run. Unless a section "
        "says otherwise, GloVe has our defaults, weight decay included.",
        "A verdict names a winner only if its worst seed beats the other's best, and the difference of their "
        "means exceeds the sum of their standard deviations."
        if lab.size.has_verdicts
        else "**This size only tests the scripts, so the report draws no verdicts.**",
    ]
    if len(versions) > 1:
        paragraphs.append(f"**These results mix {len(versions)} versions of the code.**")
    return "\n\n".join(paragraphs)
