"""What Python's own readers make of files.

reference.py write FOLDER        writes samples of every type with NumPy, safetensors and gguf
reference.py read OUT FILE...    saves each tensor's shape and the SHA-256 of its float32 values as JSON
"""

import hashlib
import json
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import safetensors

DTYPES = {
    "BOOL": np.bool_,
    **{f"{kind[0].upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}
BLOCK_TYPES = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4".split()
BLOCK_TYPES += "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS IQ3_S TQ1_0 TQ2_0 NVFP4".split()


def sample(random, dtype):
    """Every code of an 8-bit or 16-bit type, or random ones of a wider type."""
    dtype = np.dtype(dtype)
    if dtype == np.bool_:
        return random.random((8, 4, 8)) < 0.5
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).reshape(8, 4, -1)
    if dtype.kind == "f":
        return (random.normal(size=(8, 4, 8)) * 10.0 ** random.integers(-45, 37, (8, 4, 8))).astype(dtype)
    return np.frombuffer(random.bytes(256 * dtype.itemsize), dtype).reshape(8, 4, -1)


def write_safetensors(path, arrays):
    """By hand, because safetensors' NumPy writer lacks some FP8 types. Its reader checks the result."""
    header, end = {}, 0
    for name, array in arrays.items():
        header[name] = {"dtype": name, "shape": array.shape, "data_offsets": [end, end := end + array.nbytes]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + b"".join(array.tobytes() for array in arrays.values()))


def write_gguf(path, random):
    writer = gguf.GGUFWriter(path, "sample")
    writer.add_custom_alignment(128)
    for name in BLOCK_TYPES:
        kind = gguf.GGMLQuantizationType[name]
        blocks = random.integers(0, 256, (400, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
        is_finite = np.isfinite(gguf.dequantize(blocks, kind)).all(axis=1)
        writer.add_tensor(name, blocks[is_finite][:120].reshape(2, 3, -1), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write(folder):
    random = np.random.default_rng(1)
    arrays = {name: sample(random, dtype) for name, dtype in DTYPES.items()}
    write_safetensors(folder / "dtypes.safetensors", arrays)
    write_gguf(folder / "blocks.gguf", random)
    native = {name: array for name, array in arrays.items() if not name.startswith(("BF", "F8"))}
    native |= {f"{name} big": array.astype(array.dtype.newbyteorder(">")) for name, array in native.items()}
    native |= {f"{name} fortran": np.asfortranarray(array) for name, array in native.items()}
    np.savez(folder / "stored.npz", **native)
    np.savez_compressed(folder / "compressed.npz", **native)
    for version in (1, 2, 3):
        with open(folder / f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, arrays["F32"], (version, 0))


def tensors_of(path):
    if path.suffix == ".safetensors":
        for name, stored in safetensors.deserialize(path.read_bytes()):
            yield name, np.frombuffer(stored["data"], DTYPES[stored["dtype"]]).reshape(stored["shape"])
    elif path.suffix == ".gguf":
        for tensor in gguf.GGUFReader(path).tensors:
            yield tensor.name, gguf.dequantize(tensor.data, tensor.tensor_type)
    elif path.suffix == ".npz":
        yield from np.load(path).items()
    else:
        yield path.stem, np.load(path)


def describe(array):
    values = array.astype(np.float32, order="C")
    values[np.isnan(values)] = np.nan
    return {"shape": values.shape, "sha256": hashlib.sha256(values.tobytes()).hexdigest()}


if __name__ == "__main__":
    np.seterr(all="ignore")
    command, target, *paths = sys.argv[1:]
    if command == "write":
        write(Path(target))
    else:
        found = {name: describe(array) for path in paths for name, array in tensors_of(Path(path))}
        Path(target).write_text(json.dumps(found), encoding="utf-8")
