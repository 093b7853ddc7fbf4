"""Reproduce the GloVe paper on a corpus, and write OUT/report.md with its plots.

    python -m experiments.paper wiki17m.txt.xz --out runs/paper

That takes about an hour and a half on two cores, and needs the gensim extra; docs/paper.md has its results.
The same command continues after an interruption.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import glove_jax
from experiments.paper import published
from experiments.paper.lab import Benchmarks, Lab, digest
from experiments.paper.report import plain
from experiments.paper.sizes import SIZES

SCRIPTS = (
    "table1_ratios",
    "table2_analogies",
    "table3_similarity",
    "table4_ner",
    "figure1_weighting",
    "figure2_settings",
    "figure3_corpus",
    "figure4_time",
    "power_law",
    "ablations",
    "biases",
    "objectives",
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m experiments.paper", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter

    def add(flag: str, default: str | list[str], about: str, metavar: str = "SET") -> None:
        several = isinstance(default, list)
        about += f" (default: {' '.join(default) if several else default})"
        parser.add_argument(
            flag, default=default, nargs="+" if several else None, metavar=metavar, help=about
        )

    parser.add_argument("corpus", nargs="+", metavar="CORPUS")
    parser.add_argument("--out", type=Path, required=True, help="gets the counts, the runs and the report")
    parser.add_argument("--size", choices=SIZES, default="two-cores", help="(default: two-cores)")
    parser.add_argument(
        "--only", nargs="+", choices=SCRIPTS, default=SCRIPTS, metavar="SCRIPT", help=", ".join(SCRIPTS)
    )
    add("--probes", ["ice", "steam", *published.RATIOS], "two words, then probes, for Table 1", "WORD")
    add("--analogies", "google", "to report")
    add("--similarity", [*published.SIMILARITY_SETS], "to report; the last is of rare words")
    add("--tuning-analogies", "msr", "to choose learning rates by")
    add("--tuning-similarity", "men", "the same")
    add("--ner", ["wikigold", "wnut17"], "for Table 4, such as a folder with CoNLL-2003")
    parser.add_argument("--released", metavar="VECTORS", help="others' vectors to add to Table 4")
    return parser


def _open_lab(args: argparse.Namespace) -> Lab:
    """Find, before any long work, everything that is missing or does not match the folder."""
    scripts = [import_module(f"experiments.paper.{name}") for name in args.only]
    if any(hasattr(script, "NEEDS_GENSIM") for script in scripts) and not find_spec("gensim"):
        raise glove_jax.GloveError(
            "CBOW and Skip-Gram need gensim: install glove-jax with its [gensim] extra"
        )
    if "-" in args.corpus or len(args.probes) < 3:
        raise glove_jax.GloveError(
            "give a corpus that can be read more than once, and at least three --probes"
        )
    tagging = "table4_ner" in args.only
    benchmarks = Benchmarks(
        glove_jax.AnalogySet.load(args.analogies),
        [*map(glove_jax.SimilaritySet.load, args.similarity)],
        {
            "analogies": glove_jax.AnalogySet.load(args.tuning_analogies),
            "similarity": glove_jax.SimilaritySet.load(args.tuning_similarity),
        },
        [*map(glove_jax.EntitySet.load, args.ner if tagging else ())],
    )
    if tagging and args.released:
        glove_jax.load(args.released, limit=1)
    if args.out.exists() and any(args.out.glob("[!.]*")) and not (args.out / "counts").is_dir():
        raise glove_jax.GloveError(f"{args.out} holds other files: choose another --out")

    lab = Lab(args.corpus, args.out, SIZES[args.size], benchmarks, args.probes, args.released)

    def same(name: str, given: object) -> None:
        if json.dumps(lab.remember(name, lambda: given)) != json.dumps(given):
            raise glove_jax.GloveError(f"{args.out} was begun with another {name}: choose another --out")

    lab.counts()  # each input is remembered only once it has proved usable
    same("corpus", [entry for name in args.corpus for entry in _listing(Path(name), args.out)] or args.corpus)
    same("size", asdict(lab.size))
    _check_coverage(lab)
    same("benchmark", digest([benchmarks.analogies, benchmarks.similarity, benchmarks.tuning]))
    return lab


def _listing(corpus: Path, out: Path) -> list[tuple[str, int]]:
    """The names and sizes of the files that are read."""
    inside = (path for path in corpus.rglob("*") if "/." not in f"/{path.relative_to(corpus).as_posix()}")
    files = (path for path in (corpus, *sorted(inside)) if not path.resolve().is_relative_to(out.resolve()))
    return [(path.name, path.stat().st_size) for path in files if path.is_file()]


def _check_coverage(lab: Lab) -> None:
    words, sets = set(lab.counts().words), lab.benchmarks

    def covers(rows: Iterable[Sequence[str]]) -> bool:
        return any(words.issuperset(map(str.lower, row)) for row in rows)

    absent = [
        s for s in (sets.analogies, sets.tuning["analogies"]) if not any(map(covers, s.sections.values()))
    ]
    absent += [
        s for s in (sets.similarity[-1], sets.tuning["similarity"]) if not covers(p[:2] for p in s.pairs)
    ]
    if absent:
        raise glove_jax.GloveError(
            f"the corpus covers nothing in {absent[0].name}: name benchmarks that suit it"
        )


def _introduction(lab: Lab) -> str:
    tokens, words = lab.sizes(1)["tokens"], len(lab.counts().words)
    return (
        f"# GloVe on {plain(', '.join(Path(name).name for name in lab.corpus))}\n\n"
        f"{tokens:,} tokens of {words:,} words. The paper's figures come from a corpus "
        f"{published.TOKENS / tokens:,.0f} times as large. A figure with ± is the mean and standard "
        f"deviation of {len(lab.size.seeds)} seeds; any other is one run."
    )


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    try:
        lab = _open_lab(args)
        for name in args.only:
            print(f"== {name}", file=sys.stderr)
            text = import_module(f"experiments.paper.{name}").section(lab).write(args.out)
            (args.out / "results" / f"{name}.md").write_text(text, "utf-8")
            done = [path for script in SCRIPTS if (path := args.out / "results" / f"{script}.md").exists()]
            parts = [_introduction(lab), *(path.read_text("utf-8") for path in done)]
            (args.out / "report.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    except (glove_jax.GloveError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped; run the same command to continue")
    print(args.out / "report.md")


if __name__ == "__main__":
    main()
