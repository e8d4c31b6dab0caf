"""Trains the small tokenizers in this folder, and records what other programs make of them. See README.md."""
import hashlib
import io
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import sentencepiece
import transformers as tf
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

HERE = Path(__file__).parent
TEXTS = {
    "prose": "The model's weights aren't large. WE'LL see: \"it's quantized\", they've said (twice)!",
    "code": "def scale(x):\n    if x[0] >= 1e-5:\n\t\treturn maxError(x) / 127  # int8\n\n};\n//done\n",
    "Chinese": "量化让模型更小,速度更快。 权重 and 误差",
    "emoji": "Smaller 🙂🙂 and faster 🚀! 👩‍🔬 ok",
    "digits": "1 12 123 1234 1234567 3.14159 in 2024, q4 x86",
    "spaces": "a  b   c        d \n\n\n e\t\t f \r\n  ",
    "leading space": " the end",
    "accents": "Café naïve Ångström straße",
}
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
LINES = (HERE / "../quality/calibration.txt").read_text("utf-8")[:20000].splitlines() + list(TEXTS.values()) * 40

WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
TEKKEN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|"
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|"
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp's converter knows a pre-tokenizer by a hash of the real model's ids, so it has to be told these.
PRE = {"gpt2": "gpt-2", "neox": "olmo", "smollm": "smollm", "llama3": "llama-bpe", "smaug": "smaug-bpe",
       "qwen2": "qwen2", "tekken": "tekken", "bert": "jina-v2-en"}


def save(name, tokenizer, padding=0):
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    tokenizer.save_pretrained(folder)
    for path in folder.glob("*.json"):
        if path.name in ("tokenizer.json", "vocab.json"):
            write_json(path, json.loads(path.read_text("utf-8")))
    kind = "bert" if name.startswith("bert") else "llama"
    write_json(folder / "config.json", {"model_type": kind, "vocab_size": len(tokenizer) + padding})


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")


def split_by(pattern):
    return pre.Sequence([pre.Split(Regex(pattern), "isolated"), pre.ByteLevel(False, use_regex=False)])


def byte_level(split, nfc=False, whole=False, bos=None):
    """Trained without splitting, so that merges cross every boundary, and a wrong split gives other ids."""
    draft = Tokenizer(models.BPE())
    draft.pre_tokenizer = pre.ByteLevel(False, use_regex=False)
    alphabet = pre.ByteLevel.alphabet()
    draft.train_from_iterator(LINES, trainers.BpeTrainer(
        vocab_size=640, initial_alphabet=alphabet, max_token_length=6, show_progress=False))
    model = json.loads(draft.to_str())["model"]
    # No merge makes this word, so only ignore_merges finds it.
    vocab = {**model["vocab"], "Ġweights": len(model["vocab"])}
    tokenizer = Tokenizer(models.BPE(vocab, [tuple(pair) for pair in model["merges"]], ignore_merges=whole))
    tokenizer.pre_tokenizer, tokenizer.decoder = split, decoders.ByteLevel()
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    if nfc:
        tokenizer.normalizer = normalizers.NFC()
    if bos:
        tokenizer.add_special_tokens([bos])
        frame = processors.TemplateProcessing(f"{bos} $A", f"{bos} $A {bos}:1 $B:1", [(bos, len(vocab))])
        tokenizer.post_processor = processors.Sequence([tokenizer.post_processor, frame])
    return tokenizer


def sentence_piece(folder, **options):
    model = io.BytesIO()
    # A tab is left to its byte, as in Llama's and Gemma's.
    lines = (line.replace("\t", "") for line in LINES)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_writer=model, model_type="bpe", vocab_size=640, byte_fallback=True,
        split_digits=True, normalization_rule_name="identity", remove_extra_whitespaces=False, minloglevel=2,
        allow_whitespace_only_pieces=True, character_coverage=0.98, **options)
    path = Path(folder) / "tokenizer.model"
    path.write_bytes(model.getvalue())
    return str(path)


def word_piece(folder, lowercase):
    draft = Tokenizer(models.WordPiece())
    draft.normalizer, draft.pre_tokenizer = normalizers.BertNormalizer(lowercase=lowercase), pre.BertPreTokenizer()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    lines = [line for line in LINES if line != TEXTS["emoji"]]
    draft.train_from_iterator(lines, trainers.WordPieceTrainer(vocab_size=400, special_tokens=special, show_progress=False))
    return tf.BertTokenizerFast(draft.model.save(folder)[0], do_lower_case=lowercase)


def fine_tune(base, version):
    tokenizer = tf.AutoTokenizer.from_pretrained(HERE / base)
    tokenizer.add_special_tokens({"pad_token": "<|pad|>", "additional_special_tokens": ["<|im_start|>", "[TOOL]"]})
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    if not base.startswith("bert"):
        tokenizer.add_special_tokens({"eos_token": "<|im_end|>"})
        tokenizer.chat_template = {"default": TEMPLATE, "tool_use": "[TOOL]" + TEMPLATE}
    save(f"{base}-tuned-{version}", tokenizer, padding=5)


