// Checks that every tensor of real models, and of samples of every type, reads to the same bits as in Python, and
// times the reading against a plain read of the file.
// Usage: npm run bench -- readers
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { basename, join } from 'node:path';
import { open } from 'quantscope/models';
import { readChunks } from '../../../dist/lib/models/tensors/chunks.js';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { main, root, run } from '../../../scripts/setup/process.mjs';
import { downloadModel, python } from '../../../scripts/setup/references.mjs';
import { withScratch } from '../../support/folders.js';
import { CALIBRATION, cachedFile, f16Model, imatrix, llama, MODELS, quantize } from '../quality/llama.js';

const reference = async (...args) =>
  run(await python(['gguf', 'ml_dtypes', 'numpy', 'safetensors']), [
    join(root, 'tests/bench/readers/reference.py'),
    ...args,
  ]);

function describe({ data, shape }) {
  // A NaN's sign and payload are not part of its value.
  const bits = new Uint32Array(data.buffer);
  for (let i = 0; i < data.length; i++) if (Number.isNaN(data[i])) bits[i] = 0x7fc00000;
  return { shape, sha256: createHash('sha256').update(data).digest('hex') };
}

/** Opens the first of the paths, which must find the others by itself. */
async function compare(label, paths, scratch) {
  const json = join(scratch, 'expected.json');
  await reference('read', json, ...paths);
  const expected = JSON.parse(readFileSync(json, 'utf8'));
  const model = await open(paths[0]);
  assert.deepEqual(
    model.tensors.map(({ name }) => name).sort(),
    Object.keys(expected).sort(),
    `${label}: the names differ`,
  );
  let values = 0;
  for (const { name } of model.tensors) {
    const tensor = await model.read(name);
    assert.deepEqual(describe(tensor), expected[name], `${label}: ${name} differs`);
    values += tensor.data.length;
  }
  const dtypes = [...new Set(model.tensors.map(({ dtype }) => dtype))].sort();
  const types = dtypes.length > 5 ? `${dtypes.length} types` : dtypes.join(', ');
  return { label, path: paths[0], values, cells: [label, types, model.tensors.length, values.toLocaleString('en')] };
}

/** One type for each of GPT-2's first layers. Only their smallest matrix has it, since the IQ searches are slow. */
const LOW_BIT_TYPES = 'iq1_s iq1_m iq2_xxs iq2_xs iq2_s iq3_xxs iq3_s tq1_0 tq2_0 mxfp4'.split(' ');

async function lowBitModel(f16) {
  const importance = await imatrix(f16, { text: CALIBRATION, context: 128, chunks: 2 });
  const types = LOW_BIT_TYPES.flatMap((type, layer) => ['--tensor-type', `blk\\.${layer}\\.attn_output=${type}`]);
  return cachedFile('gpt2-low-bit.gguf', [f16, types], (path) =>
    quantize(f16, path, 'Q8_0', ['--imatrix', importance, ...types]),
  );
}

async function bestSeconds(action) {
  let best = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 3; round++) {
    const start = performance.now();
    await action();
    best = Math.min(best, (performance.now() - start) / 1000);
  }
  return best;
}

async function time({ label, path, values }) {
  const { tensors, files } = contentsOf(await open(path));
  const buffer = new Uint8Array(2 ** 20);
  const plain = await bestSeconds(() => {
    for (const file of files) {
      const descriptor = openSync(file.path);
      while (readSync(descriptor, buffer) > 0);
      closeSync(descriptor);
    }
  });
  const streamed = await bestSeconds(async () => {
    for (const tensor of tensors) for await (const chunk of readChunks(tensor)) assert.ok(chunk.bytes.length > 0);
  });
  const opening = await bestSeconds(() => open(path));
  return [
    label,
    `${(1000 * opening).toFixed(0)} ms`,
    (values / streamed / 1e6).toFixed(0),
    `${(streamed / plain).toFixed(1)}×`,
  ];
}

function printTable(head, rows) {
  console.log(['', ...[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`)].join('\n'));
}

await main(() =>
  withScratch(async (scratch) => {
    const inScratch = (pattern) =>
      readdirSync(scratch)
        .filter((name) => pattern.test(name))
        .sort()
        .map((name) => join(scratch, name));
    await reference('write', scratch);
    const samples = [];
    for (const path of inScratch(/./)) samples.push(await compare(`Sample: ${basename(path)}`, [path], scratch));

    const weights = async (name) => [join(await downloadModel(name), 'model.safetensors')];
    const f16 = await f16Model('gpt2');
    const gguf = await cachedFile('gpt2-Q4_K_M.gguf', f16, (path) => quantize(f16, path, 'Q4_K_M'));
    await llama('llama-gguf-split', ['--split-max-tensors', 50, gguf, join(scratch, 'split')]);
    const models = [
      await compare('all-MiniLM-L6-v2', await weights('sentence-transformers/all-MiniLM-L6-v2'), scratch),
      await compare('SmolLM2-135M-Instruct', await weights(MODELS.smollm2), scratch),
      await compare('GPT-2, Q4_K_M from `llama-quantize`', [gguf], scratch),
    ];
    const split = await compare('The same, from `llama-gguf-split`', inScratch(/^split-/), scratch);
    const lowBit = await compare('GPT-2, with IQ1 to IQ3, TQ and MXFP4', [await lowBitModel(f16)], scratch);
    printTable(
      ['File', 'Types', 'Tensors', 'Values, all equal'],
      [...models, split, lowBit, ...samples].map(({ cells }) => cells),
    );

    const timings = [];
    for (const model of models) timings.push(await time(model));
    printTable(['File', '`open`', 'Streamed, M values/s', 'Time against `readSync`'], timings);
  }),
);
