// What `calibrate` records.
import { load } from 'quantscope';
import { analyze, convert, readImportance } from 'quantscope/models';
import { calibrate } from 'quantscope/run';
import { expect, test } from 'vitest';
import { valuesOf } from '../../support/model-io.js';
import { expectError } from '../../support/vitest/matchers.js';
import { idsOf, openTiny, SMALL } from './support.js';

const Q = 'blk.0.attn_q.weight';
const closeTo = (values) => [...values].map((value) => expect.closeTo(value, 4));

test("the first matrix's input is the normed embedding of each token", async () => {
  const model = await openTiny('llama');
  const table = await valuesOf(model, 'model.embed_tokens.weight');
  const gains = await valuesOf(model, 'model.layers.0.input_layernorm.weight');
  const tokens = idsOf(96);
  const rows = tokens.map((id) => {
    const row = table.slice(64 * id, 64 * (id + 1));
    return row.map((value, i) => (gains[i] * value) / Math.sqrt(Math.hypot(...row) ** 2 / 64 + 1e-4));
  });
  const byChannel = (reduce) => closeTo(gains.map((_, i) => reduce(...rows.map((row) => row[i]))));

  const calibration = await calibrate(model, { importanceOnly: true, tokens, context: 16, windows: 6, workers: 2 });
  const { min, max, sample } = calibration.activations(Q);
  expect(calibration).toMatchObject({ tokens: 96, windows: 6, notices: [] });
  expect([...calibration.importance.get(Q)]).toEqual(byChannel((...values) => Math.hypot(...values) ** 2 / 96));
  expect([[...min], [...max]]).toEqual([byChannel(Math.min), byChannel(Math.max)]);
  expect(sample.shape).toEqual([32, 64]);
  expect([...sample.data]).toEqual(closeTo(rows.filter((_, at) => at % 3 === 1).flat()));
});

test.each([
  ['llama', 'output.weight'],
  ['llama-3', 'token_embd.weight'],
  ['gpt-neox', 'output.weight'],
  ['bert-mean', undefined],
])('%s has an entry for each matrix, with the head as %s', async (name, head) => {
  const gguf = await convert(await openTiny(name), 'gguf');
  const { importance } = await calibrate(gguf, SMALL);
  const matrices = gguf.tensors.filter(
    ({ name, shape }) => name === head || (name.startsWith('blk.') && shape.length === 2),
  );
  expect(new Map([...importance].map(([key, { length }]) => [key, length]))).toEqual(
    new Map(matrices.map(({ name, shape }) => [name, shape[1]])),
  );
  expect((await analyze(gguf, 'q4_0', { importance })).weighted).toBe(true);
});

test('the results do not depend on the workers', async () => {
  const model = await openTiny('qwen3');
  const [alone, ...pooled] = await Promise.all(
    [0, 1, 3].map(async (workers) => {
      const { importance, activations } = await calibrate(model, {
        tokens: idsOf(2400),
        context: 48,
        windows: 50,
        workers,
      });
      return { importance, inputs: [...importance.keys()].map(activations) };
    }),
  );
  expect(pooled).toEqual([alone, alone]);
});

test('the ranges and samples suit qs.compare and qs.calibrator, and are copies', async () => {
  const [qs, calibration] = [await load(), await calibrate(await openTiny('llama'), SMALL)];
  const { min, max, sample } = calibration.activations('blk.1.ffn_down.weight');
  const [fine, coarse] = qs.compare(sample, 'int8:axis=0 int4');
  expect(fine.rmse).toBeGreaterThan(0);
  expect(fine.rmse).toBeLessThan(coarse.rmse / 8);
  const [scheme, calibrator] = ['uint8:axis=1,mode=minmax', qs.calibrator('minmax', { axis: 1 })];
  calibrator.observe([min, max]);
  const range = calibrator.range(scheme);
  calibrator.observe(sample);
  expect(calibrator.range(scheme)).toEqual(range);
  min.fill(Number.NaN);
  expect(calibration.activations('blk.1.ffn_down.weight').min).not.toContain(Number.NaN);
  expectError(() => calibration.activations('lm_head.weight'), 'NOT_FOUND', /GGUF's: "blk\.0/);
});

test('the importance file reads back', async () => {
  const calibration = await calibrate(await openTiny('llama'), SMALL);
  const read = await readImportance(calibration.serializeImportance('notes.txt'));
  expect([...read.keys()].sort()).toEqual([...calibration.importance.keys()].sort());
  for (const [name, means] of calibration.importance) expect([...read.get(name)]).toEqual(closeTo(means));
});
