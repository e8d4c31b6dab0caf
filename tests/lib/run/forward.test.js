// The forward pass against what Transformers gives in f32 for the tiny model of each architecture.
import { readFileSync } from 'node:fs';
import { convert, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { runBatches } from '../../../dist/lib/run/batches.js';
import { prepare } from '../../../dist/lib/run/job.js';
import { loadTokenizer } from '../../../dist/lib/run/text/tokenizer.js';
import { dot } from '../../support/arrays.js';
import { fromRoot } from '../../support/folders.js';
import { HF_MODELS, hfFiles } from '../../support/hf-models.js';
import { rewritten } from '../../support/model-io.js';
import { folderWith } from '../../support/vitest/files.js';

const RECORDED = JSON.parse(readFileSync(fromRoot('tests/data/convert/outputs.json'), 'utf8'));
/** As in tests/data/convert/make.py. */
const PROMPT = readFileSync(fromRoot('tests/data/quality/calibration.txt'), 'utf8').slice(0, 120);
const [POSITION_STEP, TOKEN_STEP] = [13, 11];

/** The embedding, or the recorded logits of each recorded position. */
async function outputsOf(model) {
  const { signal } = new AbortController();
  const { gguf, network } = await prepare(model, 'the model', signal);
  const ids = (await loadTokenizer(contentsOf(gguf))).encode(PROMPT);
  const embeds = network.settings.pooling > 0;
  // The last position has logits only if a token follows it.
  const batch = { networks: [network], windows: [embeds ? ids : Int32Array.of(...ids, 0)] };
  const input = () => ({ firstScored: 0, keepsLogits: true });
  const passes = runBatches('compare', batch, input, { workers: 0, signal, onFraction() {} });
  const [{ outputs }] = (await passes.next()).value;
  await passes.return();
  if (embeds) return [outputs.map((value) => value / Math.hypot(...outputs))];
  const rows = [];
  for (let position = ids.length - 1; position >= 0; position -= POSITION_STEP) {
    const logits = outputs.subarray(position * network.vocabulary, (position + 1) * network.vocabulary);
    rows.push(logits.filter((_, token) => token % TOKEN_STEP === 0));
  }
  return rows;
}

function divergence(ours, theirs) {
  const logSoftmax = (logits) => {
    const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
    return Array.from(logits, (logit) => logit - total);
  };
  const [p, q] = [logSoftmax(theirs), logSoftmax(ours)];
  return p.reduce((sum, log, token) => sum + Math.exp(log) * (log - q[token]), 0);
}

/** The worst KL divergence of a position, over its recorded tokens; or 1 − the cosine. */
function errorOf(rows, name) {
  const { length } = rows[0];
  expect(rows.length * length).toBe(RECORDED[name].length);
  const recorded = (row) => RECORDED[name].slice(row * length, (row + 1) * length);
  if (HF_MODELS[name].pooling) return Math.abs(1 - dot(rows[0], recorded(0)) / Math.hypot(...recorded(0)));
  return Math.max(...rows.map((logits, row) => divergence(logits, recorded(row))));
}

describe.each(Object.entries(HF_MODELS))('%s', (name, model) => {
  test('gives what Transformers does, and the same from its GGUF', async () => {
    const folder = await open(folderWith(hfFiles(model)));
    const rows = await outputsOf(folder);
    expect(errorOf(rows, name)).toBeLessThan(model.pooling ? 1e-6 : 1e-5);
    expect(await outputsOf(await rewritten(await convert(folder, 'gguf'), 'fp32', { format: 'gguf' }))).toEqual(rows);
  });
});

// So the check above would notice if the pass lost one of these.
test.each([
  ['llama-3', { rope_scaling: null }],
  ['qwen2-yarn', { rope_scaling: { type: 'linear', factor: 4 } }],
  ['gemma3', { sliding_window: 17 }],
  ['gemma3', { rope_local_base_freq: 10_000 }],
  ['gemma3', { final_logit_softcapping: null }],
  ['gpt-neox-serial', { use_parallel_residual: true }],
])('%s with %j gives other logits', async (name, change) => {
  const model = { ...HF_MODELS[name], config: { ...HF_MODELS[name].config, ...change } };
  expect(errorOf(await outputsOf(await open(folderWith(hfFiles(model)))), name)).toBeGreaterThan(1e-4);
});
