"""Vectors from anywhere, and vectors or counts to other tools' files."""

import os
import shutil
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from glove_jax import datasets
from glove_jax.checks import check_choice, check_positive
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.errors import GloveError
from glove_jax.files import (
    COMPRESSIONS,
    COUNTS_FOLDER,
    COUNTS_MANIFEST,
    RUN_MANIFEST,
    PathLike,
    check_free,
    staged,
)
from glove_jax.params import Params
from glove_jax.runs import Run
from glove_jax.vectors import npz, projector, stanford, text, word2vec
from glove_jax.vectors.formats import VECTOR_FORMATS, detect, own_vocabulary, unpacked
from glove_jax.vectors.records import from_records
from glove_jax.vectors.vectors import Vectors

if TYPE_CHECKING:
    from glove_jax.counts.matrix import Counts

Source = PathLike | Run | Vectors
COUNTS_FORMATS = ("stanford", "npz")


def load(
    source: Source,
    limit: int | None = None,
    *,
    format: str | None = None,
    header: bool | None = None,
    vocab: PathLike | None = None,
    model: int = 2,
) -> Vectors:
    """Read vectors from a run folder, a file (plain or compressed), or a name such as "glove.6B.50d".

    Args:
        limit: Keep only this many words, from the top.
        format: One of the formats that `export` writes. By default the content decides.
        header: Whether a text file starts with "V d". By default two integers there are taken so.
        vocab: The words of Stanford's vectors.bin, if its vocab.txt is not beside it.
        model: For a run or a vectors.bin, the C tool's -model. 0: w, b, w~, b~. 1: w. 2: w + w~. 3: w, w~.
    """
    if limit is not None:
        check_positive("limit", limit)
    if model != 2:
        vocabulary, params = load_params(source, vocab)
        return Vectors(vocabulary.words[:limit], stanford.view(params, model)[:limit])
    if isinstance(source := _opened(source), Run | Vectors):
        whole = source.vectors if isinstance(source, Run) else source
        return whole if limit is None else Vectors(whole.words[:limit], whole.matrix[:limit])
    if dataset := datasets.find(source, "vectors"):
        return text.read_text(datasets.fetch(dataset), limit, header, dataset.member)
    path = Path(source)
    if path.is_dir() and not (path / projector.NUMBERS).exists():
        what = "holds counts: train on it first" if COUNTS_MANIFEST.marks(path) else "is not a run folder"
        raise GloveError(f"{path} has no vectors: it {what}")
    format = format or detect(path, vocab is not None)
    check_choice("format", format, VECTOR_FORMATS)
    match format:
        case "word2vec-binary":
            return word2vec.read_binary(path, limit)
        case "stanford-bin":
            vocabulary, params = _read_stanford(path, vocab)
            return from_records(path, vocabulary.words[:limit], params.summed[:limit])
        case "npz":
            return npz.read_npz(path, limit)
        case "projector":
            return projector.read_projector(path if path.is_dir() else path.parent, limit)
        case _:
            return text.read_text(path, limit, header)


def load_params(source: Source, vocab: PathLike | None = None) -> tuple[Vocabulary, Params]:
    """The words, and W, W~ and both biases, of a run or of Stanford's vectors.bin."""
    source = _opened(source)
    if isinstance(source, Run):
        return source.vocabulary, source.params
    if not _has_params(source, vocab):
        raise GloveError("only a run or Stanford's vectors.bin keeps W, W~ and the biases apart")
    assert not isinstance(source, Vectors)
    return _read_stanford(Path(source), vocab)


