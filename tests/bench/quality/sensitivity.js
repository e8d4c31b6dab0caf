// Measures what the planner's weights stand for: the KL divergence when one group of tensors is Q4_0 and the rest f16.
// Usage: node tests/bench/quality/sensitivity.js smollm2|gpt2 [ROLE...]
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { main } from '../../../scripts/setup/process.mjs';
import { withScratch } from '../../support/folders.js';
import { baseline, CALIBRATION, divergence, f16Model, quantize } from './llama.js';

const GROUPS = {
  smollm2: {
    roles: 'token_embd output attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down',
    layers: '0-0 1-2 3-8 9-14 15-20 21-26 27-28 29-29',
  },
  gpt2: { roles: 'token_embd output attn_qkv attn_output ffn_up ffn_down', layers: '0-0 1-3 4-7 8-10 11-11' },
};
const BYTES_SAVED_PER_WEIGHT = 2 - 18 / 32;

function layerPattern(span) {
  const [first, last] = span.split('-').map(Number);
  return `^blk\\.(${Array.from({ length: last - first + 1 }, (_, i) => first + i).join('|')})\\.`;
}

await main(async () => {
  const [name, ...only] = process.argv.slice(2);
  if (!(name in GROUPS)) throw new Error(`Name a model: ${Object.keys(GROUPS).join(' or ')}`);
  const source = await f16Model(name, { untie: true });
  const base = await baseline(source, { text: CALIBRATION, context: 256, chunks: 4 });
  const groups = [
    ...GROUPS[name].roles.split(' ').map((role) => [role, `(^|\\.)${role}\\.weight`]),
    ...GROUPS[name].layers.split(' ').map((span) => [`layers ${span}`, layerPattern(span)]),
  ].filter(([label]) => only.length === 0 || only.includes(label));
  console.log('| Q4_0 in | Million weights | KL | KL per billion weights |\n|---|--:|--:|--:|');
  await withScratch(async (folder) => {
    const file = join(folder, 'model.gguf');
    for (const [label, pattern] of groups) {
      await quantize(source, file, 'Q8_0', ['--tensor-type', `${pattern}=q4_0`, '--tensor-type', '.=f16']);
      const millions = (statSync(source).size - statSync(file).size) / BYTES_SAVED_PER_WEIGHT / 1e6;
      const { kl, error } = await divergence(file, base);
      const cells = [millions.toFixed(1), `${kl.toFixed(4)} ± ${error.toFixed(4)}`, ((kl / millions) * 1e3).toFixed(2)];
      console.log(`| ${label} | ${cells.join(' | ')} |`);
    }
  });
});
