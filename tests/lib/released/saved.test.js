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

/**
 * Undoes the two changes to safetensors files since the release: the `format` key, and the order of the entries' bytes,
 * which now aligns them. The hash then holds every entry's bytes, type and shape, and all other metadata.
 */
function asReleased(file) {
  const start = 8 + file.readUInt32LE(0);
  const { __metadata__: metadata, ...entries } = JSON.parse(file.subarray(8, start));
  expect(metadata.format).toBe('pt');
  delete metadata.format;
  const data = [];
  let end = 0;
  for (const entry of Object.values(entries)) {
    const bytes = file.subarray(...entry.data_offsets.map((offset) => start + offset));
    data.push(bytes);
    entry.data_offsets = [end, end + bytes.length];
    end += bytes.length;
  }
  const json = JSON.stringify({ __metadata__: metadata, ...entries });
  const header = Buffer.from(' '.repeat(8) + json.padEnd(8 * Math.ceil(json.length / 8)));
  header.writeBigUInt64LE(BigInt(header.length - 8));
  return Buffer.concat([header, ...data]);
}

test.each(Object.entries(saved('plans/expected.json')))(
  'the saved plan %s writes the same file and exports the same',
  async (name, { sha256, dtypes, exported }) => {
    const plan = saved(`plans/${name}.json`);
    const written = await bytesOf(write(model, plan, { workers: 0 }));
    expect(written.length).toBeLessThanOrEqual(plan.maxBytes);
    expect((await open(written)).tensors.map(({ dtype }) => dtype)).toEqual(dtypes);
    const file = plan.format === 'safetensors' ? asReleased(written) : written;
    expect(file.length).toBe(plan.bytes);
    // A later release may search better, so the plan with searched formats has no hash.
    if (name !== 'searched') expect(createHash('sha256').update(file).digest('hex')).toBe(sha256);
    if (plan.format === 'gguf') expect(exportPlan(plan)).toMatchObject(exported);
  },
);
