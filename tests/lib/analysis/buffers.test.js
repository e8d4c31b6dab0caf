// Masks and positions are saved beside a model's weights, but are not weights.
import { analyze, open, outline, plan } from 'quantscope/models';
import { expect, test } from 'vitest';
import { summarize } from '../../../dist/lib/cli/summary.js';
import { byName, writtenSafetensors } from '../../support/model-io.js';
import { weight } from '../../support/models.js';
import { safetensors } from '../../support/safetensors.js';
import { saying } from '../../support/vitest/matchers.js';

const MATRIX = weight('h.0.attn.c_attn.weight', [8, 32]);
const mask = (name) => weight(name, [1, 1, 32, 32], (values) => values.fill(1));
const dtypesAfter = async (model, how) => byName((await open(await writtenSafetensors(model, how))).tensors, 'dtype');

test.each([
  'h.0.attn.bias',
  'transformer.h.0.attn.masked_bias',
  'gpt_neox.layers.0.attention.bias',
  'model.layers.0.self_attn.rotary_emb.cos_cached',
  'text_model.embeddings.position_ids',
])('%s is kept, stays out of the errors, and is announced', async (name) => {
  const model = await open(safetensors([MATRIX, mask(name)]));
  const analysis = await analyze(model, 'int4:axis=0');
  const [alone] = (await analyze(await open(safetensors([MATRIX])), 'int4:axis=0')).totals;
  expect(analysis.tensors[1].kept).toBe('buffer');
  expect(analysis.totals[0]).toMatchObject({ sqnrDb: alone.sqnrDb, quantized: 1, bytes: alone.bytes + 4096 });
  expect(model.notices).toEqual([saying('their 1,024 values in 4,096 bytes')]);
  expect(summarize(analysis, false)).toContain('include 1,024 values in buffers');
  expect((await dtypesAfter(model, 'int8'))[name]).toBe('F32');
});

test('a buffer that is alone in its file is the data', async () =>
  expect(outline(await open(safetensors([mask('h.0.attn.bias')]))).tensors[0].kept).toBeUndefined());

test('an analysis and a plan that took a mask for a weight still work', async () => {
  const model = await open(safetensors([MATRIX, mask('h.0.attn.bias')]));
  const { notices, ...older } = await analyze(model, 'int8');
  delete older.tensors[1].kept;
  const planned = await plan(model, older, { maxBytes: 5200, format: 'safetensors' });
  expect(planned.tensors.map(({ scheme }) => scheme)).toEqual(['int8', 'keep']);
  const tensors = planned.tensors.map((tensor) => ({ ...tensor, scheme: 'int8' }));
  expect((await dtypesAfter(model, { ...planned, tensors }))['h.0.attn.bias']).toBe('int8');
});