def export(
    source: "Source | Counts",
    format: str,
    out: PathLike,
    *,
    force: bool = False,
    counts: bool = False,
    limit: int | None = None,
    header: bool | None = None,
    vocab: PathLike | None = None,
    model: int = 2,
) -> list[Path]:
    """Write vectors or counts for another tool, whole or not at all, and return the paths made.

    Args:
        format: For vectors: glove, word2vec, word2vec-binary, stanford-bin, npz or projector (a folder).
            For counts: stanford or npz.
        out: A suffix such as .gz compresses the file. stanford-bin adds NAME.vocab.txt beside it.
        force: Replace a file that is already there.
        counts: Take a run's counts, not its vectors. The stanford format always does.
        limit, header, vocab, model: As in `load`.
    """
    out = Path(out)
    check_choice("format", format, dict.fromkeys(VECTOR_FORMATS + COUNTS_FORMATS))
    outputs = [out, own_vocabulary(out)] if format == "stanford-bin" else [out]
    for path in outputs:
        if path.is_file() and (format == "projector" or not force):
            advice = "choose another --out" if format == "projector" else "pass --force to replace it"
            raise GloveError(f"{path} already exists: {advice}")
        check_free(path, force)
    if format == "projector" and unpacked(out) != out:
        raise GloveError(f"the projector format is a folder, so it cannot be written as {out.suffix}")

    writers: list[Callable[[Path], None]]
    in_memory = not isinstance(source, str | os.PathLike | Run | Vectors)
    if in_memory or counts or format == "stanford" or _is_counts_folder(source):
        if limit is not None or model != 2:
            raise GloveError("--limit and --model apply to vectors, not to counts")
        writers = [_counts_writer(source, format)]
    elif format == "stanford-bin":
        vocabulary, params = _as_params(source, limit, header, vocab, model)
        writers = [partial(stanford.write_params, params=params), vocabulary.save]
    else:
        writers = [_vectors_writer(load(source, limit, header=header, vocab=vocab, model=model), format)]
    with ExitStack() as stack:
        for path, write in zip(outputs, writers, strict=True):
            _write_packed(stack.enter_context(staged(path, force)), write)
    return outputs


def _opened(source: Source) -> Source:
    return source if isinstance(source, Run | Vectors) or not RUN_MANIFEST.marks(source) else Run.load(source)


def _is_counts_folder(source: Source) -> bool:
    return not isinstance(source, Run | Vectors) and COUNTS_MANIFEST.marks(source)


def _has_params(source: Source, vocab: PathLike | None) -> bool:
    if isinstance(source, Run | Vectors):
        return isinstance(source, Run)
    return not datasets.find(source, "vectors") and detect(Path(source), vocab is not None) == "stanford-bin"


def _read_stanford(path: Path, vocab: PathLike | None) -> tuple[Vocabulary, Params]:
    beside = own_vocabulary(path), path.with_name(VOCABULARY_FILE)
    if not (vocab := vocab or next(filter(Path.exists, beside), None)):
        raise GloveError(f"{path} is binary with no header: if it is Stanford's, give its words with --vocab")
    vocabulary = Vocabulary.load(vocab)
    return vocabulary, stanford.read_params(path, len(vocabulary))


def _as_params(
    source: Source, limit: int | None, header: bool | None, vocab: PathLike | None, model: int
) -> tuple[Vocabulary, Params]:
    """Plain vectors become W, with W~ and the biases zero, so that W + W~ gives them back."""
    if model == 2 and _has_params(source := _opened(source), vocab):
        if limit is not None:
            check_positive("limit", limit)
        vocabulary, params = load_params(source, vocab)
        kept = Vocabulary(vocabulary.words[:limit], vocabulary.frequencies[:limit])
        return kept, Params(*(part[:limit] for part in params))
    vectors = load(source, limit, header=header, vocab=vocab, model=model)
    bias = np.zeros(len(vectors))
    return Vocabulary.from_words(vectors), Params(vectors.matrix, np.zeros_like(vectors.matrix), bias, bias)


def _vectors_writer(vectors: Vectors, format: str) -> Callable[[Path], None]:
    if format in ("glove", "word2vec"):
        return partial(text.write_text, words=vectors.words, matrix=vectors.matrix, header=format != "glove")
    writers = {
        "word2vec-binary": word2vec.write_binary,
        "npz": npz.write_npz,
        "projector": projector.write_projector,
    }
    return partial(writers[format], vectors=vectors)


def _counts_writer(source: "Source | Counts", format: str) -> Callable[[Path], None]:
    from glove_jax.counts.formats import write_npz, write_stanford
    from glove_jax.counts.matrix import Counts

    check_choice("the format for counts", format, COUNTS_FORMATS)
    if not isinstance(source, Counts):
        source = _opened(source)
        folder = source.path and source.path / COUNTS_FOLDER if isinstance(source, Run) else source
        if folder is None or isinstance(folder, Vectors) or not COUNTS_MANIFEST.marks(folder):
            raise GloveError(
                "found no counts to export: give a counts folder, or a run trained from text "
                "(the C tool's vectors.bin is --format stanford-bin)"
            )
        source = Counts.load(folder)
    return partial(write_stanford if format == "stanford" else write_npz, source)


def _write_packed(path: Path, write: Callable[[Path], None]) -> None:
    """Write, and compress as the suffix says. `path` is staged, so the plain file is cleared away."""
    write(plain := unpacked(path))
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(plain, plain.name)
    elif plain != path:
        with plain.open("rb") as file, COMPRESSIONS[path.suffix.lower()](path, "wb") as packed:
            shutil.copyfileobj(file, packed)
