// The schemes that are multiplied as 16-bit words stay close to the f64 product, whatever the values.
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { dot } from '../../../support/arrays.js';
import { random, rowOf, uniform } from './operands.js';

const [qs, reference] = [await load(), await load({ kernels: 'scalar' })];

const bell = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
const scaledAt = (place, factor) => (column) => bell() * (column === place ? factor : 1);
const sprinkled = (factor) => () => bell() * (uniform() < 0.003 ? factor : 1);

/** How to make the activations, and the weights. */
const CASES = {
  'normal values': [bell, bell],
  'activations of one sign': [() => 5 + bell(), bell],
  'outlier channels in the activations': [scaledAt(7, 1000), bell],
  'mild outliers in some rows of activations': [sprinkled(60), bell],
  'outliers in the weights': [bell, sprinkled(1000)],
  'mild outliers in the weights': [bell, sprinkled(20)],
  'outliers in both': [scaledAt(7, 100), scaledAt(70, 100)],
  'large activations that meet small weights': [scaledAt(7, 1000), scaledAt(7, 0.001)],
  'large weights that meet small activations': [scaledAt(7, 0.001), scaledAt(7, 1000)],
  'stretches of zeros': [(column) => (column < 300 ? 0 : bell()), (column) => (column > 700 ? 0 : bell())],
  'activations near 1e-38': [() => 1e-38 * bell(), bell],
  'activations near 1e30': [() => 1e30 * bell(), bell],
};

/** The error's RMS, over that of the f64 product. */
function errorOf(y, x, w) {
  const exact = Array.from(y.data, (_, i) => dot(rowOf(x, Math.floor(i / w.shape[0])), rowOf(w, i % w.shape[0])));
  return Math.hypot(...exact.map((sum, i) => sum - y.data[i])) / Math.hypot(...exact);
}

const GGUF = ['q5_0', 'q5_1', 'q4_1', 'q6_k', 'q5_k', 'q3_k', 'q2_k', 'iq4_nl', 'iq4_xs'];
const INTEGERS = ['int6:block=32', 'int3:block=48,scale=bf16', 'int2:block=240,scale=f16'];
const OTHERS = ['fp16', 'bf16', 'nf4', 'mxfp4', 'mxfp8', 'fp8_e4m3', 'fp8_e5m2:block=48', 'fp32', ...INTEGERS];

describe.each(Object.entries(CASES))('with %s', (_, [activation, weight]) => {
  const [x, w] = [random(9, 1024, activation), random(20, 1024, weight)];

  test.each([...GGUF, ...OTHERS])('%s keeps its precision, on each path and in any batch', (scheme) => {
    const q = qs.quantize(w, scheme);
    const y = qs.matmul(x, q);
    expect(errorOf(y, x, qs.dequantize(q))).toBeLessThan(scheme === 'fp32' ? 1e-6 : 1e-3);
    expect(reference.matmul(x, q)).toEqual(y);
    const prepared = qs.prepare(q);
    // The first product measures the weights, and later ones go another way.
    for (const rows of [1, 1, 2]) {
      const some = { data: x.data.subarray(2 * 1024, (2 + rows) * 1024), shape: [rows, 1024] };
      expect(qs.matmul(some, prepared).data).toEqual(y.data.subarray(2 * 20, (2 + rows) * 20));
    }
  });
});

test.each(GGUF.concat(OTHERS))('an outlier of any size that meets zeros leaves %s its precision', (scheme) => {
  const holding = (value) => (column) => (column === 7 ? value : bell());
  for (const outlier of [16, 20, 22, 24, 26, 28, 32, 40, 50, 60]) {
    for (const [activation, weight] of [
      [outlier, 0],
      [0, outlier],
    ]) {
      const [x, q] = [random(8, 256, holding(activation)), qs.quantize(random(32, 256, holding(weight)), scheme)];
      expect(errorOf(qs.matmul(x, q), x, qs.dequantize(q)), `${activation}, ${weight}`).toBeLessThan(1e-3);
    }
  }
});

const positive = () => Math.abs(bell());
const everyRun = (value, other) => (column) => (column % 256 === 5 ? value : other());

