"""Writes cases.json: what other libraries give for the scheme strings that docs/formats.md says match them.

Needs torch, torchao, bitsandbytes and numpy. Run it from this folder. The cases have the form of ../conformance.
"""

import base64
import json

import bitsandbytes
import numpy
import torch
import torchao
from bitsandbytes.functional import dequantize_4bit, quantize_4bit
from torch.ao.quantization import MinMaxObserver, PerChannelMinMaxObserver
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale

x = torch.from_numpy(numpy.random.default_rng(7).standard_t(3, (8, 128)).astype("float32"))
x *= torch.logspace(0, -5, 8)[:, None]
cases = []


def pack(tensor, dtype="float32"):
    return {dtype: base64.b64encode(tensor.numpy().astype(dtype).tobytes()).decode()}


def add(library, scheme, rows=8, **expect):
    source = f"{library.__name__} {library.__version__}"
    shape = [rows, x.shape[1]]
    cases.append(dict(name=scheme, source=source, op="quantize", scheme=scheme, shape=shape, input=pack(x[:rows]), expect=expect))


packed, state = quantize_4bit(x, blocksize=64, quant_type="nf4")
nibbles = torch.stack([packed.flatten() >> 4, packed.flatten() & 15], 1)
add(bitsandbytes, "nf4", codes=pack(nibbles, "uint8"), scales=pack(state.absmax), values=pack(dequantize_4bit(packed, state)))

nv = NVFP4Tensor.to_nvfp4(x, per_tensor_scale=per_tensor_amax_to_scale(x.abs().max()))
add(torchao, "nvfp4", data=pack(nv.qdata.view(torch.uint8), "uint8"), scales=pack(nv.scale.float()), values=pack(nv.dequantize(torch.float32)))

for scheme, dtype in [("mxfp8", torch.float8_e4m3fn), ("mxfp4", torch.float4_e2m1fn_x2)]:
    mx = MXTensor.to_mx(x, dtype, 32)
    add(torchao, scheme, data=pack(mx.qdata.view(torch.uint8), "uint8"), values=pack(mx.dequantize(torch.float32)))

# Only the first rows, since PyTorch's observers never give a scale below 2^-23.
for scheme, observer in [
    ("uint8", MinMaxObserver(dtype=torch.quint8)),
    ("int8:mode=affine", MinMaxObserver(dtype=torch.qint8)),
    ("int8:codes=full", MinMaxObserver(dtype=torch.qint8, qscheme=torch.per_tensor_symmetric)),
    ("int8:codes=full,axis=0", PerChannelMinMaxObserver(dtype=torch.qint8, qscheme=torch.per_channel_symmetric)),
]:
    observer(x[:3])
    scale, zero = observer.calculate_qparams()
    add(torch, scheme, 3, scales=pack(scale), **({} if "full" in scheme else {"zeroPoints": zero.tolist()}))

with open("cases.json", "w") as file:
    json.dump(cases, file, indent=1)
