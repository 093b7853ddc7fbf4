"""fastText's own package, as a process to be timed: tokens in, model.bin and vectors.npz out.

The flags have our names, and fastText's defaults. `pip install fasttext` builds it for any processor; for
this one, with the flags of its own makefile, first set CXXFLAGS="-O3 -funroll-loops -march=native".
"""

import argparse

import fasttext  # type: ignore[import-not-found]
import numpy as np

FLAGS = {  # ours: (fastText's, type)
    "--model": ("model", str),
    "--dim": ("dim", int),
    "--window": ("ws", int),
    "--negatives": ("neg", int),
    "--sample": ("t", float),
    "--epochs": ("epoch", int),
    "--learning-rate": ("lr", float),
    "--seed": ("seed", int),
    "--workers": ("thread", int),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("input")
    for flag, (name, kind) in FLAGS.items():
        parser.add_argument(flag, dest=name, type=kind)
    model = fasttext.train_unsupervised(**vars(parser.parse_args()), verbose=0)
    model.save_model("model.bin")
    np.savez("vectors.npz", words=model.words, vectors=[model[word] for word in model.words])


if __name__ == "__main__":
    main()
