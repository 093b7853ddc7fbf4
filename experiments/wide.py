"""Every command and its Python call, at settings that nothing was tuned to, beside the fastest peer.

    python -m experiments.wide STANFORD_BIN small.txt
    python -m experiments.wide STANFORD_BIN russian-raw.txt wiki-raw.txt --epochs 2

The peers are Stanford's C tool, gensim, SciPy and scikit-learn. Use an idle machine. Those commands take
about 25 minutes on two cores; docs/speed.md has their results and method.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import glove_jax
from experiments.harness import GLOVE_JAX, Stanford, compile_kernels, measure, write_tokens
from glove_jax._support.host import cores
from glove_jax._support.options import flag
from glove_jax.training.settings import TrainSettings

MOST_WORDS = 400_000
CASES: list[tuple[int, dict[str, Any]]] = [  # a dim, and how to count
    (25, {"window": 2, "min_count": 1, "max_vocab": MOST_WORDS}),
    (600, {"window": 2}),
    (200, {"window": 10, "context": "left"}),
    (64, {"window": 20}),
]
DIM = CASES[-1][0]  # of the other jobs, which read the last case's counts and run

GENSIM, SCIPY = (
    "import numpy as np; from gensim.models import FastText, KeyedVectors, Word2Vec",
    "import numpy as np; from scipy import sparse",
)
SKLEARN = f"{SCIPY}; from sklearn.decomposition import TruncatedSVD"
NEIGHBOURS = f"""{SCIPY}; from scipy.linalg import orthogonal_procrustes
from sklearn.neighbors import NearestNeighbors; from sklearn.preprocessing import normalize"""
PLOTTING = f"{GENSIM}; from sklearn.decomposition import PCA; from matplotlib.figure import Figure"
READ = f"""v = KeyedVectors({DIM}); v.vectors = np.load('run/vectors.npy')
v.index_to_key = open('run/vocab.txt', encoding='utf-8').read().split()[::2]
v.key_to_index = dict(zip(v.index_to_key, range(len(v.vectors))))"""


class Seconds(NamedTuple):
    process: float
    call: float  # in Python, after the imports


class Job(NamedTuple):
    """Any output is named `out`."""

    name: str
    command: list[Any]  # empty if there is only a call
    call: str
    peer: str
    theirs: Seconds | tuple[str, str]  # a time, or imports and a program
    note: str = ""


def time_python(imports: str, program: str, work: Path) -> Seconds:
    timed = f"{imports}\nimport time; t = time.perf_counter()\n{program}\nprint(time.perf_counter() - t)"
    whole = measure(sys.executable, "-c", timed, cwd=work).seconds
    return Seconds(whole, float((work / "stdout").read_text().split()[-1]))


def flags(options: dict[str, Any]) -> list[Any]:
    return [part for name, value in options.items() for part in (flag(name), value) if part is not True]


def own(name: str, inputs: list[str], options: dict[str, Any], *rest: Any) -> Job:
    """A job whose command and call take the same arguments."""
    verb, options = name.split()[0].rstrip(","), options | {"out": "out"}
    call = f"glove_jax.{verb}(*{inputs!r}, **{options!r})"
    return Job(name, [verb, *inputs, *flags(options)], call, *rest)


def in_c(*usages: Any) -> Seconds:
    return Seconds(*[sum(usage.seconds for usage in usages)] * 2)


def keep_output(work: Path, name: str) -> None:
    shutil.rmtree(work / name, ignore_errors=True)
    (work / "out").rename(work / name)


def training_jobs(corpus: str, peer: Stanford, epochs: int) -> Iterator[Job]:
    work = peer.work
    yield own("vocab", [corpus], {}, "C", in_c(peer.vocab()))
    for dim, counting in CASES:
        vocab = peer.vocab(counting.get("min_count", 5), counting.get("max_vocab", 0))
        cooccur = peer.cooccur(counting["window"], "context" not in counting)
        words = len(glove_jax.Vocabulary.of_folder(work))
        about = f"window {counting['window']}{' left' * ('context' in counting)}"
        about += ", every word" * ("min_count" in counting)
        yield own(f"count, {about}", [corpus], counting, "C", in_c(vocab, cooccur), f"{words:,} words")
        keep_output(work, "counts")
        shuffle, glove = peer.shuffle(), peer.glove(dim, epochs)
        yield own(
            f"train, d {dim}, {about}",
            ["counts"],
            {"dim": dim, "epochs": epochs, "weight_decay": 0},
            "C",
            in_c(shuffle, glove),
        )
        costs = [peer.cost(work / name, among=work / "out") for name in ("out", "vectors.bin")]
        print(f"    our cost is {costs[0] / costs[1]:.2f} of the C tool's")
        keep_output(work, "run")
        if dim == CASES[0][0]:
            grid, other = {"dim": dim, "epochs": epochs, "x_max": [10, 100]}, peer.glove(dim, epochs, 10)
            job = own("sweep, the same with two x_max", ["counts"], grid, "C", in_c(shuffle, glove, other))
            yield job._replace(command=["sweep", "counts", *flags(grid | {"x_max": "10,100", "out": "out"})])


def other_jobs(corpus: str, work: Path, analogies: str | None) -> Iterator[Job]:
    """gensim is handed our vectors as they are stored, and SciPy the counts as an uncompressed .npz."""
    glove_jax.export(work / "counts", "npz", work / "x.npz", force=True)
    a, b, c = [word for word in glove_jax.load(work / "run").words if word.isalpha()][100:103]
    counts, vectors = "x = sparse.load_npz('x.npz')", "glove_jax.load('run')"

    command, call = (
        ["merge", "counts", "counts", "--out", "out"],
        "glove_jax.merge(['counts'] * 2, out='out')",
    )
    theirs = f"{counts}; sparse.save_npz('out', x + sparse.load_npz('x.npz'), compressed=False)"
    yield Job("merge", command, call, "SciPy", (SCIPY, theirs))
    call = f"glove_jax.Counts.load('counts').ratios({a!r}, {b!r})"
    theirs = f"{counts}; p, q = x[[100, 101]].toarray() + 1; np.argsort(p / p.sum() / (q / q.sum()))"
    yield Job("ratios", ["ratios", "counts", a, b], call, "SciPy", (SCIPY, theirs))
    theirs = f"{counts}; np.savetxt('out', TruncatedSVD({DIM}).fit_transform(x[:, :10000].log1p()), '%.6g')"
    yield own("baseline svd-l", ["svd-l", "counts"], {"dim": DIM}, "scikit-learn", (SKLEARN, theirs))
    theirs = f"Word2Vec(corpus_file='tokens.txt', vector_size={DIM}, window=2, epochs=1, workers={cores()})"
    options, theirs = {"dim": DIM, "window": 2, "epochs": 1}, f"{theirs}.wv.save_word2vec_format('out')"
    yield own("baseline cbow, 1 epoch", ["cbow", corpus], options, "gensim", (GENSIM, theirs))

    theirs = f"{READ}; v.most_similar({a!r})"
    yield Job("nearest", ["nearest", "run", a], f"{vectors}.nearest({a!r})", "gensim", (GENSIM, theirs))
    call, theirs = f"{vectors}.analogy(*{(a, b, c)!r})", f"{READ}; v.most_similar({[b, c]!r}, [{a!r}])"
    yield Job("analogy", ["analogy", "run", a, b, c], call, "gensim", (GENSIM, theirs))
    call, theirs = f"{vectors}.similarity({a!r}, {b!r})", f"{READ}; v.similarity({a!r}, {b!r})"
    yield Job("similarity", ["similarity", "run", a, b], call, "gensim", (GENSIM, theirs))
    if analogies:
        call = f"glove_jax.evaluate('run', {analogies!r})"
        theirs = f"{READ}; v.evaluate_word_analogies({analogies!r}, restrict_vocab=len(v))"
        yield Job("evaluate", ["evaluate", "run", "--analogies", analogies], call, "gensim", (GENSIM, theirs))
    command, theirs = (
        ["export", "run", "--format", "word2vec", "--out", "out"],
        "v.save_word2vec_format('out')",
    )
    call = "glove_jax.export('run', 'word2vec', 'out')"
    yield Job("export as text", command, call, "gensim", (GENSIM, f"{READ}; {theirs}"))
    call = "glove_jax.plots.save(glove_jax.plots.words('run'), 'out.png')"
    theirs = f"""{READ}; points, axes = PCA(2).fit_transform(v.vectors[:50]), Figure().add_subplot()
