// Differences that are easy to take for none, and sameness that is easy to take for a difference.
import { diff, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { bytesOf } from '../../support/bytes.js';
import { bf16Bits } from '../../support/halves.js';
import { readAll, writtenSafetensors } from '../../support/model-io.js';
import { mapped, transposed, twins } from '../../support/model-twins.js';
import { safetensorsFile } from '../../support/models.js';
import { normal } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { saying } from '../../support/vitest/matchers.js';
import { filesOf } from '../convert/support.js';

const diffOf = async (a, b) => diff(await open(a), await open(b));
const bothWays = async (a, b) => [(await diffOf(a, b)).match, (await diffOf(b, a)).match];

describe.each([0.1, 1e-4])('floats of about %d', (size) => {
  const w = mapped(normal([64, 256]), (value) => value * size);
  const original = safetensorsFile({ w });
  const cast = async (file, ...types) =>
    types.length === 0 ? file : cast(await writtenSafetensors(await open(file), types[0]), ...types.slice(1));
  const asF32 = async (file, each = (value) => value) =>
    safetensorsFile({ w: { ...w, data: Float32Array.from((await readAll(file)).w, each) } });

  test.each(['fp16', 'bf16', 'fp16 bf16', 'bf16 fp16'])('are rounded after %s, also as F32 again', async (types) => {
    const narrow = await cast(original, ...types.split(' '));
    expect(await bothWays(original, narrow)).toEqual(['rounded', 'rounded']);
    expect(await bothWays(original, await asF32(narrow))).toEqual(['rounded', 'rounded']);
  });

  test('are rounded in two types from one original, and with their digits cut off', async () => {
    expect(await bothWays(await cast(original, 'fp16'), await cast(original, 'bf16'))).toEqual(['rounded', 'rounded']);
    const cut = safetensors([['w', 'BF16', w.shape, bytesOf(bf16Bits(w.data))]]);
    expect(await bothWays(original, cut)).toEqual(['rounded', 'rounded']);
  });

  test('differ after a step of training that is smaller than most values of bf16 can show', async () => {
    const base = await cast(original, 'bf16');
    const tuned = await asF32(base, (value, i) => value + (i % 2 ? 2e-4 : -2e-4) * size);
    for (const other of [base, await asF32(base)])
      expect(await bothWays(other, tuned)).toEqual(['different', 'different']);
    expect(await bothWays(base, await cast(tuned, 'bf16'))).toEqual(['different', 'different']);
  });

  test('differ in F32 by one last digit', async () => {
    const other = safetensorsFile({ w: mapped(w, (value, i) => (i === 9 ? value * (1 + 2 ** -22) : value)) });
    expect(await bothWays(original, other)).toEqual(['different', 'different']);
  });
});

test('values beyond fp16, and an infinity on both sides, do not hide a rounding', async () => {
  const file = (value) => safetensorsFile({ w: { shape: [2], data: Float32Array.of(-Infinity, value) } });
  expect(await bothWays(file(2 ** 20 + 1), file(2 ** 20))).toEqual(['rounded', 'rounded']);
  expect(await bothWays(file(2 ** 20 + 1), file(2 ** 20 + 2))).toEqual(['different', 'different']);
});

test('rows of tokens on one side only are never identical, and many are no padding', async () => {
  const { data } = normal([100, 8]);
  const file = (rows) =>
    safetensorsFile({ 'model.embed_tokens.weight': { shape: [rows, 8], data: data.slice(0, 8 * rows) } });
  expect(await bothWays(file(100), file(96))).toEqual(['unknown', 'unknown']);
  expect(await bothWays(file(100), file(10))).toEqual(['different', 'different']);
  expect((await diffOf(file(100), file(10))).notices).toContainEqual(saying('too far apart for padding'));
});

test('a square matrix beside a transposed one may be as it was', async () => {
  const [w, square] = [normal([4, 8]), normal([4, 4])];
  const file = (a, c) => safetensorsFile({ 'h.0.a': a, 'h.0.c': c });
  expect((await diffOf(file(w, square), file(transposed(w), square))).match).toBe('identical');
  const { tensors } = await diffOf(
    file(w, square),
    file(
      transposed(w),
      mapped(square, (value) => value * 1.1),
    ),
  );
  expect(tensors[1]).toMatchObject({ match: 'different', sqnrDb: expect.closeTo(20, 3) });
});

test('the scales of activations are no missing weights', async () => {
  const { source, gguf } = twins('llama');
  const scales = ['input_scale', 'input_global_scale'].map((name) => [`model.layers.0.mlp.down_proj.${name}`, [1]]);
  const scaled = safetensorsFile({ ...source, ...Object.fromEntries(scales) });
  for (const other of [gguf, safetensorsFile(source)])
    expect(await bothWays(scaled, other)).toEqual(['identical', 'identical']);
});

test.each([
  ['1_Pooling/config.json', { pooling_mode: 'cls' }, 'sentence_transformers.pooling_mode'],
  ['1_Pooling/config.json', { pooling_mode: 'mean', include_prompt: true }, undefined],
  [
    'modules.json',
    [{ type: 'Transformer' }, { type: 'Pooling', path: '1_Pooling' }, { type: 'Dense' }],
    'sentence_transformers.modules',
  ],
  ['sentence_bert_config.json', { max_seq_length: 9, do_lower_case: false }, 'sentence_transformers.max_seq_length'],
  ['config_sentence_transformers.json', { truncate_dim: 8 }, 'sentence_transformers.truncate_dim'],
  ['tokenizer_config.json', { do_lower_case: false }, 'tokenizer.do_lower_case'],
  ['generation_config.json', { eos_token_id: [2, 30] }, 'generation_config.eos_token_id'],
])('a folder whose %s is %j differs in %s', async (name, content, key) => {
  const folder = (files) => folderWith(filesOf('bert-mean', { files: { 'tokenizer_config.json': '{}', ...files } }));
  const { metadata } = await diffOf(folder(), folder({ [name]: JSON.stringify(content) }));
  expect(metadata.map((each) => each.key)).toEqual(key ? [key] : []);
});

test.each([
  [{ config: { hidden_act: 'gelu' } }, /GGUF: hidden_act is "gelu", where llama.cpp takes "silu"\.$/],
  [{ files: { 'config.json': undefined } }, /GGUF: the model's config.json is not with its weights\.$/],
])('a folder that does not convert is told why, without advice: %j', async (changes, cause) => {
  const { notices } = await diffOf(folderWith(filesOf('llama', changes)), twins('llama').gguf);
  expect(notices.at(-1)).toMatch(cause);
});
