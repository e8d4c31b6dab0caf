// Scheme strings and plans. The saved tensors, calibrators and analysis are tested beside the code that reads them.
import { createHash } from 'node:crypto';
import { load } from 'quantscope';
import { exportPlan, open, write } from 'quantscope/models';
import { expect, test } from 'vitest';
import { bytesOf, SOURCE, saved } from './support.js';

const qs = await load();
const model = await open(SOURCE);
const x = await model.read('token_embd.weight');

test('every format keeps its row and its keys', () => {
  const rows = new Map(qs.formats().map((row) => [row.name, row]));
  for (const row of saved('formats.json')) {
    expect(rows.get(row.name)).toMatchObject({
      ...row,
      keys: expect.arrayContaining(row.keys),
      summary: expect.any(String),
    });
  }
});

test('every scheme string keeps its canonical form and its size', () => {
  const schemes = saved('schemes.json');
  const now = (scheme) => [qs.quantize(x, scheme).scheme, qs.compare(x, scheme)[0].bytes];
  expect(Object.fromEntries(Object.keys(schemes).map((scheme) => [scheme, now(scheme)]))).toEqual(schemes);
});

test('a scheme as an object means the same as its string', () => {
  for (const [scheme, [canonical]] of Object.entries(saved('schemes.json'))) {
    const [format, ...pairs] = scheme.toLowerCase().split(/[:,]/);
    const keys = pairs.map((pair) => pair.split('=')).map(([key, text]) => [key, Number.isNaN(+text) ? text : +text]);
    expect(qs.quantize(x, { format, ...Object.fromEntries(keys) }).scheme).toBe(canonical);
  }
  expect(qs.quantize(x, { format: 'int4', block: [2, 16], tile: [8, 128] }).scheme).toBe('int4:block=2x16,tile=8x128');
});

test.each(Object.entries(saved('plans/expected.json')))(
  'the saved plan %s writes the same file and exports the same',
  async (name, { sha256, dtypes, exported }) => {
    const plan = saved(`plans/${name}.json`);
    const file = await bytesOf(write(model, plan, { workers: 0 }));
    expect(file.length).toBe(plan.bytes);
    expect((await open(file)).tensors.map(({ dtype }) => dtype)).toEqual(dtypes);
    // A later release may search better, so the plan with searched formats has no hash.
    if (name !== 'searched') expect(createHash('sha256').update(file).digest('hex')).toBe(sha256);
    if (plan.format === 'gguf') expect(exportPlan(plan)).toMatchObject(exported);
  },
);
