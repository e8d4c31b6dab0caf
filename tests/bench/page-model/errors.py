"""Prints the RMSE of symmetric per-tensor int8 and int4 on each tensor of a safetensors file, as JSON."""

import json
import sys

import numpy as np
from safetensors.numpy import load_file


def rmse(x, bits):
    top = 2 ** (bits - 1) - 1
    scale = np.abs(x).max() / np.float32(top) or np.float32(1)
    decoded = np.clip(np.rint(x / scale), -top, top) * scale
    return float(np.sqrt(np.mean((decoded.astype(np.float64) - x) ** 2)))


tensors = load_file(sys.argv[1])
print(json.dumps({name: {f"int{bits}": rmse(x.astype(np.float32), bits) for bits in (8, 4)} for name, x in tensors.items()}))
