// The GGUF encoders in wasm against native llama.cpp, on real weights, with one thread each.
import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { load } from 'quantscope';
import { downloadModel } from '../../../scripts/setup/references.mjs';
import { squaredError } from '../../support/arrays.js';
import { bytesOf } from '../../support/bytes.js';
import { FORMATS, PLAIN, unevenImportance } from '../../support/gguf-cases.js';
import { loadReference } from './reference.js';

const MODELS = ['sentence-transformers/all-MiniLM-L6-v2', 'openai-community/gpt2'];
const COLUMNS = 768;
const ROWS_PER_MATRIX = 64;
const REPEATS = 3;

const qs = await load();
const llama = await loadReference();
const importance = unevenImportance(COLUMNS);

function encode(scheme, x, options, repeats) {
  let best = { seconds: Infinity };
  for (let i = 0; i < repeats; i++) {
    const start = performance.now();
    const { data } = qs.quantize(x, scheme, options);
    best = { data, seconds: Math.min(best.seconds, (performance.now() - start) / 1000) };
  }
  return best;
}

/** The squared error of each matrix. Both decoders read the bytes, and must agree to the bit. */
function errorsOf(format, x, { data }, weights) {
  const decoded = llama.decode(format, data, x.data.length);
  const ours = qs.dequantize({ scheme: format, shape: x.shape, data }).data;
  assert.ok(bytesOf(ours).equals(bytesOf(decoded)), `${format} decodes differently from llama.cpp`);
  const size = ROWS_PER_MATRIX * COLUMNS;
  const part = (values, i) => values.subarray(i * size, (i + 1) * size);
  return Array.from({ length: x.data.length / size }, (_, i) =>
    squaredError(part(x.data, i), part(decoded, i), weights),
  );
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const percent = (ratio) => `${ratio > 1 ? '+' : ''}${(100 * (ratio - 1)).toFixed(1).replace('-', '−')}%`;

function change(ours, theirs) {
  const worst = Math.max(...ours.map((error, i) => error / theirs[i]));
  return `${percent(sum(ours) / sum(theirs))} (${percent(worst)})`;
}

function measure(format, x) {
  const theirs = llama.encode(format, x, { repeats: REPEATS });
  const quick = encode(format, x, {}, REPEATS);
  const thorough = encode(`${format}:fit=mse`, x, {}, REPEATS);
  const plain = PLAIN.includes(format);
  if (plain) assert.ok(bytesOf(quick.data).equals(theirs.data), `${format} encodes differently from llama.cpp`);
  const baseline = errorsOf(format, x, theirs);
  const rate = ({ seconds }) => (x.data.length / seconds / 1e6).toFixed(1);
  return [
    `\`${format}\``,
    plain ? 'same bytes' : change(errorsOf(format, x, quick), baseline),
    change(errorsOf(format, x, thorough), baseline),
    change(
      errorsOf(format, x, encode(format, x, { importance }, 1), importance),
      errorsOf(format, x, llama.encode(format, x, { importance }), importance),
    ),
    rate(theirs),
    `${rate(quick)} (${(theirs.seconds / quick.seconds).toFixed(1)}×)`,
    rate(thorough),
  ];
}

const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);
const HEADINGS = ['Format', 'Error', 'Error, `fit=mse`', 'Error, importance', 'llama.cpp M/s', 'M/s', 'M/s, `fit=mse`'];

console.log(`${cpus()[0].model}, Node ${process.versions.node}, llama.cpp build ${llama.build}.`);
console.log(
  "Squared error is relative to llama.cpp's, with the worst matrix in brackets. M/s: million values a second.",
);
for (const model of MODELS) {
  const data = llama.sample(join(await downloadModel(model), 'model.safetensors'), COLUMNS, ROWS_PER_MATRIX);
  const x = { data, shape: [data.length / COLUMNS, COLUMNS] };
  const matrices = x.shape[0] / ROWS_PER_MATRIX;
  console.log(`\n${model}, ${(data.length / 1e6).toFixed(1)} million values from ${matrices} matrices:\n`);
  printRow(HEADINGS);
  printRow(HEADINGS.map((_, i) => (i === 0 ? '---' : '--:')));
  for (const format of FORMATS) printRow(measure(format, x));
}
