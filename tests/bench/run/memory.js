// The peak memory of `evaluate` on two workers, with Llama 2 7B's layer shapes and a vocabulary of 150,000.
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { u32, u64 } from '../../support/bytes.js';
import { withScratch } from '../../support/folders.js';
import { entry, ggufString } from '../../support/gguf.js';
import { evaluateOnce } from './once.js';

const [WIDTH, WIDE, HEADS, VOCABULARY] = [4096, 11008, 32, 150_000];
const F32 = { type: 0, bits: 32 };
const F16 = { type: 1, bits: 16 };
const Q4_K = { type: 12, bits: 4.5 };
const LAYER = {
  attn_norm: [WIDTH],
  ...Object.fromEntries(['attn_q', 'attn_k', 'attn_v', 'attn_output'].map((role) => [role, [WIDTH, WIDTH]])),
  ffn_norm: [WIDTH],
  ffn_gate: [WIDE, WIDTH],
  ffn_up: [WIDE, WIDTH],
  ffn_down: [WIDTH, WIDE],
};

/** The default, which gives each worker the largest batch that it ever takes. */
const FULL = { context: 512, windows: 8 };
/** A sixteenth of the tokens. Every weight is still read, so it shows what the number of layers adds. */
const SMALL = { context: 128, windows: 2 };

/** A GGUF file whose tensors are a hole, which reads as zeros. */
function writeSparse(path, layers, matrices) {
  const tensors = [
    ['token_embd', [VOCABULARY, WIDTH]],
    ['output_norm', [WIDTH]],
    ['output', [VOCABULARY, WIDTH]],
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
  writeFileSync(path, bytes);
  truncateSync(path, Math.ceil(bytes.length / 32) * 32 + end);
  return path;
}

export async function* memory({ full }) {
  for (const [layers, sizes] of [[2, SMALL], [8, SMALL], [2, FULL], ...(full ? [[8, FULL]] : [])]) {
    const count = sizes.context * sizes.windows;
    const tokens = Array.from({ length: count }, (_, at) => Math.floor((at * VOCABULARY) / count));
    const { megabytes } = await withScratch((folder) => {
      const files = [F16, Q4_K].map((matrices, at) => writeSparse(join(folder, `${at}.gguf`), layers, matrices));
      return evaluateOnce(files, { ...sizes, tokens, workers: 2 });
    });
    const label = `Peak memory, two workers, ${layers} layers of a 7B model, ${sizes.windows} windows of ${sizes.context}`;
    yield [label, `${megabytes.toFixed(0)} MB`, '', ''];
  }
}
