"""Packs random weights with each library, and records what that same library decodes them to.

Each folder gets model.safetensors, config.json and decoded.npz. README.md lists what to install.
"""
import importlib
import importlib.util
import json
import sys
import types
from pathlib import Path

import numpy
import torch
from safetensors.torch import save_file

HERE = Path(__file__).parent
torch.manual_seed(1)


def weight(*shape):
    return torch.randn(*shape) * 0.02


def save(folder, config, layers, config_name="config.json"):
    """`layers` gives, for each module, its stored parts and its decoded weight."""
    (HERE / folder).mkdir(exist_ok=True)
    parts = {f"{name}.{key}": part.contiguous().clone() for name, (stored, _) in layers.items() for key, part in stored.items()}
    save_file(parts, HERE / folder / "model.safetensors")
    (HERE / folder / config_name).write_text(json.dumps(config) + "\n")
    decoded = {f"{name}.weight": values.detach().float().contiguous().numpy() for name, (_, values) in layers.items()}
    numpy.savez_compressed(HERE / folder / "decoded.npz", **decoded)


def import_alone(name):
    """Imports one module without its package's __init__, which needs a GPU or an older Transformers."""
    top, *inner = name.split(".")[:-1]
    root = Path(sys.modules[top].__path__[0] if top in sys.modules else importlib.util.find_spec(top).submodule_search_locations[0])
    for depth in range(len(inner) + 1):
        package = sys.modules.setdefault(".".join([top, *inner[:depth]]), types.ModuleType(top))
        package.__path__ = [str(root.joinpath(*inner[:depth]))]
    return importlib.import_module(name)


def affine_grid(w, groups, bits):
    """Each group's scale and zero point, and the weight rounded to them."""
    members = [w[:, groups == group] for group in range(int(groups.max()) + 1)]
    low, high = (torch.stack([end(member, 1) for member in members], 1) for end in (torch.amin, torch.amax))
    scales = ((high - low) / (2**bits - 1)).half().float()
    zeros = (-low / scales).round().clamp(1, 2**bits - 1)
    codes = (w / scales[:, groups] + zeros[:, groups]).round().clamp(0, 2**bits - 1)
    linear = torch.nn.Linear(w.shape[1], w.shape[0], bias=False)
    linear.weight.data = (codes - zeros[:, groups]) * scales[:, groups]
    return linear, scales, zeros


def gptq():
    QuantLinear = import_alone("auto_gptq.nn_modules.qlinear.qlinear_cuda").QuantLinear
    layers = {}
    for bits, shuffled in [(2, False), (3, True), (4, False), (4, True), (8, True)]:
        groups = (torch.randperm(64) if shuffled else torch.arange(64)) // 32
        module = QuantLinear(bits, 32, 64, 32, False)
        module.pack(*affine_grid(weight(32, 64), groups, bits), groups.int())
        stored = {key: getattr(module, key) for key in ["qweight", "qzeros", "scales", "g_idx"]}
        module.scales = module.scales.float()
        layers[f"int{bits}{'_shuffled' * shuffled}"] = stored, module(torch.eye(64)).T
    save("gptq", {"group_size": 32, "desc_act": True, "sym": False}, layers, "quantize_config.json")


