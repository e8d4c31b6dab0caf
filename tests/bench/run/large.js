// A model with the layer shapes of Llama 2 7B.
import { appendFileSync, truncateSync, writeFileSync } from 'node:fs';
import { bytesOf, u32, u64 } from '../../support/bytes.js';
import { entry, ggufString } from '../../support/gguf.js';
import { f16Bits } from '../../support/halves.js';
import { normal } from '../../support/random.js';

const [WIDTH, WIDE, HEADS] = [4096, 11008, 32];
const F32 = { type: 0, bits: 32 };
export const F16 = { type: 1, bits: 16 };
export const Q4_K = { type: 12, bits: 4.5 };
const LAYER = {
  attn_norm: [WIDTH],
  ...Object.fromEntries(['attn_q', 'attn_k', 'attn_v', 'attn_output'].map((role) => [role, [WIDTH, WIDTH]])),
  ffn_norm: [WIDTH],
  ffn_gate: [WIDE, WIDTH],
  ffn_up: [WIDE, WIDTH],
  ffn_down: [WIDTH, WIDE],
};

/** Gains of one, or f16 weights that keep their inputs' size. The weights repeat with a period that no row shares. */
function filled(shape) {
  if (shape.length === 1) return bytesOf(new Float32Array(shape[0]).fill(1));
  const { data } = normal([1_000_003], shape[0], (value) => value / Math.sqrt(shape[1]));
  return Buffer.alloc(2 * shape[0] * shape[1], bytesOf(f16Bits(data)));
}

/** A GGUF file whose tensors are a hole, which reads as zeros, unless it is `random`. */
export function writeLarge(path, { layers, vocabulary, matrices = F16, random = false }) {
  const tensors = [
    ['token_embd', [vocabulary, WIDTH]],
    ['output_norm', [WIDTH]],
    ['output', [vocabulary, WIDTH]],
  ];
  for (let layer = 0; layer < layers; layer++) {
    for (const [role, shape] of Object.entries(LAYER)) tensors.push([`blk.${layer}.${role}`, shape]);
  }
  const entries = [
    entry.string('general.architecture', 'llama'),
    entry.u32('llama.block_count', layers),
    entry.u32('llama.context_length', 4096),
    entry.u32('llama.embedding_length', WIDTH),
    entry.u32('llama.feed_forward_length', WIDE),
    entry.u32('llama.attention.head_count', HEADS),
    entry.f32('llama.attention.layer_norm_rms_epsilon', 1e-5),
  ];
  const header = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(entries.length), ...entries];
  let end = 0;
  for (const [name, shape] of tensors) {
    const { type, bits } = shape.length > 1 ? matrices : F32;
    header.push(ggufString(`${name}.weight`), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(end));
    end += (shape.reduce((a, b) => a * b) * bits) / 8;
  }
  const bytes = Buffer.concat(header);
  const start = Math.ceil(bytes.length / 32) * 32;
  writeFileSync(path, bytes);
  truncateSync(path, random ? start : start + end);
  for (const [, shape] of random ? tensors : []) appendFileSync(path, filled(shape));
  return path;
}

export const spreadTokens = (count, vocabulary) => Array.from({ length: count }, (_, at) => (at * 7919) % vocabulary);