describe.each([
  ['blocks with equal scales', everyRun(0, positive), everyRun(10, () => 2 * uniform() - 1)],
  ['weights of two values', positive, () => (uniform() < 0.5 ? 1 : -1)],
  ['signs that change with each block', (column) => (column & 32 ? -1 : 1) * positive(), bell],
])('with %s', (_, activation, weight) => {
  const [x, w] = [random(2, 8192, activation), random(16, 8192, weight)];

  test.each(GGUF.concat(OTHERS))('the roundings of %s do not add up along a long row', (scheme) => {
    const q = qs.quantize(w, scheme);
    expect(errorOf(qs.matmul(x, q), x, qs.dequantize(q))).toBeLessThan(1e-3);
  });
});

test.each([4, 32, 257, 288, 289])('an outlier at the end of %i columns costs no precision', (k) => {
  const holding = (value) => (column) => (column === k - 1 ? value : bell());
  for (const [activation, weight] of [
    [1e4, 0],
    [0, 1e4],
  ]) {
    const [x, q] = [random(4, k, holding(activation)), qs.quantize(random(16, k, holding(weight)), 'fp16')];
    expect(errorOf(qs.matmul(x, q), x, qs.dequantize(q)), `${activation}, ${weight}`).toBeLessThan(1e-3);
  }
});

/** The error of a batch, which each path and a lone row must give to the bit. */
function agreedError(q) {
  const [x, w] = [random(17, q.shape[1], bell), qs.prepare(q)];
  const y = qs.matmul(x, w);
  expect(reference.matmul(x, q)).toEqual(y);
  expect(qs.matmul(rowOf(x, 0), w).data).toEqual(rowOf(y, 0));
  expect(w.toQuantized().data).toEqual(q.data);
  return errorOf(y, x, qs.dequantize(q));
}

test.each([...GGUF, 'fp16', 'int5:block=32,scale=f16'])('%s keeps its precision down to the least f16', (scheme) => {
  const leastScale = scheme.endsWith('_k') || scheme.startsWith('iq4') ? 3e-4 : 3e-6;
  for (const size of scheme === 'fp16' ? [1e-7, 1e-5, 1e4] : [leastScale, 30 * leastScale, 1e4]) {
    const w = random(50, 256, () => size * bell());
    expect(agreedError(qs.quantize(w, scheme)), String(size)).toBeLessThan(1e-3);
  }
});

test.each(GGUF)('%s blocks that no encoder would write keep their precision', (scheme) => {
  const q = qs.quantize(random(50, 256, bell), scheme);
  // With bit 6 of every byte clear, no f16 is infinite. Repeated bytes keep some runs even.
  const kinds = [() => 256 * uniform(), () => (uniform() < 0.5 ? 0x3b : 0xbb), () => 0x01, () => 0x80, () => 0xbf];
  for (const [kind, next] of kinds.entries()) {
    const data = q.data.map(() => next() & 0xbf);
    if (qs.dequantize({ ...q, data }).data.every((value) => value === 0)) continue;
    expect(agreedError({ ...q, data }), `kind ${kind}`).toBeLessThan(1e-3);
  }
});

test.each(['q5_1', 'nf4', 'fp16'])('a %s row that changes after a product gets words of its own size', (scheme) => {
  const [x, w] = [random(3, 512, bell), qs.prepare(qs.quantize(random(3, 512, bell), scheme))];
  for (const change of [
    () => w.append(random(1, 512, () => 900 * bell())),
    () =>
      w.replace(
        [1],
        random(1, 512, () => 900 * bell()),
      ),
  ]) {
    qs.matmul(x, w);
    change();
    expect(qs.matmul(x, w)).toEqual(qs.matmul(x, w.toQuantized()));
  }
});

test.each(['q4_k', 'uint8:axis=0,mode=minmax', 'uint4:block=32,mode=minmax'])(
  '%s gives the results that fit, though its activations add up to more than f32 holds',
  (scheme) => {
    const [x, q] = [
      random(5, 512, () => 5e37 * (1 + uniform())),
      qs.quantize(
        random(20, 512, () => bell() / 100),
        scheme,
      ),
    ];
    expect(errorOf(qs.matmul(x, q), x, qs.dequantize(q))).toBeLessThan(5e-3);
  },
);

test.each([1e-30, 1e-12, 1e7, 1e30])('weights near %s keep their precision', (size) => {
  const [x, w] = [random(3, 512, bell), random(20, 512, () => size * bell())];
  for (const scheme of ['bf16', 'nf4', 'mxfp4', 'fp8_e4m3', 'int8:block=32', 'int5:block=32']) {
    const q = qs.quantize(w, scheme);
    expect(errorOf(qs.matmul(x, q), x, qs.dequantize(q)), scheme).toBeLessThan(1e-3);
  }
});
