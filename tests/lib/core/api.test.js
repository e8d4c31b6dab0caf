// Inputs, errors, reports and statistics.
import { runInNewContext } from 'node:vm';
import { load } from 'quantscope';
import { expect, test } from 'vitest';
import { loadLibraryEngine } from '../../../dist/lib/core/engine/library-engine.js';
import { rmse } from '../../support/arrays.js';
import { heavy, normal } from '../../support/random.js';
import { expectError } from '../../support/vitest/matchers.js';

const qs = await load();

test('load gives one instance for each path', async () => {
  expect(await load({ kernels: qs.kernels })).toBe(qs);
  expect((await load({ kernels: 'scalar' })).kernels).toBe('scalar');
  await expect(load({ kernels: 'avx' })).rejects.toMatchObject({ name: 'QuantscopeError', code: 'INVALID_ARGUMENT' });
});

test('every form of a tensor and of a scheme gives the same result', () => {
  const flat = [1, -2, 3, 0.5];
  const wanted = qs.quantize({ data: Float32Array.from(flat), shape: [2, 2] }, 'int4:block=2x1');
  const forms = [
    { data: Float64Array.from(flat), dims: [2, 2] },
    { data: runInNewContext('Float32Array.of(9, 1, -2, 3, 0.5).subarray(1)'), shape: [2, 2] },
    [flat.slice(0, 2), flat.slice(2)],
    [Float32Array.of(1, -2), Float32Array.of(3, 0.5)],
  ];
  for (const x of forms) expect(qs.quantize(x, { format: 'INT4', block: [2, 1] })).toEqual(wanted);
  expect(structuredClone(wanted)).toEqual(wanted);
  expect(qs.dequantize(qs.quantize({ data: [2], shape: [] }, 'int2'))).toEqual({ data: Float32Array.of(2), shape: [] });
});

test.each([
  [null, 'INVALID_ARGUMENT', /x must be a tensor/],
  [[1, '2'], 'INVALID_ARGUMENT', /x\[1\] must be a number/],
  [[[1, 2], [3]], 'INVALID_SHAPE', /row 1/],
  [[[[1]]], 'INVALID_ARGUMENT', /x\[0\]\[0\]/],
  [{ data: [1] }, 'INVALID_SHAPE', /shape/],
  [{ data: [1], shape: [-1, -1] }, 'INVALID_SHAPE', /shape\[0\]/],
  [[1, 1e300], 'OVERFLOW', /x\[1\].*f32/],
  [
    [
      [1, 2],
      [Number.NaN, 4],
    ],
    'NON_FINITE',
    /index 2 \(row 1, column 0\) is NaN/,
  ],
  [normal([99999], 1, (x, i) => (i >= 70001 ? Number.NEGATIVE_INFINITY : x)), 'NON_FINITE', /index 70001 is -Infinity/],
])('bad tensor %#', (x, code, message) => {
  expectError(() => qs.quantize(x, 'int8'), code, message);
  expectError(() => qs.compare(x, ['int8']), code, message);
});

test.each([
  ['int1', /int1/],
  ['', /Unknown format/],
  ['int8:', /key=value/],
  ['int8:block', /key=value/],
  ['int8:block=32,', /key=value/],
  ['int8:block=1.5', /block must be/],
  ['int8:block=99999999999', /block must be/],
  ['int8:block=2,block=2', /twice/],
  ['int8:axis=0,block=2', /only one of/],
  ['uint8:mode=sym', /sym/],
  ['int8:mode=affine,codes=full', /codes/],
  ['int8:scale=none', /scale must be/],
  ['int8:tile=8', /RxC/],
  ['int8:fit=p0', /fit must be/],
  ['int8:fit=p101', /fit must be/],
  ['int8:frac=2', /no key "frac"/],
  ['fp8_e4m3:scale=none,axis=0', /scale=none/],
  ['fp8_e4m3:fit=kl', /kl/],
  ['q4_0:fit=p99', /peak or fit=mse/],
  ['q4_0:block=64', /no key "block"/],
  ['adaptive', /needs tol/],
  ['adaptive:tol=1e999', /tol must be/],
  ['adaptive:tol=nan', /tol must be/],
  ['adaptive:tol=1,block=2x2', /block=N/],
])('the scheme %j is refused', (scheme, message) => {
  expectError(() => qs.quantize([1], scheme), 'INVALID_SCHEME', message);
});

