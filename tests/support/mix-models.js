// Models with the depths, names and settings that llama-quantize's mixes depend on. They cannot be run.
import { entry } from './gguf.js';
import { ggufFile } from './models.js';

const WIDTH = 256;
// Each kind has its own number of rows, so that two wrong rules do not cancel.
const SPLIT = { attn_q: [2, WIDTH], attn_k: [3, WIDTH], attn_v: [5, WIDTH] };
const FUSED = { attn_qkv: [7, WIDTH] };
const REST = { attn_output: [11, WIDTH], ffn_up: [2, WIDTH] };
const DENSE = { ...REST, ffn_down: [13, WIDTH] };
const experts = (count) => ({
  layer: {
    ...SPLIT,
    ...REST,
    ffn_gate_inp: [count, WIDTH],
    ffn_down_exps: [count, 2, WIDTH],
    ffn_down_shexp: [9, WIDTH],
  },
  settings: { expert_count: count, expert_used_count: 2 },
});

export const MIX_CASES = {
  '35 layers': {},
  'a tied head': { tied: true },
  'rows that hold no K block, or no block at all': {
    tied: true,
    width: 96,
    layer: { attn_q: [4, 40], attn_v: [5, 96], attn_output: [11, 96], ffn_down: [13, 160] },
  },
  'fused attention': { architecture: 'gptneox', layer: { ...FUSED, ...DENSE } },
  Falcon: { architecture: 'falcon', layer: { ...FUSED, ...DENSE } },
  'four experts': experts(4),
  'eight experts': experts(8),
  'Llama 65B': { layers: 80 },
  'Llama 70B': { layers: 80, settings: { 'attention.head_count_kv': 1 } },
  'Qwen2 72B': { architecture: 'qwen2', layers: 80 },
  'another model of 80 layers': { architecture: 'qwen3', layers: 80, settings: { 'attention.head_count_kv': 1 } },
};

/** The bytes of an F32 GGUF file. */
export function shapedModel(options) {
  const {
    architecture = 'llama',
    layers = 35,
    layer = { ...SPLIT, ...DENSE },
    width = WIDTH,
    tied,
    settings,
  } = options;
  const tensors = { 'token_embd.weight': [17, width], 'output_norm.weight': [width] };
  if (!tied) tensors['output.weight'] = [17, width];
  // From the last, since the rules go by layer and not by place in the file.
  for (let index = layers - 1; index >= 0; index--) {
    for (const [kind, shape] of Object.entries(layer)) tensors[`blk.${index}.${kind}.weight`] = shape;
  }
  const counts = { block_count: layers, context_length: 64, embedding_length: width, feed_forward_length: width };
  return ggufFile(tensors, [
    entry.string('general.architecture', architecture),
    ...Object.entries({ ...counts, 'attention.head_count': 4, ...settings }).map(([key, value]) =>
      entry.u32(`${architecture}.${key}`, value),
    ),
    ...['epsilon', 'rms_epsilon'].map((key) => entry.f32(`${architecture}.attention.layer_norm_${key}`, 1e-5)),
    entry.bool(`${architecture}.use_parallel_residual`, true),
  ]);
}