axes.scatter(*points.T); [axes.text(*xy, w, parse_math=False) for xy, w in zip(points, v.index_to_key)]
axes.figure.savefig('out.png')"""
    yield Job("plot words", ["plot", "words", "run", "--out", "out.png"], call, "gensim", (PLOTTING, theirs))


def word2vec_jobs(corpus: str, work: Path) -> Iterator[Job]:
    """gensim has one epoch to our one, which here says nothing of quality: see methods.py for that."""
    for name, ours, model in [
        ("sgns", {"objective": "sgns"}, "Word2Vec"),
        ("sgns with subwords", {"objective": "sgns", "subwords": True}, "FastText"),
    ]:
        theirs = f"corpus_file='tokens.txt', vector_size={DIM}, window=5, sg=1, epochs=1, workers={cores()}"
        theirs, options = f"{model}({theirs}).wv.save_word2vec_format('out')", {"dim": DIM, "window": 5}
        yield own(
            f"train, {name}, 1 epoch", [corpus], options | ours | {"epochs": 1}, "gensim", (GENSIM, theirs)
        )
    keep_output(work, "other")

    lines = "open('tokens.txt', encoding='utf-8').read(5_000_000).splitlines()"
    theirs = f"{READ}; [v.get_mean_vector(line.split(), pre_normalize=False) for line in {lines} if line]"
    call = f"glove_jax.load('run').embed_text({lines})"
    yield Job("embed_text, 5 MB", [], call, "gensim", (GENSIM, theirs))
    theirs = """a, b = (normalize(np.load(f'{run}/vectors.npy')) for run in ('run', 'other'))
