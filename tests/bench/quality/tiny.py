"""Writes tiny f16 models with seeded random weights, one for each architecture: tiny.py FOLDER

Every tensor that must stay unquantized is wide enough for a block format, so only its name protects it.
"""

import sys
from pathlib import Path

import gguf
import numpy as np

WIDTH, HIDDEN, HEADS, LAYERS, EXPERTS, CONTEXT, STATE = 256, 512, 4, 2, 4, 512, 32
random = np.random.default_rng(1)


def matrix(*shape, dtype=np.float16):
    return (random.standard_normal(shape) / np.sqrt(shape[-1])).astype(dtype)


def gains(size):
    return (1 + 0.1 * random.standard_normal(size)).astype(np.float32)


def byte_vocabulary(writer):
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)] + ["▁"]
    kinds = gguf.TokenType
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL] + [kinds.BYTE] * 256 + [kinds.NORMAL])
    return len(tokens)


def attention(writer):
    writer.add_head_count(HEADS)
    writer.add_feed_forward_length(HIDDEN)
    for layer in range(LAYERS):
        for part in ("q", "k", "v", "output"):
            yield f"blk.{layer}.attn_{part}.weight", matrix(WIDTH, WIDTH)


def decoder(writer):
    tokens = byte_vocabulary(writer)
    writer.add_layer_norm_rms_eps(1e-5)
    yield "token_embd.weight", matrix(tokens, WIDTH) * 16
    yield "output_norm.weight", gains(WIDTH)
    yield "output.weight", matrix(tokens, WIDTH)
    for layer in range(LAYERS):
        yield f"blk.{layer}.attn_norm.weight", gains(WIDTH)


def llama(writer, stack=(), suffix=""):
    yield from decoder(writer)
    yield from attention(writer)
    for layer in range(LAYERS):
        yield f"blk.{layer}.ffn_norm.weight", gains(WIDTH)
        yield f"blk.{layer}.ffn_gate{suffix}.weight", matrix(*stack, HIDDEN, WIDTH)
        yield f"blk.{layer}.ffn_up{suffix}.weight", matrix(*stack, HIDDEN, WIDTH)
        yield f"blk.{layer}.ffn_down{suffix}.weight", matrix(*stack, WIDTH, HIDDEN)


def moe(writer):
    writer.add_expert_count(EXPERTS)
    writer.add_expert_used_count(2)
    yield from llama(writer, (EXPERTS,), "_exps")
    for layer in range(LAYERS):
        yield f"blk.{layer}.ffn_gate_inp.weight", matrix(EXPERTS, WIDTH, dtype=np.float32)


def bert(writer):
    letters = [chr(code) for code in range(ord("a"), ord("z") + 1)]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + letters + [f"▁{letter}" for letter in letters]
    writer.add_tokenizer_model("bert")
    writer.add_token_list(tokens)
    writer.add_token_type_count(2)
    for index, kind in enumerate(("pad", "unk", "bos", "sep", "mask")):
        getattr(writer, f"add_{kind}_token_id")(index)
    writer.add_layer_norm_eps(1e-12)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    yield "token_embd.weight", matrix(len(tokens), WIDTH)
    yield "token_types.weight", matrix(2, WIDTH, dtype=np.float32)
    yield "position_embd.weight", matrix(CONTEXT, WIDTH, dtype=np.float32)
    yield from attention(writer)
    norms = ["token_embd_norm"]
    for layer in range(LAYERS):
        norms += [f"blk.{layer}.attn_output_norm", f"blk.{layer}.layer_output_norm"]
        yield f"blk.{layer}.ffn_up.weight", matrix(HIDDEN, WIDTH)
        yield f"blk.{layer}.ffn_down.weight", matrix(WIDTH, HIDDEN)
    for norm in norms:
        yield f"{norm}.weight", gains(WIDTH)
        yield f"{norm}.bias", gains(WIDTH) - 1


def mamba(writer):
    rank = 16  # Too narrow for any block format, as in real Mamba models.
    writer.add_head_count(0)
    writer.add_feed_forward_length(0)
    writer.add_ssm_conv_kernel(STATE)
    writer.add_ssm_inner_size(HIDDEN)
    writer.add_ssm_state_size(STATE)
    writer.add_ssm_time_step_rank(rank)
    yield from decoder(writer)
    for layer in range(LAYERS):
        yield f"blk.{layer}.ssm_in.weight", matrix(2 * HIDDEN, WIDTH)
        yield f"blk.{layer}.ssm_conv1d.weight", matrix(HIDDEN, STATE, dtype=np.float32)
        yield f"blk.{layer}.ssm_conv1d.bias", gains(HIDDEN) - 1
        yield f"blk.{layer}.ssm_x.weight", matrix(rank + 2 * STATE, HIDDEN)
        yield f"blk.{layer}.ssm_dt.weight", matrix(HIDDEN, rank)
        yield f"blk.{layer}.ssm_dt.bias", gains(HIDDEN) - 4
        yield f"blk.{layer}.ssm_a", -gains((HIDDEN, STATE))
        yield f"blk.{layer}.ssm_d", gains(HIDDEN)
        yield f"blk.{layer}.ssm_out.weight", matrix(WIDTH, HIDDEN)


if __name__ == "__main__":
    for build, architecture in ((llama, "llama"), (moe, "llama"), (bert, "bert"), (mamba, "mamba")):
        writer = gguf.GGUFWriter(Path(sys.argv[1]) / f"{build.__name__}.gguf", architecture)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
        writer.add_block_count(LAYERS)
        writer.add_context_length(CONTEXT)
        writer.add_embedding_length(WIDTH)
        for name, values in build(writer):
            writer.add_tensor(name, values)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
