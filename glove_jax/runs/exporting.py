"""Vectors or counts to other tools' files."""

import os
import shutil
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from glove_jax._support.buckets import as_path
from glove_jax._support.checks import check_choice, check_positive
from glove_jax._support.errors import GloveError
from glove_jax._support.files import COMPRESSIONS, PathLike, check_vacant, staged, unpacked
from glove_jax._support.manifests import COUNTS_FOLDER, COUNTS_MANIFEST
from glove_jax._support.progress import log
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.model.params import Params
from glove_jax.runs import Run
from glove_jax.runs.loading import VectorsLike, has_params, load, load_params, opened
from glove_jax.runs.results import has_subwords
from glove_jax.vectors import npz, projector, stanford, text, word2vec
from glove_jax.vectors.formats import EXPORT_FORMATS, FOLDER_FORMATS, own_vocabulary
from glove_jax.vectors.rules import token_rules
from glove_jax.vectors.vectors import Vectors

if TYPE_CHECKING:
    from glove_jax.counts.matrix import Counts

COUNTS_FORMATS = ("stanford", "npz")


def export(
    source: "VectorsLike | Counts",
    format: str,
    out: PathLike,
    *,
    force: bool = False,
    counts: bool = False,
    limit: int | None = None,
    header: bool | None = None,
    vocab: PathLike | None = None,
    model: int = 2,
    tokenize: str | None = None,
    keep_case: bool | None = None,
) -> list[Path]:
    """Write vectors or counts for another tool, whole or not at all, and return the paths made.

    Args:
        format: For vectors: glove, word2vec, word2vec-binary, stanford-bin, npz, or the folders
            projector and model2vec. For counts: stanford or npz.
        out: A suffix such as .gz compresses the file. stanford-bin adds NAME.vocab.txt beside it.
        force: Replace a file that is already there.
        counts: Take a run's counts, not its vectors. The stanford format always does.
        limit, header, vocab, model: As in `load`.
        tokenize, keep_case: For model2vec, the tokeniser, if it is not the one that the run recorded.
    """
    if os.fspath(out) == "-":
        raise GloveError("export cannot write to standard output: give --out the name of a file")
    out = as_path(out)
    check_choice("format", format, dict.fromkeys(EXPORT_FORMATS + COUNTS_FORMATS))
    outputs = [out, own_vocabulary(out)] if format == "stanford-bin" else [out]
    is_folder = format in FOLDER_FORMATS
    if format != "model2vec" and (tokenize, keep_case) != (None, None):
        raise GloveError("--tokenize and --keep-case apply only to --format model2vec")
    for path in outputs:
        if path.is_file() and (is_folder or not force):
            advice = "choose another --out" if is_folder else "pass --force to replace it"
            raise GloveError(f"{path} already exists: {advice}")
        check_vacant(path, force, is_file=not is_folder)
    if is_folder and unpacked(out) != out:
        raise GloveError(f"the {format} format is a folder, so it cannot be written as {out.suffix}")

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
        vectors = load(source, limit, header=header, vocab=vocab, model=model)
        if format == "model2vec":
            writers = [_model2vec_writer(vectors, tokenize, keep_case)]
        else:
            writers = [_vectors_writer(vectors, format)]
    with ExitStack() as stack:
        for path, write in zip(outputs, writers, strict=True):
            _write_packed(stack.enter_context(staged(path, force)), write)
    return outputs


def _is_counts_folder(source: VectorsLike) -> bool:
    return not isinstance(source, Run | Vectors) and COUNTS_MANIFEST.marks(source)


def _as_params(
    source: VectorsLike, limit: int | None, header: bool | None, vocab: PathLike | None, model: int
) -> tuple[Vocabulary, Params]:
    """Plain vectors become W, with W~ and the biases zero, so that W + W~ gives them back."""
    if model == 2 and has_params(source := opened(source), vocab):
        if limit is not None:
            check_positive("limit", limit)
        vocabulary, params = load_params(source, vocab)
        if (
            isinstance(source, Run)
            and has_subwords(source.config)
            and source.config["settings"]["method"] == "train"
        ):
            log.warning(
                "warning: stanford-bin holds W and W~ as they were trained, without what --subwords made of "
                "them; the other formats hold that"
            )
        kept = Vocabulary(vocabulary.words[:limit], vocabulary.frequencies[:limit])
        return kept, Params(*(part[:limit] for part in params))
    vectors = load(source, limit, header=header, vocab=vocab, model=model)
    bias = np.zeros(len(vectors))
    return Vocabulary.from_words(vectors), Params(vectors.matrix, np.zeros_like(vectors.matrix), bias, bias)


def _vectors_writer(vectors: Vectors, format: str) -> Callable[[Path], None]:
    writers: dict[str, Callable[..., None]] = {
        "glove": text.write_text,
        "word2vec": partial(text.write_text, header=True),
        "word2vec-binary": word2vec.write_binary,
        "npz": npz.write_npz,
        "projector": projector.write_projector,
    }
    return partial(writers[format], vectors=vectors)


def _model2vec_writer(
    vectors: Vectors, tokenize: str | None, keep_case: bool | None
) -> Callable[[Path], None]:
    try:
        from glove_jax.vectors.model2vec import write_model2vec
    except ImportError:
        raise GloveError(
            "this format needs tokenizers and safetensors: install glove-jax with its [model2vec] extra"
        ) from None
    return partial(write_model2vec, vectors=vectors, rules=token_rules(vectors, tokenize, keep_case))


def _counts_writer(source: "VectorsLike | Counts", format: str) -> Callable[[Path], None]:
    from glove_jax.counts.formats import write_npz, write_stanford
    from glove_jax.counts.matrix import Counts

    check_choice("the format for counts", format, COUNTS_FORMATS)
    if not isinstance(source, Counts):
        source = opened(source)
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
