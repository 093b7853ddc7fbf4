"""Reproduce the GloVe paper on a corpus, and write OUT/report.md with its plots.

    python -m experiments.paper wiki17m.txt.xz --out runs/paper

That needs the gensim extra; docs/paper.md has its results. The same command continues after an interruption.
Only Figure 4 needs an idle machine. `--only timed` is that part, and `--only untimed` the rest, which then
reuses its runs.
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
from experiments.paper import c_tool, published
from experiments.paper.lab import Benchmarks, Lab, digest
from experiments.paper.preface import preface
from experiments.paper.provenance import Sitting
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
TIMED = ("figure4_time",)
GROUPS = {"timed": TIMED, "untimed": tuple(name for name in SCRIPTS if name not in TIMED)}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m experiments.paper", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter

    def add(flag: str, default: str | list[str], about: str, metavar: str = "SET") -> None:
        several = isinstance(default, list)
        about += f" (default: {' '.join(default) if several else default})"
        parser.add_argument(
            flag, default=default, nargs="+" if several else None, metavar=metavar, help=about
        )

    parts = *GROUPS, *SCRIPTS
    parser.add_argument("corpus", nargs="+", metavar="CORPUS")
    parser.add_argument("--out", type=Path, required=True, help="gets the counts, the runs and the report")
    parser.add_argument("--size", choices=SIZES, default="two-cores", help="(default: two-cores)")
    parser.add_argument(
        "--only", nargs="+", choices=parts, default=SCRIPTS, metavar="SCRIPT", help=", ".join(parts)
    )
    add("--probes", ["ice", "steam", *published.RATIOS], "two words, then probes, for Table 1", "WORD")
    add("--analogies", "google", "to report")
    add("--similarity", [*published.SIMILARITY_SETS], "to report; the last is of rare words")
    add("--tuning-analogies", "msr", "to choose learning rates by")
    add("--tuning-similarity", "men", "the same")
    add("--ner", ["wikigold", "wnut17"], "for Table 4, such as a folder with CoNLL-2003")
    parser.add_argument("--released", metavar="VECTORS", help="others' vectors to add to Table 4")
    parser.add_argument(
        "--stanford",
        type=Path,
        metavar="BIN",
        help="adds the C tool to Figure 4, the ablations and the biases",
    )
    parser.add_argument(
        "--mix-versions", action="store_true", help="continue what other code began; the report says so"
    )
    return parser


def _in_order(only: Iterable[str]) -> list[str]:
    """Timed scripts go first, since they can time only the runs that they train."""
    chosen = {script for name in only for script in GROUPS.get(name, [name])}
    return [script for group in GROUPS.values() for script in group if script in chosen]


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
    if args.stanford:
        c_tool.check(args.stanford)
    if args.out.exists() and any(args.out.glob("[!.]*")) and not (args.out / "counts").is_dir():
        raise glove_jax.GloveError(f"{args.out} holds other files: choose another --out")

    size, sitting = SIZES[args.size], Sitting.now()
    lab = Lab(args.corpus, args.out, size, benchmarks, args.probes, sitting, args.released, args.stanford)

    def same(name: str, given: object) -> None:
        if json.dumps(lab.remember(name, lambda: given)) != json.dumps(given):
            raise glove_jax.GloveError(f"{args.out} was begun with another {name}: choose another --out")

    lab.counts()  # each input is remembered only once it has proved usable
    same("corpus", [entry for name in args.corpus for entry in _listing(Path(name), args.out)] or args.corpus)
    same("size", asdict(lab.size))
    _check_coverage(lab)
    same("benchmark", digest([benchmarks.analogies, benchmarks.similarity, benchmarks.tuning]))
    return lab


def _sittings(lab: Lab, may_mix: bool) -> list[Sitting]:
    """The first sitting of each version of the code on each machine, this one included."""
    now, before = lab.sitting, [Sitting(*fields) for fields in lab.remember("sittings", list)]
    if not may_mix and (others := [sitting for sitting in before if sitting.source != now.source]):
        raise glove_jax.GloveError(
            f"{lab.folder} has results of {others[0].code}, and this is {now.code}: "
            "choose another --out, or give --mix-versions"
        )
    if (now.source, now.hardware) not in [(sitting.source, sitting.hardware) for sitting in before]:
        lab.store("sittings", before := [*before, now])
    return before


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


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    args.only = _in_order(args.only)
    try:
        lab = _open_lab(args)
        opening = preface(lab, args.size, _sittings(lab, args.mix_versions))
        for name in args.only:
            print(f"== {name}", file=sys.stderr)
            text = (
                import_module(f"experiments.paper.{name}").section(lab).write(args.out, lab.size.has_verdicts)
            )
            (args.out / "results" / f"{name}.md").write_text(text, "utf-8")
            done = [path for script in SCRIPTS if (path := args.out / "results" / f"{script}.md").exists()]
            parts = [opening, *(path.read_text("utf-8") for path in done)]
            (args.out / "report.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    except (glove_jax.GloveError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped; run the same command to continue")
    print(args.out / "report.md")


if __name__ == "__main__":
    main()
