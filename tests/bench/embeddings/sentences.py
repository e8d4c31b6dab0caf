"""sentences.py MODEL OUT: embeds real sentences, and saves them as the tensor `sentences` of a safetensors file.

The sentences are those of the documentation in Python's standard library (PSF licence), which is on hand wherever this
runs, and of the public-domain texts in tests/data/quality.
"""
import ast
import random
import re
import sys
import sysconfig
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import save_file
from tokenizers import Tokenizer

COUNT = 10_000
BATCH = 64


def paragraphs():
    for path in sorted((Path(__file__).parents[2] / "data" / "quality").glob("*.txt")):
        yield from path.read_text(encoding="utf8").splitlines()
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if {"site-packages", "test", "tests", "idle_test", "encodings"} & set(path.relative_to(library).parts):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)):
                yield from (ast.get_docstring(node) or "").split("\n\n")


def sentences():
    """Whole sentences of prose. Two that differ only in case or punctuation count as one."""
    found = {}
    for paragraph in paragraphs():
        for sentence in re.split(r"(?<=[.?!]) ", " ".join(paragraph.split())):
            if re.fullmatch(r"[A-Z][^=<>{}|]+[.?!]", sentence) and 6 <= len(sentence.split()) <= 40:
                found.setdefault(re.sub(r"\W", "", sentence.lower()), sentence)
    chosen = list(found.values())
    random.Random(1).shuffle(chosen)
    return chosen[:COUNT]


def embed(folder, texts):
    """As Sentence Transformers does for this model: the mean over the tokens, scaled to length 1."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding()
    session = onnxruntime.InferenceSession(folder / "onnx" / "model.onnx")
    vectors = np.zeros((len(texts), 384), np.float32)
    order = np.argsort([len(text) for text in texts])
    for first in range(0, len(texts), BATCH):
        rows = order[first : first + BATCH]
        encoded = tokenizer.encode_batch([texts[row] for row in rows])
        ids = np.array([each.ids for each in encoded], np.int64)
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors[rows] = (states * mask[..., None]).sum(1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


save_file({"sentences": embed(Path(sys.argv[1]), sentences())}, sys.argv[2])
