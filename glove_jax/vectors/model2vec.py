"""A folder that model2vec and sentence-transformers load: vectors, and our tokeniser in tokenizer.json."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save
from tokenizers import Tokenizer

from glove_jax._support.errors import GloveError
from glove_jax._support.progress import log
from glove_jax.corpus.settings import TokenRules
from glove_jax.vectors.tokenizer_json import UNKNOWN, our_tokens, tokenizer_for
from glove_jax.vectors.vectors import Vectors

MODULES = [{"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"}]


def write_model2vec(folder: Path, vectors: Vectors, rules: TokenRules) -> None:
    """model2vec's own writer is not used, since it adds a model card that declares a licence."""
    if UNKNOWN in vectors:
        raise GloveError(f"{UNKNOWN!r} cannot be a word in this format: it stands for every unknown one")
    tokenizer = tokenizer_for(vectors.words, rules)
    _check_tokens(tokenizer, vectors, rules)
    if vectors.has_subwords:
        log.info("subwords are not exported, so model2vec leaves out the unseen words that embed_text covers")
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": vectors.dim,
        "embedding_dtype": "float32",
        "normalize": False,
        "max_length": None,  # or a text would be cut at 512 tokens
    }
    embeddings = np.ascontiguousarray(np.pad(vectors.matrix, ((0, 1), (0, 0))))  # UNKNOWN's row is zero
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(save({"embeddings": embeddings}))
    (folder / "tokenizer.json").write_bytes(tokenizer.to_str().encode())
    for name, value in ("config.json", config), ("modules.json", MODULES):
        (folder / name).write_text(json.dumps(value, indent=2) + "\n")


def _check_tokens(tokenizer: Tokenizer, vectors: Vectors, rules: TokenRules) -> None:
    """Put each word through both tokenisers, which may know different versions of Unicode."""
    unreachable = []
    for word in vectors:
        if our_tokens(word, rules) != [word]:
            unreachable.append(word)
        elif tokenizer.encode(word).tokens != [word]:
            row = vectors.index[word]
            raise GloveError(
                f"tokenizer.json cannot read word {row + 1:,}, {word[:40]!a}, as we do: give --limit {row}, "
                "or --tokenize whitespace and split your texts with glove_jax.tokenize"
            )
    if unreachable:
        options = f"--tokenize {rules.tokenize}" + (" --keep-case" if rules.keep_case else "")
        log.warning(
            f"warning: under {options}, no text gives {len(unreachable):,} of the {len(vectors):,} words, "
            f"such as {unreachable[0][:40]!r}; --tokenize and --keep-case choose the tokeniser"
        )
