"""The formats of vector files, and telling them apart."""

import re
from pathlib import Path

from glove_jax._support.errors import GloveError
from glove_jax._support.files import open_binary, unpacked
from glove_jax.corpus.vocabulary import VOCABULARY_FILE
from glove_jax.vectors import npz, projector, word2vec

VECTOR_FORMATS = ("glove", "word2vec", "word2vec-binary", "stanford-bin", "npz", "projector")
EXPORT_FORMATS = (*VECTOR_FORMATS, "model2vec")  # that one is not read back
FOLDER_FORMATS = ("projector", "model2vec")
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")  # FASTTEXT_FILEFORMAT_MAGIC_INT32 in its source
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")


def own_vocabulary(path: Path) -> Path:
    """Where we put the words of a vectors.bin: apart from any vocab.txt, which may be another's."""
    return unpacked(path).with_suffix(f".{VOCABULARY_FILE}")


def detect(path: Path, has_vocabulary: bool = False) -> str:
    """The format of a file, from its first bytes: word2vec and the C tool both use the suffix .bin."""
    if path.is_dir() or (path.name == projector.NUMBERS and path.with_name(projector.LABELS).exists()):
        return "projector"
    if path.exists() and not path.is_file():  # a pipe can be read only once
        return "glove"
    with open_binary(path, quiet=True) as file:
        head = file.read(1 << 16)
    named_binary, looks_binary = unpacked(path).suffix.lower() == ".bin", bool(_CONTROL.search(head))
    if head.startswith(_FASTTEXT_MAGIC):
        raise GloveError(
            f"{path} is a fastText model, not a file of vectors: give its .vec file, or pass the result of "
            "gensim's load_facebook_vectors to Vectors.from_gensim"
        )
    if head.startswith(npz.MAGIC):
        return "npz"
    if header := word2vec.HEADER.match(head):
        text_row = re.compile(rb"\s*\S+([ \t]+[-+.\w]+){%d}" % min(int(header[2]), 100))
        if (named_binary or looks_binary) and not text_row.match(head, header.end()):
            return "word2vec-binary"
    elif looks_binary and (named_binary or has_vocabulary or own_vocabulary(path).exists()):
        return "stanford-bin"
    return "glove"  # one reader takes text with or without a header
