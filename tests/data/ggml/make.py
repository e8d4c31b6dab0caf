"""Records what gguf-py makes of blocks of every type of llama.cpp, in types.json.

Usage: PYTHONPATH=LLAMA_CPP/gguf-py python make.py

The blocks are not stored. Their bytes are SHAKE-256 of the type's name, which the test draws again.
"""

import hashlib
import json
from pathlib import Path

import gguf
import numpy as np

# Enough that every point of every codebook occurs: each of IQ1's 2,048 is drawn 32 times on average.
BLOCKS = 2048

# gguf-py decodes none of these. The last two follow block_q8_1 and block_q8_K in ggml-common.h.
BY_LAYOUT = {
    **{f"I{bits}": lambda blocks, bits=bits: blocks.view(f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    "Q8_1": lambda blocks: blocks[:, :2].copy().view("<f2").astype(np.float32) * blocks[:, 4:].view(np.int8),
    "Q8_K": lambda blocks: blocks[:, :4].copy().view("<f4") * blocks[:, 4:260].view(np.int8),
}

# quantscope refuses a block of these whose scale is not finite, so no pair of their bytes may be such an f16.
FINITE_SCALES = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS".split()


def record(kind):
    block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    row = {"name": kind.name, "id": kind.value, "blockValues": block_values, "blockBytes": block_bytes}
    if kind.name == "F64":  # Random ones are too large for f32.
        return row
    drawn = hashlib.shake_256(kind.name.encode()).digest(BLOCKS * block_bytes)
    blocks = np.frombuffer(drawn, np.uint8).reshape(BLOCKS, block_bytes).copy()
    if kind.name in FINITE_SCALES:
        row["finiteScales"] = True
        high_bytes = blocks[:, 1::2]
        high_bytes[high_bytes & 0x7C == 0x7C] ^= 0x40
    decode = BY_LAYOUT.get(kind.name, lambda blocks: gguf.dequantize(blocks, kind))
    values = decode(blocks).astype("<f4").ravel()
    values[np.isnan(values)] = np.nan
    return row | {"sha256": hashlib.sha256(values.tobytes()).hexdigest()}


np.seterr(all="ignore")
rows = ",\n".join(f"    {json.dumps(record(kind))}" for kind in gguf.GGMLQuantizationType)
Path(__file__).with_name("types.json").write_text(f'{{\n  "blocks": {BLOCKS},\n  "types": [\n{rows}\n  ]\n}}\n')