np.argsort((a * (b @ orthogonal_procrustes(b[:10000], a[:10000])[0])).sum(1))
near = [NearestNeighbors(n_neighbors=10).fit(x[:10000]).kneighbors()[1].tolist() for x in (a, b)]
[len({*p} & {*q}) for p, q in zip(*near)]"""
    call = "glove_jax.diff('run', 'other')"
    yield Job("diff", ["diff", "run", "other"], call, "scikit-learn", (NEIGHBOURS, theirs))


def run(job: Job, work: Path) -> None:
    """Print a row as soon as it is known. The last output stays."""

    def clear() -> Path:
        for path in work.glob("out*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return work

    theirs = job.theirs if isinstance(job.theirs, Seconds) else time_python(*job.theirs, clear())
    command = job.command and measure(*GLOVE_JAX, *job.command, cwd=clear()).seconds
    process, call = time_python(f"import glove_jax; {job.call.partition('(')[0]}", job.call, clear())
    pairs = (
        f"{a:7.2f} / {b:6.2f} = {a / b:5.2f}" for a, b in zip(theirs, (command or process, call), strict=True)
    )
    print(f"{job.name:40}{job.peer:13}", *pairs, job.note, sep="  ", flush=True)


def time_defaults(corpus: str, work: Path) -> None:
    """The second run fills JAX's cache of compilations, and the last three use it."""
    times = [
        measure(*GLOVE_JAX, "train", corpus, "--out", f"default-{k}", cwd=work, cached=k > 0).seconds
        for k in range(5)
    ]
    print(f"train with no options: {times[0]:.2f} s; once compiled:", *(f"{t:.2f}" for t in times[2:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stanford", type=Path, help="the folder with Stanford's binaries")
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--epochs", type=int, default=25)
    parser.add_argument("--analogies", type=Path, help="Google's questions-words.txt, to time `evaluate` too")
    args = parser.parse_args()
    for corpus in args.corpora:
        print(f"\n{corpus.name} on {cores()} cores. Seconds, the peer's / ours: as commands, and in Python")
        with tempfile.TemporaryDirectory() as name:
            work, text = Path(name), str(corpus.resolve())
            write_tokens(corpus, work / "tokens.txt")
            compile_kernels()
            if args.epochs == TrainSettings().epochs:
                time_defaults(text, work)
            for job in training_jobs(text, Stanford(args.stanford, work), args.epochs):
                run(job, work)
            for job in other_jobs(text, work, args.analogies and str(args.analogies.resolve())):
                run(job, work)
            for job in word2vec_jobs(text, work):
                run(job, work)


if __name__ == "__main__":
    main()
