"""Count and train within a memory budget on a corpus ten times wiki17m, and compare the time for each cell.

    python -m experiments.scale wiki17m.txt.xz wiki-raw.txt.xz russian-raw.txt.xz --stanford STANFORD_BIN

The large corpus is those real ones and generated Zipfian text; the small one is the first alone, with
the usual --min-count. On two idle cores that takes about 10 minutes and 30 GB in $TMPDIR.
docs/capacity.md has its results.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import glove_jax
from experiments.harness import GLOVE_JAX, Stanford, Usage, compile_kernels, measure, write_tokens
from glove_jax._support.tables import Table

KNEE, TAIL = 8000, 1.7  # as in English, frequency falls as 1 / rank, and faster past a core vocabulary
LINE = 1000  # tokens


def zipfian_shares(words: int) -> np.ndarray:
    """Of the tokens, by rank."""
    ranks = np.arange(1, words + 1)
    odds = np.minimum(1, KNEE / ranks) ** (TAIL - 1) / ranks
    return odds / odds.sum()


def write_zipfian(path: Path, tokens: int, words: int | list[str]) -> None:
    """Append independent draws of these words, or of this many made-up ones. They have no meaning."""
    spellings = np.array([f"w{k}" for k in range(words)] if isinstance(words, int) else words, object)
    shares, rng = zipfian_shares(len(spellings)), np.random.default_rng(0)
    with path.open("a", encoding="utf-8") as file:
        for first in range(0, tokens // LINE, 10_000):
            lines = min(10_000, tokens // LINE - first)
            ids = rng.permutation(np.repeat(np.arange(len(shares)), rng.multinomial(lines * LINE, shares)))
            file.writelines(" ".join(line) + "\n" for line in spellings[ids].reshape(lines, LINE).tolist())


def count_ours(args: argparse.Namespace, work: Path, text: str, min_count: int) -> Usage:
    flags = "--min-count", min_count, "--max-vocab", args.words, "--window", args.window
    flags += "--tokenize", "whitespace", "--memory", args.memory[0]
    return measure(*GLOVE_JAX, "count", text, *flags, "--out", "counts", cwd=work)


def count_theirs(args: argparse.Namespace, peer: Stanford) -> float:
    return peer.vocab(1, args.words).seconds + peer.cooccur(args.window).seconds


def run_ours(args: argparse.Namespace, work: Path, text: str, min_count: int) -> dict[str, float]:
    """An epoch is the run's last, by its own clock. "The rest" is start-up, layout, start and results."""
    count = count_ours(args, work, text, min_count)
    flags = "--dim", args.dim, "--epochs", 2, "--memory", args.memory[1]
    train = measure(*GLOVE_JAX, "train", "counts", *flags, "--out", "run", cwd=work)
    print((work / "stderr").read_text().splitlines()[0], flush=True)
    run = glove_jax.Run.load(work / "run")
    sizes, epoch = run.config["counts"], run.metrics[-1]["seconds"]
    found = {
        "words": sizes["words"],
        "tokens, M": sizes["tokens"] / 1e6,
        "non-zero cells, M": sizes["cells"] / 1e6,
        "counting, s": count.seconds,
        "counting, ns a token": 1e9 * count.seconds / sizes["tokens"],
        "counting, peak GB": count.bytes / 1e9,
        "an epoch, s": epoch,
        "an epoch, ns a cell": 1e9 * epoch / sizes["cells"],
        "the rest of training, s": train.seconds - run.summary()["seconds"],
        "training, peak GB": train.bytes / 1e9,
    }
    for name in "counts", "run":
        shutil.rmtree(work / name)
    return found


def against_stanford(args: argparse.Namespace, peer: Stanford, ours: dict[str, float]) -> Table:
    counting = count_theirs(args, peer)
    shuffle, untrained, trained = peer.shuffle(), peer.glove(args.dim, 0), peer.glove(args.dim, 1)
    times = {
        "text to counts, s": (counting, ours["counting, s"]),
        "all else but epochs, s": (shuffle.seconds + untrained.seconds, ours["the rest of training, s"]),
        "an epoch, s": (trained.seconds - untrained.seconds, ours["an epoch, s"]),
    }
    return Table(
        ("", "C tool", "glove-jax", "ratio"),
        [(n, f"{a:.1f}", f"{b:.1f}", f"{a / b:.1f}") for n, (a, b) in times.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--stanford", type=Path, help="the folder with Stanford's binaries")
    parser.add_argument("--memory", nargs=2, default=["2GB", "4GB"], help="for counting and for training")
    for flag, default in {"--tokens": 172_000_000, "--words": 400_000, "--window": 10, "--dim": 100}.items():
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--only-count", action="store_true", help="the large corpus, in about 6 minutes")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        write_tokens(args.corpora[0], work / "small.txt")
        write_tokens(args.corpora, work / "tokens.txt")
        real = glove_jax.vocab(work / "tokens.txt", tokenize="whitespace", min_count=1)
        write_zipfian(
            work / "tokens.txt", args.tokens - int(real.frequencies.sum()), real.words[: args.words]
        )
        compile_kernels()
        if args.only_count:
            ours = count_ours(args, work, "tokens.txt", 1)
            print(f"glove-jax: {ours.seconds:.1f} s, at a peak of {ours.bytes / 1e9:.2f} GB", flush=True)
            if args.stanford:
                theirs = count_theirs(args, Stanford(args.stanford, work))
                print(f"The C tool: {theirs:.1f} s, {theirs / ours.seconds:.1f} times as long")
            return
        small, large = run_ours(args, work, "small.txt", 5), run_ours(args, work, "tokens.txt", 1)
        rows = [
            (name, f"{small[name]:,.2f}", f"{large[name]:,.2f}", f"{large[name] / small[name]:.2f}")
            for name in small
        ]
        print(Table(("", "small", "large", "ratio"), rows), end="\n\n", flush=True)
        if args.stanford:
            print(against_stanford(args, Stanford(args.stanford, work), large))


if __name__ == "__main__":
    main()
