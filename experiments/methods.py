"""Every method on one corpus: its time from text to vectors and its scores, as a table and a plot.

    python -m experiments.methods wiki17m.txt.xz --out runs/methods
    python -m experiments.methods wiki17m.txt.xz --out runs/methods --methods "cbow --window 5" sgns

A method is an objective, a baseline, `fasttext-package` or `c-tool`, with any flags. Each runs as its own
process, so its time includes start-up and counting. Finished rows stay in --out: the same command resumes,
another adds rows, and the table and scores.png show them all. gensim's methods need the gensim extra,
`fasttext-package` needs fastText, and `c-tool` needs --stanford. docs/methods.md has results.
"""

import argparse
import json
import re
import shlex
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

import glove_jax
from experiments import frontier
from experiments.harness import GLOVE_JAX, Stanford, Usage, compile_kernels, measure, write_tokens
from experiments.speed import SIMILARITY
from glove_jax._support.files import staged
from glove_jax._support.parallel import cores
from glove_jax._support.tables import Table
from glove_jax.baselines.settings import BY_GENSIM, FACTORIZATIONS
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import read_benchmarks
from glove_jax.model.objectives import OBJECTIVES
from glove_jax.plots import save

FASTTEXT, C_TOOL = "fasttext-package", "c-tool"
TOOLS = {  # as the plot groups the methods
    **dict.fromkeys(OBJECTIVES, frontier.OURS),
    **dict.fromkeys([FASTTEXT, "fasttext"], "fastText"),
    "skip-gram": "gensim's Skip-Gram",
    "cbow": "gensim's CBOW",
    C_TOOL: "Stanford's C tool",
}
PUBLISHED = [*OBJECTIVES, *FACTORIZATIONS, *BY_GENSIM]
CLOCKS = {"cpu": ("cpu_seconds", "CPU seconds"), "wall": ("seconds", "seconds")}

Row = dict[str, Any]


def train(method: str, args: argparse.Namespace, folder: Path) -> tuple[Usage, str]:
    """Return what it used, and the name of its vectors in `folder`."""
    name, *flags = shlex.split(method)
    if name not in (FASTTEXT, C_TOOL):
        command = ["train", "--objective", name] if name in OBJECTIVES else ["baseline", name]
        command += [args.corpus.resolve(), "--dim", args.dim, *flags, "--out", "run"]
        return measure(*GLOVE_JAX, *command, cwd=folder), "run"
    write_tokens(
        args.corpus, folder / "tokens.txt"
    )  # these two have no tokeniser, and are not charged for ours
    if name == C_TOOL:
        return c_tool(Stanford(args.stanford, folder), args.dim, flags), "vectors.bin"
    peer = sys.executable, Path(__file__).resolve().with_name("fasttext_peer.py")
    return measure(
        *peer, "tokens.txt", "--dim", args.dim, "--workers", cores(), *flags, cwd=folder
    ), "vectors.npz"


def c_tool(peer: Stanford, dim: int, flags: list[str]) -> Usage:
    parser = argparse.ArgumentParser(prog=C_TOOL)
    for flag, default in {"--window": 15, "--epochs": 15, "--x-max": 10.0}.items():  # as in its demo.sh
        parser.add_argument(flag, type=type(default), default=default)
    given = parser.parse_args(flags)
    stages = (
        peer.vocab(),
        peer.cooccur(given.window),
        peer.shuffle(),
        peer.glove(dim, given.epochs, given.x_max),
    )
    seconds, peaks, cpu_seconds = zip(*stages, strict=True)
    return Usage(sum(seconds), int(max(peaks)), sum(cpu_seconds))


def add_row(method: str, args: argparse.Namespace, folder: Path) -> None:
    print("running", method, file=sys.stderr)
    if folder.exists():
        shutil.rmtree(folder)  # a resumed run would give a false time
    folder.mkdir()
    usage, vectors = train(method, args, folder)
    keep(folder / "row.json", {"method": method, "vectors": vectors, "cores": cores(), **usage._asdict()})


def keep(path: Path, value: Any) -> None:
    with staged(path, overwrite=True) as new:
        new.write_text(json.dumps(value, indent=1))


