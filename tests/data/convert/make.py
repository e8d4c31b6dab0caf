"""Records what Transformers and llama.cpp's converter make of the models in tests/support/hf-models.js.

Run `python make.py` with Transformers 5, and then `python make.py LLAMA_CPP_SOURCE` with Transformers 4.
"""

import hashlib
import json
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import tokenizers
import torch
import transformers

HERE = Path(__file__).resolve().parent
PROMPT = (HERE / "../quality/calibration.txt").read_text(encoding="utf-8")[:120]
# Of the logits, those of every 11th token after every 13th position, counted from the last.
POSITION_STEP, TOKEN_STEP = 13, 11

WRITE_FOLDERS = """
import { writeFiles } from '../../support/folders.js';
import { HF_MODELS, hfFiles } from '../../support/hf-models.js';
for (const [name, model] of Object.entries(HF_MODELS)) writeFiles(`${process.argv[1]}/${name}`, hfFiles(model));
"""


def load(folder):
    name = json.loads((folder / "config.json").read_text())["architectures"][0]
    options = {"torch_dtype": torch.float32, "attn_implementation": "eager", "output_loading_info": True}
    model, report = getattr(transformers, name).from_pretrained(folder, **options)
    missing = [key for key in report["missing_keys"] if not re.search("vision_tower|multi_modal", key)]
    assert not missing and not report["unexpected_keys"], report
    return model


def outputs(model, folder):
    """Some of the logits, or the pooled and normalised embedding."""
    ids = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PROMPT).ids
    with torch.no_grad():
        values = model(torch.tensor([ids]))[0][0]
    if not (folder / "modules.json").exists():
        return values.flip(0)[::POSITION_STEP, ::TOKEN_STEP].flatten()
    modes = json.loads((folder / "1_Pooling/config.json").read_text())
    pooled = {"cls_token": values[0], "mean_tokens": values.mean(0), "lasttoken": values[-1]}
    (vector,) = [vector for mode, vector in pooled.items() if modes[f"pooling_mode_{mode}"]]
    return vector / vector.norm()


def converted(folder, output):
    """The converter's settings, and for each kind of tensor its type, its shape and a digest of all its layers."""
    import conversion.base
    import gguf

    # It knows a pre-tokenizer only by the ids that a real vocabulary gives.
    conversion.base.TextModel.get_vocab_base_pre = lambda *_: "gpt-2"
    sys.argv[1:] = [str(folder), "--outtype", "f16", "--outfile", str(output)]
    runpy.run_module("convert_hf_to_gguf", run_name="__main__")
    reader = gguf.GGUFReader(output)
    is_kept = lambda key: not re.match(r"GGUF|tokenizer|general\.(?!architecture|size_label)", key)
    fields = [field for key, field in reader.fields.items() if is_kept(key)]
    kinds = {}
    for tensor in sorted(reader.tensors, key=lambda tensor: tensor.name):
        kinds.setdefault(re.sub(r"^blk\.\d+", "blk", tensor.name), []).append(tensor)

    def describe(tensors):
        digest = hashlib.sha256(b"".join(tensor.data.tobytes() for tensor in tensors)).hexdigest()[:8]
        return f"{tensors[0].tensor_type.name} {'x'.join(map(str, tensors[0].data.shape))} {digest}"

    # Float arithmetic gives these, so they are compared within a tolerance.
    divisors = [tensor.data.tolist() for tensor in kinds.pop("rope_freqs.weight", [])]
    return {
        "settings": {field.name: [int(field.types[0]), field.contents()] for field in fields},
        "tensors": {kind: describe(tensors) for kind, tensors in kinds.items()},
        **({"divisors": divisors[0]} if divisors else {}),
    }


def save(name, records):
    lines = [f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in records.items()]
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(scratch):
    subprocess.run(["node", "--input-type=module", "-e", WRITE_FOLDERS, scratch], cwd=HERE, check=True)
    folders = sorted(scratch.iterdir())
    major = transformers.__version__[0]
    configs, found = {}, {}
    for folder in folders:
        model = load(folder)
        configs[folder.name] = json.loads(model.config.to_json_string())
        found[folder.name] = [round(value, 4) for value in outputs(model, folder).tolist()]
    save(f"configs-{major}.json", configs)
    if major == "5":
        return save("outputs.json", found)
    for name, values in json.loads((HERE / "outputs.json").read_text()).items():
        numpy.testing.assert_allclose(found[name], values, atol=1e-3, err_msg=name)
    sys.path[:0] = [sys.argv[1], f"{sys.argv[1]}/gguf-py"]
    save("converter.json", {folder.name: converted(folder, scratch / "out.gguf") for folder in folders})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as path:
        main(Path(path))