test('a report’s figures are those of the decoded values', () => {
  const x = heavy([300, 200]);
  const q = qs.quantize(x, 'int3');
  const back = qs.dequantize(q).data;
  const sum = (term) => x.data.reduce((total, value, i) => total + term(value, back[i]), 0);
  const [noise, signal] = [sum((a, b) => (a - b) ** 2), sum((a) => a * a)];
  const [report] = qs.compare(x, 'int3');
  expect(report).toMatchObject({ bytes: 22504, levels: 7, scale: q.scales[0], clipped: 0, padding: 0 });
  expect(report.meanError).toBeCloseTo(sum((a, b) => Math.abs(a - b)) / 60000, 6);
  expect(report.sqnrDb).toBeCloseTo(10 * Math.log10(signal / noise), 5);
  expect(report.cosine).toBeCloseTo(sum((a, b) => a * b) / Math.sqrt(signal * sum((_, b) => b * b)), 6);
});

test('one unfit scheme does not fail the others, and GGUF formats fall back to narrower blocks', () => {
  expect(
    qs
      .compare([1e7, 1], 'int8:scale=f16 int4:blok=2  q4_k int8:axis=3 int4: block=2, round=away')
      .map(({ scheme, code }) => code ?? scheme),
  ).toEqual(['OVERFLOW', 'INVALID_SCHEME', 'INVALID_SHAPE', 'INVALID_SHAPE', 'int4:block=2,round=away']);
  const x = normal([2, 576]);
  const [fell, direct] = qs.compare(x, ['q4_k:fit=mse', 'q5_0:fit=mse']);
  expect(fell).toEqual({ ...direct, scheme: 'q4_k:fit=mse', fallback: 'q5_0:fit=mse' });
});

test('stats covers the finite values and counts the rest', () => {
  const { histogram, ...figures } = qs.stats([0, -0, 2, 6, Number.NaN, Number.POSITIVE_INFINITY], { bins: 3 });
  expect(figures).toEqual({
    count: 6,
    min: 0,
    max: 6,
    mean: 2,
    std: expect.closeTo(Math.sqrt(6), 6),
    kurtosis: expect.closeTo(-1, 5),
    zeros: 2,
    nonFinite: 2,
  });
  expect(histogram).toEqual({ min: 0, max: 6, counts: [2, 1, 1] });
  expect(qs.stats([])).toMatchObject({ count: 0, mean: 0, std: 0 });
  expect(qs.stats(normal([100000], 2, (x) => 1e5 + x)).std).toBeCloseTo(1, 1);
  expectError(() => qs.stats([1], { bins: 0 }), 'INVALID_ARGUMENT', /bins/);
});

test('out buffers are filled, and checked', () => {
  const x = normal([8, 32]);
  const [bytes, floats] = [new Uint8Array(128), new Float32Array(256)];
  const q = qs.quantize(x, 'int4', { out: bytes });
  expect(q.data).toBe(bytes);
  expect(qs.dequantize(q, { out: floats }).data).toBe(floats);
  expect(floats).toEqual(qs.dequantize(qs.quantize(x, 'int4')).data);
  expectError(() => qs.quantize(x, 'int8', { out: bytes }), 'INVALID_ARGUMENT', /256/);
  expectError(
    () => qs.quantize(x, 'int4', { out: new Uint8Array(x.data.buffer, 4, 128) }),
    'INVALID_ARGUMENT',
    /overlap/,
  );
});

test('wasm memory does not grow with the input', async () => {
  const engine = await loadLibraryEngine('scalar');
  const scalar = await load({ kernels: 'scalar' });
  const memory = () =>
    engine.call((wasm) => {
      const job = new wasm.EncoderJob('int8', [0], {});
      const { byteLength } = job.drain().data.buffer;
      job.delete();
      return byteLength;
    });
  const x = { data: new Float32Array(2 ** 23).fill(1), shape: [2 ** 11, 2 ** 12] };
  for (const scheme of ['uint8', 'int4:block=2', 'int8:axis=1,tile=8x128'])
    scalar.dequantize(scalar.quantize(x, scheme));
  expect(memory()).toBeLessThan(x.data.byteLength / 4);
});

test.each([1e-30, 1, 1e30])('reports keep six digits on a large tensor of size %d', (size) => {
  const x = normal([256, 256], 3, (value) => value * size);
  const back = qs.dequantize(qs.quantize(x, 'int4')).data;
  expect(qs.compare(x, 'int4')[0].rmse / rmse(x.data, back)).toBeCloseTo(1, 6);
});

test('a transferred array, a BigInt and two settings in one value are named as the cause', () => {
  const gone = new Float32Array(4);
  structuredClone(gone, { transfer: [gone.buffer] });
  expectError(() => qs.quantize(gone, 'int8'), 'INVALID_ARGUMENT', /detached/);
  expectError(() => qs.stats(new BigInt64Array(1)), 'INVALID_ARGUMENT', /BigInt 0/);
  expectError(
    () => qs.quantize([1], { format: 'int4', block: '2,round=up' }),
    'INVALID_ARGUMENT',
    /block must be one value/,
  );
});
