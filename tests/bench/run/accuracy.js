// How near quantscope's figures are to those of Transformers and llama.cpp, on the bundled evaluation text.
import assert from 'node:assert/strict';
import { open } from 'quantscope/models';
import { calibrate, evaluate } from 'quantscope/run';
import { runBatches } from '../../../dist/lib/run/batches.js';
import { withModel, workers } from '../quality/files.js';
import { f16File, folderOf, LANGUAGE_MODELS, MINILM, prepared, quantizedFile, shortName, TEXT } from './models.js';
import {
  cosine,
  dot,
  llamaDivergences,
  llamaEmbeddings,
  llamaImportance,
  meanCosine,
  transformers,
  UNROUNDED,
} from './references.js';

const LONG = { context: 512, windows: 2 };
/** For the checks that run several models. */
const SHORT = { context: 256, windows: 2 };
const TYPES = ['Q4_K_M', 'Q3_K_S'];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;
const gap = (ours, theirs) => `${ours < theirs ? '−' : '+'}${percent(Math.abs(ours / theirs - 1))}`;

function rowsOf(values, count) {
  const width = values.length / count;
  return Array.from({ length: count }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

/** With plain loops, since a model gives tens of millions of logits. */
function predictionOf(logits) {
  let [top, total] = [-Infinity, 0];
  for (let id = 0; id < logits.length; id++) top = Math.max(top, logits[id]);
  for (let id = 0; id < logits.length; id++) total += Math.exp(logits[id] - top);
  return { logits, logTotal: top + Math.log(total) };
}

function divergence(p, q) {
  let total = 0;
  for (let id = 0; id < p.logits.length; id++) {
    const log = p.logits[id] - p.logTotal;
    total += Math.exp(log) * (log - (q.logits[id] - q.logTotal));
  }
  return total;
}

/** The logits or embeddings, which the public functions do not give, and the next tokens' log probabilities. */
async function outputsOf({ network, windows }, firstScored) {
  const [rows, logProbabilities] = [[], []];
  const input = () => ({ firstScored, keepsLogits: true });
  const running = { workers, signal: new AbortController().signal, onFraction() {} };
  for await (const [batch] of runBatches('compare', { networks: [network], windows }, input, running)) {
    rows.push(...rowsOf(batch.outputs, batch.logProbabilities.length || batch.cosines.length));
    logProbabilities.push(...batch.logProbabilities);
  }
  return { rows, logProbabilities };
}

async function* againstTransformers(name) {
  const [folder, firstScored] = [await folderOf(name), LONG.context / 2];
  const { windows, rows, logProbabilities } = await withModel(folder, async (model) => {
    const text = await prepared(model, LONG);
    return { ...text, ...(await outputsOf(text, firstScored)) };
  });
  const targets = windows.flatMap((ids) => [...ids.subarray(firstScored + 1)]);
  assert.equal(rows.length, targets.length);
  const reference = async (dtype) =>
    rowsOf(await transformers({ folder, dtype, windows, firstScored }), rows.length).map(predictionOf);
  const [predictions, f32, f64] = [rows.map(predictionOf), await reference('float32'), await reference('float64')];

  const ours = Math.exp(-mean(logProbabilities));
  const theirs = Math.exp(-mean(f32.map(({ logits, logTotal }, at) => logits[targets[at]] - logTotal)));
  const kl = (from, other) => mean(from.map((p, at) => divergence(p, other[at]))).toExponential(1);
  yield [`Perplexity, ${shortName(name)}`, ours.toFixed(4), `Transformers: ${theirs.toFixed(4)}`, gap(ours, theirs)];
  yield [
    `KL from Transformers in f32 (in f64), ${shortName(name)}`,
    `${kl(f32, predictions)} (${kl(f64, predictions)})`,
    `Transformers in f32: 0 (${kl(f64, f32)})`,
    '',
  ];
}

async function evaluateFiles(paths, sizes) {
  const [original, ...candidates] = await Promise.all(paths.map((path) => open(path)));
  try {
    const { results } = await evaluate(original, candidates, { ...sizes, workers });
    return { results, ...(await prepared(original, sizes)) };
  } finally {
    for (const model of [original, ...candidates]) model.close();
  }
}

async function* againstPerplexity(name) {
  const [original, files] = [await f16File(name), []];
  for (const type of TYPES) files.push(await quantizedFile(name, type));
  const { results, windows } = await evaluateFiles([original, ...files], SHORT);
  const usual = await llamaDivergences(original, files, windows, []);
  const unrounded = await llamaDivergences(original, files, windows, UNROUNDED);
  for (const [at, { kl }] of results.entries()) {
    yield [
      `KL of ${TYPES[at]}, ${shortName(name)}`,
      kl.toFixed(5),
      `\`llama-perplexity\`: ${usual[at].toFixed(5)} (unrounded: ${unrounded[at].toFixed(5)})`,
      `${gap(kl, usual[at])} (${gap(kl, unrounded[at])})`,
    ];
  }
}

async function* againstImatrix(name) {
  const file = await f16File(name);
  const { importance } = await withModel(file, (model) =>
    calibrate(model, { ...SHORT, text: TEXT, workers, importanceOnly: true }),
  );
  const [usual, unrounded] = [await llamaImportance(file, SHORT, []), await llamaImportance(file, SHORT, UNROUNDED)];
  const [a, b] = [usual, unrounded].map((reference) => {
    const distances = Float64Array.from(reference, ([matrix, theirs]) => {
      assert.equal(importance.get(matrix)?.length, theirs.length, `The channels of ${matrix}`);
      const difference = importance.get(matrix).map((value, channel) => value - theirs[channel]);
      return Math.sqrt(dot(difference, difference) / dot(theirs, theirs));
    }).sort();
    return `worst ${percent(distances.at(-1))}, median ${percent(distances[distances.length >> 1])}`;
  });
  yield [
    `Importance, ${shortName(name)}`,
    `${importance.size} matrices`,
    `\`llama-imatrix\`: ${usual.size}`,
    `${a} (unrounded: ${b})`,
  ];
}

async function* embeddings() {
  const folder = await folderOf(MINILM);
  const { windows, rows } = await withModel(folder, async (model) => {
    const text = await prepared(model, LONG);
    return { ...text, ...(await outputsOf(text, 0)) };
  });
  const reference = rowsOf(await transformers({ folder, dtype: 'float32', windows }), windows.length);
  const worst = Math.max(...reference.map((row, at) => 1 - cosine(row, rows[at])));
  const label = `${shortName(MINILM)}, ${windows.length} sentences`;
  yield [`Worst 1 − cosine with Transformers, ${label}`, worst.toExponential(1), '', ''];

  const files = [await f16File(MINILM), await quantizedFile(MINILM, TYPES[0])];
  const { results, sentences } = await evaluateFiles(files, LONG);
  async function llamaCosine(flags) {
    const before = await llamaEmbeddings(files[0], sentences, flags);
    const after = await llamaEmbeddings(files[1], sentences, flags);
    assert.equal(before.length, sentences.length);
    return meanCosine(before, after);
  }
  const [ours, usual, unrounded] = [results[0].cosine, await llamaCosine([]), await llamaCosine(UNROUNDED)];
  yield [
    `Mean cosine of ${TYPES[0]}, ${label}`,
    ours.toFixed(6),
    `\`llama-embedding\`: ${usual.toFixed(6)} (unrounded: ${unrounded.toFixed(6)})`,
    `${gap(1 - ours, 1 - usual)} (${gap(1 - ours, 1 - unrounded)}) in 1 − cosine`,
  ];
}

export async function* accuracy() {
  for (const check of [againstTransformers, againstPerplexity, againstImatrix]) {
    for (const name of LANGUAGE_MODELS) yield* check(name);
  }
  yield* embeddings();
}
