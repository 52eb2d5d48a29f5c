"""Sentence vectors: WordNet's glosses (Princeton University) through all-MiniLM-L6-v2."""

from pathlib import Path

import numpy as np

from .task import Array, Skip

WORDNET = Path("/usr/share/wordnet")
MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS, BATCH = 24, 256


def first_clauses() -> list[str]:
    if not WORDNET.exists():
        raise Skip("Debian's wordnet-base is not installed")
    files = (WORDNET / f"data.{part}" for part in ("noun", "verb", "adj", "adv"))
    lines = (line for file in files for line in file.read_text().splitlines())
    return [line.split("|", 1)[1].split(";")[0].strip() for line in lines if line[0] != " "]


def glosses() -> Array:
    """117,659 unit vectors of 384 columns. The first call downloads the model and takes minutes."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    texts = tokenizer.encode_batch(
        first_clauses(), padding=None, truncation=Truncation(MOST_TOKENS)
    )
    tokens = [text.ids for text in texts]
    lengths = np.array([len(ids) for ids in tokens])
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    vectors = np.empty((len(tokens), 384), np.float32)
    for length in np.unique(lengths):  # Texts of one length need no padding
        alike = np.flatnonzero(lengths == length)
        for batch in np.split(alike, range(BATCH, len(alike), BATCH)):
            ids = np.array([tokens[text] for text in batch])
            masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = model.run(None, {"input_ids": ids, **masks})[0].mean(axis=1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
