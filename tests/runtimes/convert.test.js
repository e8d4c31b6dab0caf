// llama.cpp runs converted models. The yardstick is what Transformers gives for the same folders.
import { createWriteStream, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { convert, write } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { fromRoot, writeFiles } from '../support/folders.js';
import { HF_MODELS, hfFiles } from '../support/hf-models.js';
import { embeddings, logits } from './llama-cpp.js';
import { relativeError, scratchPath, typesIn, withModel } from './support.js';

const RECORDED = JSON.parse(readFileSync(fromRoot('tests/data/convert/outputs.json'), 'utf8'));
/** As in tests/data/convert/make.py. */
const [POSITION_STEP, TOKEN_STEP] = [13, 11];
/** llama.cpp rounds its activations too: to f16 for an f16 matrix, and to 8 bits for a q8_0 one. */
const MOST_ERROR = { fp16: 0.003, q8_0: 0.05 };

async function converted(model, scheme) {
  const [folder, path] = [dirname(scratchPath('config.json')), scratchPath('converted.gguf')];
  writeFiles(folder, hfFiles(model));
  await withModel(folder, async (source) =>
    pipeline(write(await convert(source, 'gguf'), scheme, { format: 'gguf', workers: 0 }), createWriteStream(path)),
  );
  return path;
}

/** The values that are recorded. An embedding is pooled as the file says. */
async function outputsOf(path, { config, pooling }) {
  if (pooling) return embeddings(path, [], null);
  const all = await logits(path);
  const { vocab_size: tokens } = config.text_config ?? config;
  const chosen = [];
  // The logits end with their file's padding.
  for (let position = Math.floor(all.length / tokens) - 1; position >= 0; position -= POSITION_STEP) {
    for (let token = 0; token < tokens; token += TOKEN_STEP) chosen.push(all[position * tokens + token]);
  }
  return chosen;
}

describe.each(Object.entries(HF_MODELS))('%s', (name, model) => {
  test.each([
    ['fp16', 'F16'],
    ['q8_0', 'Q8_0'],
  ])('in %s gives what Transformers does', async (scheme, type) => {
    const path = await converted(model, scheme);
    expect((await typesIn(path))['blk.0.ffn_up.weight']).toBe(type);
    const error = relativeError(await outputsOf(path, model), RECORDED[name]);
    expect(error).toBeLessThan(MOST_ERROR[scheme]);
  });
});

// So the checks above would notice if conversion lost one of these.
test.each([
  ['llama-3', { rope_scaling: null }],
  ['qwen2-yarn', { rope_scaling: { type: 'linear', factor: 4 } }],
  ['gemma3', { sliding_window: 200 }],
  ['gemma3', { rope_local_base_freq: 10_000 }],
  ['gpt-neox-serial', { rotary_emb_base: 10_000 }],
])('%s with %j gives other logits', async (name, change) => {
  const model = { ...HF_MODELS[name], config: { ...HF_MODELS[name].config, ...change } };
  const error = relativeError(await outputsOf(await converted(model, 'fp16'), model), RECORDED[name]);
  expect(error).toBeGreaterThan(10 * MOST_ERROR.fp16);
});
