"""Converts a Hugging Face GPT-2 or SmolLM2 folder to an f16 GGUF: convert.py FOLDER OUT.gguf [--untie]

llama.cpp's own converter needs PyTorch and is not in conda-forge's package. --untie stores the output head as
its own copy of the token embedding, so that the two can be quantized apart.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from safetensors.numpy import load_file


def add_vocabulary(writer, folder, config, pre_tokenizer):
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def gpt2(writer, folder, config, tensors):
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_ctx"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_vocabulary(writer, folder, config, "gpt-2")
    for name, values in tensors.items():
        if name.endswith(".attn.bias"):  # The causal mask.
            continue
        # GPT-2 stores its layers' matrices as [inputs, outputs].
        yield f"transformer.{name}", values.T if name.startswith("h.") else values


def llama(writer, folder, config, tensors):
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(head_size)
    add_vocabulary(writer, folder, config, "smollm")
    # Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours.
    interleaved = np.arange(head_size) // 2 + np.arange(head_size) % 2 * (head_size // 2)
    for name, values in tensors.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            heads = values.reshape(-1, head_size, values.shape[1])
            yield name, heads[:, interleaved].reshape(values.shape)
        else:
            yield name, values


def main(folder, output, untie):
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    kind = config["model_type"]
    convert, architecture = {"gpt2": (gpt2, gguf.MODEL_ARCH.GPT2), "llama": (llama, gguf.MODEL_ARCH.LLAMA)}[kind]
    names = gguf.get_tensor_name_map(architecture, config.get("n_layer") or config["num_hidden_layers"])
    writer = gguf.GGUFWriter(output, kind)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    for source_name, values in convert(writer, folder, config, load_file(folder / "model.safetensors")):
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
        is_f32 = values.ndim == 1 or name == "position_embd.weight"
        stored = np.ascontiguousarray(values.astype(np.float32), np.float32 if is_f32 else np.float16)
        writer.add_tensor(name, stored)
        if untie and name == "token_embd.weight":
            writer.add_tensor("output.weight", stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], "--untie" in sys.argv[3:])
