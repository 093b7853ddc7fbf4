"""Vectors from anywhere: a run, a file in any format, or a name."""

from pathlib import Path

from glove_jax._support import datasets
from glove_jax._support.buckets import as_path
from glove_jax._support.checks import check_positive
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.manifests import COUNTS_MANIFEST, RUN_MANIFEST
from glove_jax._support.transfers import check_uploaded
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.model.params import Params
from glove_jax.runs import Run
from glove_jax.runs.results import kept
from glove_jax.vectors import npz, projector, stanford, text, word2vec
from glove_jax.vectors.formats import detect, own_vocabulary
from glove_jax.vectors.records import from_records
from glove_jax.vectors.vectors import Vectors

VectorsLike = PathLike | Run | Vectors


def load(
    source: VectorsLike,
    limit: int | None = None,
    *,
    header: bool | None = None,
    vocab: PathLike | None = None,
    model: int = 2,
) -> Vectors:
    """Read vectors from a run folder, a file (plain or compressed), or a name such as "glove.6B.50d".

    Args:
        limit: Keep only this many words, from the top.
        header: Whether a text file starts with "V d". By default two integers there are taken so.
        vocab: The words of Stanford's vectors.bin, if its vocab.txt is not beside it.
        model: For a run or a vectors.bin, the C tool's -model. 0: w, b, w~, b~. 1: w. 2: w + w~. 3: w, w~.
    """
    if limit is not None:
        check_positive("limit", limit)
    if model != 2:
        vocabulary, params = load_params(source := opened(source), vocab)
        provenance = source.provenance if isinstance(source, Run) else None
        return Vectors(vocabulary.words, stanford.view(params, model), provenance=provenance).head(limit)
    if isinstance(source := opened(source), Run | Vectors):
        whole = source.vectors if isinstance(source, Run) else source
        return whole.head(limit)
    if dataset := datasets.find(source, "vectors"):
        return text.read_text(datasets.fetch(dataset), limit, header, dataset.member)
    path = as_path(source)
    if path.is_dir() and not (path / projector.NUMBERS).exists():
        raise GloveError(f"{path} has no vectors: it {_instead(path)}")
    match detect(path, vocab is not None):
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


def load_params(source: VectorsLike, vocab: PathLike | None = None) -> tuple[Vocabulary, Params]:
    """The words, and W, W~ and both biases, of a run or of Stanford's vectors.bin."""
    source = opened(source)
    if isinstance(source, Run):
        return source.vocabulary, source.params
    if not has_params(source, vocab):
        raise GloveError("only a run or Stanford's vectors.bin keeps W, W~ and the biases apart")
    assert not isinstance(source, Vectors)
    return _read_stanford(as_path(source), vocab)


def _instead(folder: Path) -> str:
    check_uploaded(folder)
    if run := next(filter(RUN_MANIFEST.marks, sorted(folder.iterdir())), None):
        return f"holds runs, so name one, such as {run}"
    return "holds counts: train on it first" if COUNTS_MANIFEST.marks(folder) else "is not a run folder"


def opened(source: VectorsLike) -> VectorsLike:
    return source if isinstance(source, Run | Vectors) or not RUN_MANIFEST.marks(source) else Run.load(source)


def has_params(source: VectorsLike, vocab: PathLike | None) -> bool:
    if isinstance(source, Run | Vectors):
        return isinstance(source, Run) and kept(source.config) == "all"
    return (
        not datasets.find(source, "vectors") and detect(as_path(source), vocab is not None) == "stanford-bin"
    )


def _read_stanford(path: Path, vocab: PathLike | None) -> tuple[Vocabulary, Params]:
    beside = own_vocabulary(path), path.with_name(VOCABULARY_FILE)
    if not (vocab := vocab or next((file for file in beside if file.exists()), None)):
        raise GloveError(f"{path} is binary with no header: if it is Stanford's, give its words with --vocab")
    vocabulary = Vocabulary.load(vocab)
    return vocabulary, stanford.read_params(path, len(vocabulary))