def every_pair(source: Path, vectors: glove_jax.Vectors, pairs: SimilaritySet) -> float | None:
    """Unseen words get their vectors from subwords. With none, their pairs have a cosine of 0."""
    if source.with_name("model.bin").exists():
        import fasttext  # type: ignore[import-not-found]

        words = sorted({word.lower() for pair in pairs.pairs for word in pair[:2]})
        model = fasttext.load_model(str(source.with_name("model.bin")))
        vectors = glove_jax.Vectors(words, [model[word] for word in words])
    return glove_jax.evaluate(vectors, similarity=pairs, missing="fail").similarity[0].spearman


def scored(
    path: Path, questions: list[AnalogySet], pairs: list[SimilaritySet], rare: list[SimilaritySet]
) -> Row:
    """The row at `path`, with its scores x 100, which it keeps. All but `rare` skip unseen words."""
    row, names = json.loads(path.read_text()), [[b.name for b in kind] for kind in (questions, pairs, rare)]
    if row.get("benchmarks") != names:
        vectors = glove_jax.load(source := path.with_name(row["vectors"]))
        found = glove_jax.evaluate(vectors, questions, pairs, subwords=False)
        scores = {part.name: part.accuracy for whole in found.analogies for part in (whole, *whole.groups)}
        scores |= found.summary()
        scores["mean similarity"] = statistics.fmean(score.spearman or 0 for score in found.similarity)
        scores |= {f"{b.name}, every pair": every_pair(source, vectors, b) for b in rare}
        row |= {"benchmarks": names, "scores": {name: 100 * (x or 0) for name, x in scores.items()}}
        keep(path, row)
    return row


def report(rows: list[Row], args: argparse.Namespace) -> None:
    key, unit = CLOCKS[args.clock]
    rows = sorted(rows, key=lambda row: (row["method"].split()[0], row[key]))
    cells = [(r["method"], f"{r[key]:.0f}", *(f"{x:.1f}" for x in r["scores"].values())) for r in rows]
    print(Table(("method", unit, *rows[0]["scores"]), cells))
    points = {
        score: [
            frontier.Point(TOOLS[name], row[key], row["scores"][score])
            for row in rows
            if (name := row["method"].split()[0]) in TOOLS
        ]
        for score in (*rows[0]["benchmarks"][0][:1], "mean similarity")
    }
    if all(points.values()):
        save(frontier.plot(points, f"{unit} from text to vectors"), args.out / "scores.png", force=True)
        print(*(f"{score}: {frontier.verdict(found, unit)}" for score, found in points.items()), sep="\n")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the work folder")
    parser.add_argument("--stanford", type=Path, help=f"the folder with Stanford's binaries, for {C_TOOL}")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--methods", nargs="*", default=PUBLISHED)
    parser.add_argument("--analogies", nargs="*", default=["google", "msr"], help="the first is plotted")
    parser.add_argument("--similarity", nargs="+", default=SIMILARITY)
    parser.add_argument("--every-pair", nargs="*", default=["rw"], help="also scored with unseen words")
    parser.add_argument("--clock", choices=CLOCKS, default="cpu", help="wall needs an idle machine")
    args = parser.parse_args(argv)
    for name in (method.partition(" ")[0] for method in args.methods):
        if name not in (known := [*TOOLS, *FACTORIZATIONS]):
            parser.error(f"{name!r} is none of {', '.join(known)}")
        if name == C_TOOL and not args.stanford:
            parser.error(f"{C_TOOL} needs --stanford")
    benchmarks = *read_benchmarks(args.analogies, args.similarity), read_benchmarks(None, args.every_pair)[1]

    setup, marker = {"corpus": str(args.corpus.resolve()), "dim": args.dim}, args.out / "setup.json"
    if args.out.exists() and not (marker.exists() and json.loads(marker.read_text()) == setup):
        parser.error(f"{args.out} is not the work folder of this corpus and --dim: choose another --out")
    keep(marker, setup)
    folders = {args.out / re.sub(r"[^\w.-]+", "_", m.replace(" --", " ")): m for m in args.methods}
    if missing := [folder for folder in folders if not (folder / "row.json").exists()]:
        compile_kernels()
    for folder in missing:
        add_row(folders[folder], args, folder)
    if rows := [scored(path, *benchmarks) for path in args.out.glob("*/row.json")]:
        report(rows, args)


if __name__ == "__main__":
    main()
