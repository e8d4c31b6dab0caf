// serialize and deserialize, and refusing what is damaged.
import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { expect, test } from 'vitest';
import { normal, seeded } from '../../support/random.js';
import { expectError, expectSame } from '../../support/vitest/matchers.js';

const qs = await load();
const v1 = (name) => new URL(`../../data/v1/${name}`, import.meta.url);
const saved = readdirSync(v1('')).filter((name) => name.endsWith('.safetensors'));
const x = normal([4, 64]);

test('there is a version 1 file of each family', () => {
  expect(saved).toEqual(expect.arrayContaining(qs.formats().map(({ family }) => `${family}.safetensors`)));
});

test.each(saved)('version 1 of %s opens to the values that it was saved with', async (name) => {
  const bytes = readFileSync(v1(name));
  const wanted = Float32Array.from(JSON.parse(readFileSync(v1('values.json'), 'utf8'))[name]);
  expectSame(qs.dequantize(qs.deserialize(bytes)).data, wanted);
  expectSame((await (await open(bytes)).read('tensor')).data, wanted);
});

test.each(['int3:mode=affine,block=1', 'uint16:block=1,scale=bf16', 'uint4:mode=minmax,block=2,scale=f16,tile=8x128'])(
  '%s keeps its parameters, however many',
  (scheme) => {
    const q = qs.quantize(normal([3, 50001]), scheme);
    const back = qs.deserialize(qs.serialize(q).buffer);
    for (const key of Object.keys(q)) expectSame(back[key], q[key], key);
  },
);

test('a deserialized tensor does not share the caller’s bytes', () => {
  const q = qs.quantize(x, 'int8');
  const bytes = Buffer.from(qs.serialize(q));
  const back = qs.deserialize(bytes);
  bytes.fill(0);
  expect(back).toEqual(q);
});

test.each([
  ['int4:block=32', (q) => ({ data: q.data.subarray(1) }), /data holds 127.*needs 128/],
  ['int4:block=32', () => ({ scales: undefined }), /scales holds 0/],
  ['int4:block=32', (q) => ({ scales: q.scales.map((scale, i) => (i === 3 ? Number.NaN : scale)) }), /group 3 is NaN/],
  ['int8', () => ({ shape: [2 ** 20, 2 ** 20] }), /data holds/],
  ['int8:axis=1', () => ({ shape: [2, 2 ** 30] }), /data holds/],
  ['int8', () => ({ data: 'text' }), /Uint8Array/],
  ['int8', () => ({ zeroPoints: Int32Array.of(1) }), /zeroPoints holds 1/],
  ['uint8', () => ({ zeroPoints: Int32Array.of(300) }), /zeroPoint.*300/],
  ['uint8:mode=minmax', () => ({ offsets: [Number.POSITIVE_INFINITY] }), /offset/],
  ['nvfp4', () => ({ globalScale: undefined }), /globalScale/],
  ['nvfp4', () => ({ globalScale: 0 }), /globalScale/],
  ['adaptive:tol=0.1', (q) => ({ widths: q.widths.map(() => 17) }), /widths\[0\] is 17/],
  ['adaptive:tol=0.1', (q) => ({ widths: q.widths.map(() => 16) }), /too few/],
  ['adaptive:tol=0.1', (q) => ({ widths: q.widths.map(() => 2) }), /more than/],
])('a damaged %s is refused (%#)', (scheme, damage, message) => {
  const q = qs.quantize(x, scheme);
  for (const use of [qs.dequantize, qs.codes, qs.serialize])
    expectError(() => use({ ...q, ...damage(q) }), 'INVALID_DATA', message);
});

test('a scale that its type cannot hold is not rounded in silence', () => {
  expectError(() => qs.serialize({ ...qs.quantize(x, 'int8:scale=f16'), scales: [0.1] }), 'INVALID_DATA', /f16/);
});

test('a later version is named, and other files are refused', () => {
  const bytes = Buffer.from(qs.serialize(qs.quantize(x, 'int8')));
  expectError(
    () => qs.deserialize(Buffer.from(bytes.toString('latin1').replace('version":"1"', 'version":"3"'), 'latin1')),
    'UNSUPPORTED',
    /version "3"/,
  );
  expectError(() => qs.deserialize(bytes.subarray(0, -1)), 'INVALID_FILE', /truncated/);
  expectError(
    () => qs.deserialize(readFileSync(v1('../conformance/files/dtypes.safetensors'))),
    'INVALID_FILE',
    /open\(\)/,
  );
});

test('mutated files are read or refused, and never break the instance', () => {
  const next = seeded(9);
  const outcomes = new Set();
  for (const name of saved) {
    for (let trial = 0; trial < 300; trial++) {
      const bytes = readFileSync(v1(name));
      bytes[Math.floor(next() * Math.min(bytes.length, 500))] = trial % 2 ? 48 + next() * 10 : next() * 256;
      try {
        qs.dequantize(qs.deserialize(bytes));
        outcomes.add('read');
      } catch (error) {
        outcomes.add(error.code);
      }
    }
  }
  expect([...outcomes].sort()).toEqual(['INVALID_DATA', 'INVALID_FILE', 'LIMIT_EXCEEDED', 'UNSUPPORTED', 'read']);
});
