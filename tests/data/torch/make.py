"""Writes the samples in this folder with PyTorch, and in expected.json what PyTorch itself says they hold.

Needs torch, numpy and omegaconf. Run it from anywhere: python make.py
"""

import argparse
import collections
import json
import pathlib
import warnings
import zipfile

import numpy
import omegaconf
import torch
from torch import nn

warnings.simplefilter("ignore")
folder = pathlib.Path(__file__).parent
expected = {}
torch.manual_seed(1)


def describe(tensor):
    tensor = tensor.detach()
    numbers = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    values = numbers.to(torch.float32).flatten().tolist()
    return {"type": str(tensor.dtype).removeprefix("torch."), "shape": list(tensor.shape), "values": values}


def expect(name, tensors):
    expected[name] = {key: describe(tensor) for key, tensor in tensors.items()}


def save(name, saved, tensors=None, legacy=False, **options):
    torch.save(saved, folder / name, _use_new_zipfile_serialization=not legacy, **options)
    expect(name, saved if tensors is None else tensors)


def rewrite(name, target, change):
    with zipfile.ZipFile(folder / name) as archive:
        records = [(entry, archive.read(entry)) for entry in archive.infolist()]
    with zipfile.ZipFile(folder / target, "w") as archive:
        for entry, record in records:
            archive.writestr(zipfile.ZipInfo(entry.filename), change(entry.filename, record), entry.compress_type)


# Whole modules are saved with PyTorch's source code and its paths, which the samples leave out.
torch.serialization.get_source_lines_and_file = lambda _: (["# source"], 0, "module.py")


def save_script(name, module):
    module.save(folder / name)
    rewrite(name, name, lambda path, record: b"" if "/code/" in path else record)


def prefixed(prefix, tensors):
    return {f"{prefix}.{key}": tensor for key, tensor in tensors.items()}


def network():
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2), nn.Sequential(nn.Linear(2, 1, bias=False)))
    for parameter in model.parameters():
        parameter.data = (parameter.data * 64).round() / 64
    return model


def counting(*shape):
    return torch.arange(float(numpy.prod(shape))).reshape(shape)


model = network()
save("state.pt", model.state_dict())
save("bare.pt", counting(2, 3), {"bare": counting(2, 3)})

model[0].register_buffer("cache", counting(2), persistent=False)
model[0].mask = counting(3)
save("module.pt", model, model.state_dict())
save("module-4.pt", model, model.state_dict(), pickle_protocol=4)
save("module-legacy.pt", model, model.state_dict(), legacy=True)

model = network().eval()
save_script("script.pt", torch.jit.script(model))
expect("script.pt", model.state_dict())
linear = model[0]
save_script("frozen.pt", torch.jit.freeze(torch.jit.script(linear)))
expect("frozen.pt", {"CONSTANTS.0": linear.weight, "CONSTANTS.1": linear.bias})

optimiser = torch.optim.Adam(linear.parameters())
linear(counting(1, 3)).sum().backward()
optimiser.step()
checkpoint = {
    "epoch": 3,
    "state_dict": linear.state_dict(),
    "optimizer_states": [optimiser.state_dict()],
    "hyper_parameters": omegaconf.OmegaConf.create({"model": {"layers": [1, 2]}}),
    "args": argparse.Namespace(rate=0.1, hidden=counting(5)),
    "best": numpy.float64(0.5),
    "counts": numpy.arange(3),
}
tensors = prefixed("state_dict", linear.state_dict())
for index, state in optimiser.state_dict()["state"].items():
    tensors |= prefixed(f"optimizer_states.0.state.{index}", state)
save("training.ckpt", checkpoint, tensors)

a, b, c, d = (counting(2) + i for i in range(4))
c.note = "a tensor with an attribute"
nested = {
    "list": [a, (nn.Parameter(b), None)],
    7: collections.defaultdict(list, {"é": c}),
    "queue": collections.deque([d]),
    "plain": [2**70, -1.5, b"bytes", bytearray(2), {1}, frozenset([2]), True],
}
for protocol in (2, 3, 4, 5):
    tensors = {"list.0": a, "list.1.0": b, "7.é": c, "queue.0": d}
    save(f"protocol-{protocol}.pt", nested, tensors, pickle_protocol=protocol)
save("protocol-4-legacy.pt", nested, tensors, legacy=True, pickle_protocol=4)

names = """float64 float32 float16 bfloat16 int64 int32 int16 int8 uint8 uint16 uint32 uint64 bool float8_e4m3fn
    float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu""".split()
source = torch.tensor([[0.5, 1.0, 2.0], [4.0, 32.0, 64.0]])
dtypes = {name: source.to(getattr(torch, name)).clone().T for name in names}
dtypes["complex64"] = torch.complex(source, -source).T
save("dtypes.pt", dtypes)
save("dtypes-legacy.bin", dtypes, legacy=True)
pairs = torch.tensor([[0x21, 0xF7]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
torch.save({"pairs": pairs}, folder / "fp4.pt")

base, fused = counting(4, 6), counting(2, 4)
views = {
    "offset": counting(4, 6)[1:3],
    "transposed": counting(4, 6).T,
    "stepped": counting(4, 6)[1::2, 2::3],
    "permuted": counting(2, 3, 4).permute(2, 0, 1),
    "channels_last": counting(2, 3, 2, 2).contiguous(memory_format=torch.channels_last),
    "left": fused[:, :2],
    "right": fused[:, 2:],
    "scalar": counting(5)[3],
    "empty": counting(4, 6)[4:],
}
save("views.pt", views)
save("views-legacy.bin", views, legacy=True)
save("tied.pt", {"embed": base, "head": base.detach(), "row": base[1], "expanded": counting(3).expand(4, 3)})

others = {
    "dense": counting(2),
    "sparse": torch.eye(2).to_sparse(),
    "csr": torch.eye(2).to_sparse_csr(),
    "quantized": torch.quantize_per_tensor(counting(4), 0.5, 0, torch.qint8),
    "meta": torch.empty(2, device="meta"),
    "wide": counting(2).to(torch.complex128),
    "conjugate": torch.complex(a, b).conj(),
    "negated": torch.complex(a, b).conj().imag,
}
save("others.pt", others, {"dense": others["dense"]})


def to_big_endian(path, record):
    if "/data/" in path:
        return numpy.frombuffer(record, "<f4").byteswap().tobytes()
    return b"big" if path.endswith("/byteorder") else record


# PyTorch reads it back, to show that the archive is as a big-endian machine writes it.
rewrite("views.pt", "big-endian.pt", to_big_endian)
expect("big-endian.pt", torch.load(folder / "big-endian.pt"))
assert expected["big-endian.pt"] == expected["views.pt"]

lines = [f"{json.dumps(name)}: {json.dumps(tensors)}" for name, tensors in expected.items()]
(folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
