"""Count one corpus as plain text and as each kind of table, and compare the counts, time and memory.

    python -m experiments.tables wiki-raw.txt

A row holds --lines lines of the text, beside an id and a URL. Each count is a fresh process, and the
fastest of --repeats is shown. The DataFrame's time and memory include reading it with pandas. The
results are in docs/counting.md.
"""

import argparse
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.harness import GLOVE_JAX, compile_kernels, measure
from glove_jax import Counts
from glove_jax._support.tables import Table

SHARDS = 8
FROM_A_FRAME = """
import sys, glove_jax, pandas
glove_jax.count(pandas.read_parquet("shards"), out=sys.argv[1], memory=sys.argv[2])
"""


def write_tables(corpus: Path, lines_in_a_row: int, work: Path) -> None:
    lines = corpus.read_text(encoding="utf-8").split("\n")
    texts = ["\n".join(lines[at : at + lines_in_a_row]) for at in range(0, len(lines), lines_in_a_row)]
    ids = range(len(texts))
    frame = pd.DataFrame({"id": ids, "url": [f"https://example.org/{k}" for k in ids], "text": texts})
    frame.to_csv(work / "rows.csv", index=False)
    with gzip.open(work / "rows.jsonl.gz", "wt", compresslevel=6, encoding="utf-8") as file:
        frame.to_json(file, orient="records", lines=True)
    (work / "shards").mkdir()
    for k, rows in enumerate(np.array_split(ids, SHARDS)):
        frame.iloc[rows].to_parquet(work / "shards" / f"{k}.parquet", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="plain UTF-8 text")
    parser.add_argument("--lines", type=int, default=1, help="in a row (default: 1)")
    parser.add_argument("--memory", default="1GB")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    files = {
        "text": args.corpus.resolve(),
        "JSONL.gz": "rows.jsonl.gz",
        "Parquet": "shards",
        "CSV": "rows.csv",
    }
    compile_kernels()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        write_tables(args.corpus, args.lines, work)
        usages = {form: [] for form in [*files, "DataFrame"]}
        fingerprints = {}
        for _ in range(args.repeats):  # the forms take turns, so that a slow spell falls on them all
            for form, measured in usages.items():
                with tempfile.TemporaryDirectory(dir=work) as folder:
                    out = Path(folder) / "counts"
                    if form in files:
                        command = *GLOVE_JAX, "count", files[form], "--out", out, "--memory", args.memory
                    else:
                        command = sys.executable, "-c", FROM_A_FRAME, out, args.memory
                    measured.append(measure(*command, cwd=work))
                    fingerprints[form] = Counts.load(out).fingerprint
    rows, plain = [], min(usages["text"]).seconds
    for form, measured in usages.items():
        seconds, peak = min(measured).seconds, max(usage.bytes for usage in measured)
        same = "yes" if fingerprints[form] == fingerprints["text"] else "NO"
        rows.append((form, f"{seconds:.1f}", f"{seconds / plain:.2f}", f"{peak / 1e6:.0f}", same))
    print(Table(("corpus", "seconds", "against text", "peak (MB)", "same counts"), rows))
    if len(set(fingerprints.values())) > 1:
        sys.exit("the counts differ")


if __name__ == "__main__":
    main()