def train(scratch):
    plain, end = pre.ByteLevel(False), "<|endoftext|>"
    fast = lambda definition, **names: tf.PreTrainedTokenizerFast(tokenizer_object=definition, **names)
    save("gpt2", tf.GPT2TokenizerFast(tokenizer_object=byte_level(plain)))
    neox = tf.GPTNeoXTokenizerFast(tokenizer_object=byte_level(plain, nfc=True))
    neox.add_tokens([" " * count for count in (4, 3, 2)])
    save("neox", neox, padding=20)
    save("smollm", fast(byte_level(pre.Sequence([pre.Digits(True), plain])), eos_token=end, chat_template=TEMPLATE))
    threes, ends = split_by(WORDS + r"\p{N}{1,3}" + REST), {"bos_token": "<|begin_of_text|>", "eos_token": "<|eot_id|>"}
    save("llama3", fast(byte_level(threes, whole=True, bos=ends["bos_token"]), **ends))
    save("smaug", fast(byte_level(threes), **ends))
    save("tekken", fast(byte_level(split_by(TEKKEN), whole=True, bos="<s>"), bos_token="<s>", eos_token="</s>"))
    save("qwen2", tf.Qwen2TokenizerFast(tokenizer_object=byte_level(split_by(WORDS + r"\p{N}" + REST), nfc=True)), 20)

    for name, legacy in (("llama2", True), ("mistral", False)):
        save(name, tf.LlamaTokenizerFast(sentence_piece(scratch), legacy=legacy, add_prefix_space=True))
    # Llama 2 is older than this option.
    config = json.loads((HERE / "llama2/tokenizer_config.json").read_text())
    del config["add_prefix_space"]
    write_json(HERE / "llama2/tokenizer_config.json", config)
    runs = [mark * count for mark in "\n▁" for count in range(1 + (mark == "▁"), 9)]
    gemma = sentence_piece(
        scratch, add_dummy_prefix=False, pad_id=0, eos_id=1, bos_id=2, unk_id=3, eos_piece="<eos>", bos_piece="<bos>",
        user_defined_symbols=["<start_of_turn>", "<end_of_turn>", "<unused0>", "<table>", *runs])
    save("gemma", tf.GemmaTokenizerFast(gemma, additional_special_tokens=["<start_of_turn>", "<end_of_turn>"]))
    save("bert", word_piece(scratch, True))
    save("bert-cased", word_piece(scratch, False))
    for base in ("qwen2", "llama2"):
        fine_tune(base, 4)


def copy_without(name, files, scratch):
    return shutil.copytree(HERE / name, Path(tempfile.mkdtemp(dir=scratch)) / name, ignore=lambda *_: files)


def encode(folder, texts):
    if (folder / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        return {name: tokenizer.encode(text).ids for name, text in texts.items()}
    if (folder / "tokenizer.model").exists():
        # SentencePiece itself does not look for control tokens in a text.
        tokenizer = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
        return {name: tokenizer.encode(text, add_bos=True) for name, text in TEXTS.items()}
    tokenizer = tf.AutoTokenizer.from_pretrained(folder)
    return {name: tokenizer.encode(text) for name, text in texts.items()}


def converter_keys(folder):
    """A list is recorded as a hash of its items, one to a line."""
    import gguf
    from conversion import get_model_class
    name = {"bert": "BertModel", "gemma": "Gemma3ForCausalLM"}.get(family := folder.name.split("-")[0], "LlamaForCausalLM")
    config = {**json.loads((folder / "config.json").read_text()), "num_hidden_layers": 1, "type_vocab_size": 2}
    write_json(folder / "config.json", config := {**config, "architectures": [name]})
    model = get_model_class(name)(folder, gguf.LlamaFileType.MOSTLY_F16, folder / "out.gguf", hparams=config)
    if family == "gemma" and not (folder / "tokenizer.model").exists():
        return None  # It would be read as byte-level BPE.
    model.get_vocab_base_pre = lambda _: PRE[family]
    model.set_vocab()
    line = lambda item: item if isinstance(item, bytes) else (item if isinstance(item, str) else str(int(item))).encode()
    digest = lambda items: hashlib.sha256(b"\n".join(map(line, items))).hexdigest()[:16]
    keys = {key: entry.value for key, entry in model.gguf_writer.kv_data[0].items() if key.startswith("tokenizer.")}
    return {key: digest(value) if isinstance(value, list) else value for key, value in keys.items()}


def record(scratch):
    for base in ("llama3", "qwen2", "llama2", "gemma", "bert"):
        fine_tune(base, 5)
    cases = [(path.name, []) for path in sorted(HERE.iterdir()) if (path / "config.json").exists()]
    cases += [(name, ["tokenizer.json"]) for name in ("gpt2", "qwen2-tuned-4", "llama2", "gemma", "bert")]
    cases += [(name, ["tokenizer.model"]) for name in ("llama2", "gemma")]
    lines = []
    for name, without in cases:
        added = Tokenizer.from_file(str(HERE / name / "tokenizer.json")).get_added_tokens_decoder().values()
        marks = [token.content for token in added if re.match(r"[<\[]", token.content)]
        texts = {"added": "".join(marks) + "".join(f"the{mark} end {mark}\n" for mark in marks)}
        folder = copy_without(name, without, scratch)
        case = {"folder": name, "without": without, "texts": texts, "ids": encode(folder, {**TEXTS, **texts})}
        lines.append(json.dumps({**case, "keys": converter_keys(folder)}, ensure_ascii=False, separators=(",", ":")))
    cases = ",\n".join(lines)
    (HERE / "expected.json").write_text(f'{{"texts":{json.dumps(TEXTS, ensure_ascii=False)},"cases":[\n{cases}\n]}}\n', "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if tf.__version__.startswith("4."):
            train(scratch)
        else:
            sys.path[:0] = [sys.argv[1], f"{sys.argv[1]}/gguf-py"]
            record(scratch)
