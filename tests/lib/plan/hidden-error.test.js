// Errors that an analysis does not show: under an importance matrix, or in the rows that a sample left out.
import { analyze, open, plan, planSchemes } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { rewritten, written } from '../../support/model-io.js';
import { ggufFile } from '../../support/models.js';
import { normal } from '../../support/random.js';
import { saying } from '../../support/vitest/matchers.js';

const ALL = Number.POSITIVE_INFINITY;
const SHAPE = [32, 512];
const columns = (each) => Float32Array.from({ length: SHAPE[1] }, (_, column) => each(column));

/** Plans for tensor `a` beside an ordinary `b`. `shared` is the budget in which both just fit in q5_k. */
async function planner(a, options, format = 'gguf') {
  const model = await open(ggufFile({ 'a.weight': a, 'b.weight': normal(SHAPE, 2) }));
  const analysis = await analyze(model, planSchemes(format), options);
  const planFor = (maxBytes, pin) => plan(model, analysis, { format, maxBytes, pin });
  return { model, analysis, planFor, shared: (await planFor(ALL, { '*': 'q5_k:fit=mse' })).bytes };
}
const schemesOf = ({ tensors }) => tensors.map(({ scheme }) => scheme.split(':')[0]);

describe('an importance matrix', () => {
  const firstBlockZero = normal(SHAPE, 1, (x, i) => (i % 512 < 256 ? 0 : x));

  test.each([
    ['all zeros', normal(SHAPE), () => 0],
    ['zeros for the only block that has values', firstBlockZero, (column) => Number(column < 256)],
    ['one huge channel', normal(SHAPE), (column) => (column === 70 ? 1e6 : 1)],
  ])('of %s hides no error', async (_, a, each) => {
    const { planFor, shared } = await planner(a, { importance: { 'a.weight': columns(each) } });
    expect(schemesOf(await planFor(ALL))).toEqual(['keep', 'keep']);
    const chosen = await planFor(shared);
    expect(schemesOf(chosen)).toEqual(['q5_k', 'q5_k']);
    expect(chosen.notices).toEqual([saying('no weight to the error of "a.weight":')]);
  });

  test('with a channel that is huge on one token leaves the other tokens as well off as without it', async () => {
    const [a, b] = [normal(SHAPE), normal(SHAPE, 2)];
    /** For inputs of unit variance, the outputs' squared error is that of the weights. */
    async function ordinaryError(importance) {
      const { model, planFor, shared } = await planner(a, { importance });
      const small = await open(await written(model, await planFor(shared), { importance }));
      const errorOf = async (name, { data }) =>
        (await small.read(name)).data.reduce((sum, value, i) => sum + (value - data[i]) ** 2, 0);
      return (await errorOf('a.weight', a)) + (await errorOf('b.weight', b));
    }
    const huge = { 'a.weight': columns((column) => (column === 70 ? 1e6 : 1)) };
    expect((await ordinaryError(huge)) / (await ordinaryError())).toBeLessThan(1.1);
  });

  test('of ordinary weights gets no notice', async () => {
    const { planFor, shared } = await planner(normal(SHAPE), { importance: { 'a.weight': columns((i) => i % 9) } });
    expect((await planFor(shared)).notices).toEqual([]);
  });
});

describe.each(['gguf', 'safetensors'])('a sample, in a %s plan,', (format) => {
  const options = { sample: { rows: 1 } };
  /** Every row but the last is made by `each`. */
  const mostly = (each) => normal(SHAPE, 1, (x, i) => (i < 31 * 512 ? each(i) : x));

  test.each([
    ['zero rows', () => 0],
    ['constant rows', () => 0.1],
    ['rows that some schemes hold exactly', (i) => i % 4],
  ])('of %s is no proof that nothing is lost', async (_, each) => {
    const { analysis, planFor, shared } = await planner(mostly(each), options, format);
    expect(analysis.tensors[0].stats.min).toBeGreaterThanOrEqual(0);
    expect(schemesOf(await planFor(ALL))).toEqual(['keep', 'keep']);
    const chosen = await planFor(shared);
    expect(chosen.tensors[0].bytes).toBeGreaterThanOrEqual((4 * 32 * 512) / 8);
    expect(chosen.notices).toEqual([saying('sampled rows of "a.weight" lose next to nothing')]);
  });

  test('of 16-bit values that are stored as F32 gets no notice', async () => {
    const { planFor, shared } = await planner(
      normal(SHAPE, 1, (x) => Math.round(x * 256) / 256),
      options,
      format,
    );
    expect((await planFor(shared)).notices).toEqual([]);
  });

  test('of ordinary rows gets no notice', async () => {
    const { planFor, shared } = await planner(normal(SHAPE), options, format);
    expect((await planFor(shared)).notices).toEqual([]);
  });
});

test('in the GGUF block schemes, the assumed error is a little more than what normal values lose', async () => {
  const zeros = { shape: SHAPE, data: new Float32Array(32 * 512) };
  const { planFor } = await planner(zeros, { sample: { rows: 16 } });
  for (const scheme of planSchemes('gguf').filter((name) => name !== 'fp16')) {
    const [assumed, measured] = (await planFor(ALL, { '*': scheme })).tensors;
    expect(measured.sqnrDb - assumed.sqnrDb, scheme).toBeGreaterThan(1);
    expect(measured.sqnrDb - assumed.sqnrDb, scheme).toBeLessThan(3.5);
  }
});

test('zeros that were all read take the smallest scheme, with no notice, whatever their importance', async () => {
  const zeros = { shape: SHAPE, data: new Float32Array(32 * 512) };
  const { planFor } = await planner(zeros, { importance: { 'a.weight': columns(() => 0) }, sample: { rows: 32 } });
  const chosen = await planFor(ALL);
  expect(schemesOf(chosen)).toEqual(['q2_k', 'keep']);
  expect(chosen.notices).toEqual([]);
});

test.each(['fp16', 'bf16', 'q4_0'])(
  'sampled zeros stored in %s stay so, beside schemes of the same size',
  async (type) => {
    const zeros = ggufFile({ 'a.weight': { shape: SHAPE, data: new Float32Array(32 * 512) } });
    const model = await rewritten(await open(zeros), type);
    const analysis = await analyze(model, type === 'q4_0' ? 'q4_k iq4_nl' : 'bf16 fp16', { sample: { rows: 1 } });
    const chosen = await plan(model, analysis, { format: 'gguf', maxBytes: ALL });
    expect(schemesOf(chosen)).toEqual(['keep']);
    expect(chosen.notices).not.toContainEqual(saying('sampled rows'));
  },
);
