// One small model both as Transformers and as llama.cpp store it, rearranged with none of quantscope's code.
import { entry } from './gguf.js';
import { ggufFile, safetensorsFile } from './models.js';
import { normal } from './random.js';

const [WIDTH, HEADS, HEAD, TOKENS] = [64, 4, 16, 40];

/** A tensor with `each` applied to its values. */
export const mapped = ({ shape, data }, each) => ({ shape, data: data.map(each) });

export function transposed({ shape: [rows, columns], data }) {
  return { shape: [columns, rows], data: data.map((_, i) => data[(i % rows) * columns + Math.floor(i / rows)]) };
}

/** `from` gives the row that each row is taken from. */
function withRows({ shape, data }, from) {
  const columns = shape[1] ?? 1;
  return { shape, data: data.map((_, i) => data[from(Math.floor(i / columns)) * columns + (i % columns)]) };
}

const same = (tensor) => tensor;
const rotary = (tensor) => withRows(tensor, (row) => row - (row % HEAD) + (row % 2) * (HEAD / 2) + ((row % HEAD) >> 1));
const queriesFirst = (tensor) =>
  withRows(tensor, (row) => (3 * Math.floor((row % WIDTH) / HEAD) + Math.floor(row / WIDTH)) * HEAD + (row % HEAD));

const llama = (order, norm = same) => [
  ['model.embed_tokens.weight', 'token_embd.weight', [TOKENS, WIDTH], same],
  ['model.layers.0.input_layernorm.weight', 'blk.0.attn_norm.weight', [WIDTH], norm],
  ['model.layers.0.self_attn.q_proj.weight', 'blk.0.attn_q.weight', [WIDTH, WIDTH], order],
  ['model.layers.0.self_attn.k_proj.weight', 'blk.0.attn_k.weight', [WIDTH / 2, WIDTH], order],
  ['model.layers.0.mlp.down_proj.weight', 'blk.0.ffn_down.weight', [WIDTH, 256], same],
];

/** By `general.architecture`: each tensor's two names, its shape in Transformers, and what llama.cpp does to it. */
const LAYOUTS = {
  llama: llama(rotary),
  qwen2: llama(same),
  gemma3: llama(same, (norm) => mapped(norm, (gain) => gain + 1)),
  granite: llama(rotary),
  gpt2: [
    ['transformer.h.0.attn.c_attn.weight', 'blk.0.attn_qkv.weight', [WIDTH, 3 * WIDTH], transposed],
    ['transformer.h.0.attn.c_proj.weight', 'blk.0.attn_output.weight', [WIDTH, WIDTH], transposed],
  ],
  gptneox: [
    ['gpt_neox.layers.0.attention.query_key_value.weight', 'blk.0.attn_qkv.weight', [3 * WIDTH, WIDTH], queriesFirst],
    ['gpt_neox.layers.0.attention.query_key_value.bias', 'blk.0.attn_qkv.bias', [3 * WIDTH], queriesFirst],
  ],
};

/** `source` and `converted` hold tensors by name. `entries` is the GGUF file's metadata. */
export function twins(architecture) {
  const [source, converted] = [{}, {}];
  for (const [index, [name, ggufName, shape, convert]] of LAYOUTS[architecture].entries()) {
    source[name] = normal(shape, index + 1);
    converted[ggufName] = convert(source[name]);
  }
  const settings = {
    block_count: 1,
    embedding_length: WIDTH,
    feed_forward_length: 256,
    'attention.head_count': HEADS,
    'attention.head_count_kv': HEADS / 2,
  };
  const entries = [
    entry.string('general.architecture', architecture),
    ...Object.entries(settings).map(([key, value]) => entry.u32(`${architecture}.${key}`, value)),
  ];
  return { source, converted, entries, safetensors: safetensorsFile(source), gguf: ggufFile(converted, entries) };
}
