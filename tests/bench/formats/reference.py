"""llama.cpp's encoders and decoders, and samples of real weights, between standard input and output."""

import ctypes
import struct
import sys
import time

import numpy as np
from safetensors import safe_open

TYPES = {
    "q4_0": 2, "q4_1": 3, "q5_0": 6, "q5_1": 7, "q8_0": 8, "q2_k": 10,
    "q3_k": 11, "q4_k": 12, "q5_k": 13, "q6_k": 14, "iq4_nl": 20, "iq4_xs": 23,
}  # fmt: skip


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


def encode(library, name, columns, weighted, repeats):
    """Reads any importance, then the values. Writes the best time in seconds as a double, then the blocks."""
    columns = int(columns)
    numbers = np.frombuffer(sys.stdin.buffer.read(), np.float32)
    importance, values = (pointer(numbers), numbers[columns:]) if weighted == "true" else (None, numbers)
    quantize = ctypes.CDLL(library).ggml_quantize_chunk
    quantize.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * 3, ctypes.c_void_p]
    quantize.restype = ctypes.c_size_t
    blocks = np.zeros(2 * values.size, np.uint8)
    best = float("inf")
    for _ in range(int(repeats)):
        start = time.perf_counter()
        size = quantize(TYPES[name], pointer(values), pointer(blocks), 0, values.size // columns, columns, importance)
        best = min(best, time.perf_counter() - start)
    return struct.pack("<d", best) + blocks[:size].tobytes()


def decode(library, name, count):
    blocks = np.frombuffer(sys.stdin.buffer.read(), np.uint8)
    values = np.zeros(int(count), np.float32)
    dequantize = getattr(ctypes.CDLL(library), "dequantize_row_" + name.replace("_k", "_K"))
    dequantize(pointer(blocks), pointer(values), ctypes.c_int64(values.size))
    return values.tobytes()


def sample(path, columns, rows):
    """Writes the same number of evenly spaced rows from each weight matrix, once that is recut to `columns`."""
    parts = []
    with safe_open(path, "numpy") as model:
        for name in model.keys():
            shape = model.get_slice(name).get_shape()
            if len(shape) != 2 or min(shape) < 256:
                continue
            matrix = model.get_tensor(name)
            if ".c_" in name:  # GPT-2 stores its layers transposed.
                matrix = matrix.T
            matrix = matrix.reshape(-1, int(columns))
            parts.append(matrix[np.linspace(0, len(matrix) - 1, int(rows)).astype(int)])
    return np.concatenate(parts).astype(np.float32).tobytes()


if __name__ == "__main__":
    command = {"encode": encode, "decode": decode, "sample": sample}[sys.argv[1]]
    sys.stdout.buffer.write(command(*sys.argv[2:]))