def awq():
    Linear = import_alone("awq.modules.linear.gemm").WQLinear_GEMM
    from awq.utils.packing_utils import dequantize_gemm

    linear, scales, zeros = affine_grid(weight(64, 64), torch.arange(64) // 32, 4)
    module = Linear.from_linear(linear, 4, 32, scales=scales.T.contiguous(), zeros=zeros.T.contiguous())
    stored = {key: getattr(module, key) for key in ["qweight", "qzeros", "scales"]}
    decoded = dequantize_gemm(module.qweight, module.qzeros, module.scales.float(), 4, 32).T
    config = {"quant_method": "awq", "bits": 4, "group_size": 32, "version": "GEMM"}
    save("awq", {"quantization_config": config}, {"int4": (stored, decoded)})


def mlx():
    import mlx.core as mx

    as_torch = lambda array: torch.from_numpy(numpy.array(array))
    layers, config = {}, {"bits": 4, "group_size": 32}
    cases = {f"int{bits}": {"bits": bits, "group_size": 32} for bits in [2, 3, 4, 5, 6, 8]}
    cases["experts"] = {"bits": 3, "group_size": 64}
    for mode, bits, size in [("mxfp4", 4, 32), ("mxfp8", 8, 32), ("nvfp4", 4, 16)]:
        cases[mode] = {"bits": bits, "group_size": size, "mode": mode}
    for name, settings in cases.items():
        parts = mx.quantize(mx.array(50 * weight(*([2] * (name == "experts")), 3, 128).numpy()), **settings)
        stored = dict(zip(["weight", "scales", "biases"], map(as_torch, parts)))
        layers[name] = stored, as_torch(mx.dequantize(*parts, **settings, dtype=mx.float32))
        if name != "int4":
            config[name] = settings
    save("mlx", {"quantization": config}, layers)


def bitsandbytes():
    from bitsandbytes import functional

    layers = {}
    for name, shape, settings in [
        ("nf4", (5, 27), {"quant_type": "nf4"}),
        # Whole blocks in each row: for an even number of other columns, its CPU decoder takes the wrong scales.
        ("fp4", (3, 128), {"quant_type": "fp4", "blocksize": 128}),
        ("nested", (130, 128), {"quant_type": "nf4", "compress_statistics": True}),
        ("in_bf16", (4, 64), {"quant_type": "nf4", "quant_storage": torch.bfloat16}),
    ]:
        codes, state = functional.quantize_4bit(weight(*shape), **settings)
        stored = {"weight": codes, **{f"weight.{key}": part for key, part in state.as_dict(packed=True).items()}}
        layers[name] = stored, functional.dequantize_4bit(codes, state).reshape(shape)
    codes, peaks, _ = functional.int8_vectorwise_quant(weight(4, 40).half())
    stored = {"weight": codes, "SCB": peaks, "weight_format": torch.tensor(0, dtype=torch.uint8)}
    layers["int8"] = stored, functional.int8_vectorwise_dequant(codes, peaks)
    save("bitsandbytes", {"quantization_config": {"quant_method": "bitsandbytes"}}, layers)


def compressed_tensors():
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    grouped = lambda size: {"strategy": "group", "group_size": size}
    microscaled = {"type": "float", "scale_dtype": torch.uint8, "zp_dtype": torch.uint8, **grouped(32)}
    fp8 = {"type": "float", "num_bits": 8}
    nvfp4 = {"type": "float", "num_bits": 4, "strategy": "tensor_group", "group_size": 16, "scale_dtype": torch.float8_e4m3fn}
    layers, groups = {}, {}
    for name, layout, settings in [
        ("int4", "pack-quantized", {"num_bits": 4, **grouped(32)}),
        ("int4_affine", "pack-quantized", {"num_bits": 4, "symmetric": False, **grouped(32)}),
        ("int3_affine", "pack-quantized", {"num_bits": 3, "symmetric": False, **grouped(32)}),
        ("int8_rows", "pack-quantized", {"num_bits": 8, "strategy": "channel"}),
        ("int8_bytes", "int-quantized", {"num_bits": 8, "symmetric": False, "strategy": "channel"}),
        ("fp8_groups", "float-quantized", {**fp8, **grouped(16)}),
        ("mxfp8", "mxfp8-quantized", {"num_bits": 8, **microscaled}),
        ("mxfp4", "mxfp4-pack-quantized", {"num_bits": 4, **microscaled}),
        ("nvfp4", "nvfp4-pack-quantized", nvfp4),
    ]:
        arguments, w = QuantizationArgs(**settings), weight(12, 64)
        runs = w.reshape(12, -1, settings.get("group_size", 64))
        state = {"weight": w}
        if name == "nvfp4":
            state["weight_global_scale"] = generate_gparam(w.min(), w.max())
        state["weight_scale"], zeros = calculate_qparams(runs.amin(2), runs.amax(2), arguments, state.get("weight_global_scale"))
        if not arguments.symmetric:
            state["weight_zero_point"] = zeros
        compressor, scheme = BaseCompressor.get_value_from_registry(layout), QuantizationScheme(targets=[name], weights=arguments)
        stored = compressor.compress(state, scheme)
        layers[name] = stored, compressor.decompress(dict(stored), scheme)["weight"]
        groups[name] = {"format": layout, "weights": arguments.model_dump(mode="json", include={"num_bits", "group_size", "type"})}
    save("compressed-tensors", {"quantization_config": {"quant_method": "compressed-tensors", "config_groups": groups}}, layers)


def model_optimizer():
    from modelopt.torch.quantization.qtensor import NVFP4QTensor

    packed, scales, factor = NVFP4QTensor.quantize(weight(6, 64), 16)
    decoded = packed.dequantize(scale=scales, double_scale=factor, block_sizes={-1: 16})
    stored = {"weight": packed._quantized_data, "weight_scale": scales, "weight_scale_2": factor, "input_scale": torch.tensor(1.0)}
    save("model-optimizer", {"quantization": {"quant_algo": "NVFP4"}}, {"nvfp4": (stored, decoded)}, "hf_quant_config.json")


def gpt_oss():
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    blocks, scales = torch.randint(256, (2, 3, 2, 16), dtype=torch.uint8), torch.randint(118, 124, (2, 3, 2), dtype=torch.uint8)
    decoded = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32).transpose(1, 2)
    layers = {"experts": ({"weight_blocks": blocks, "weight_scales": scales}, decoded)}
    save("gpt-oss", {"quantization_config": {"quant_method": "mxfp4"}}, layers)


for make in [gptq, awq, mlx, bitsandbytes, compressed_tensors, model_optimizer, gpt_oss]:
    if len(sys.argv) == 1 or make.__name__ in sys.argv:
        torch.manual_seed(1)
        make()
