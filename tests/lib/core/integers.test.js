// The integer formats against the definitions in docs/formats.md, written here one value at a time.
import fc from 'fast-check';
import { load } from 'quantscope';
import { expect, test } from 'vitest';
import { maxError, sizeOf } from '../../support/arrays.js';
import { normal } from '../../support/random.js';
import { expectError, expectSame } from '../../support/vitest/matchers.js';

const qs = await load();
const f32 = Math.fround;

const ROUND = {
  even: (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x)),
  away: (x) => Math.sign(x) * Math.round(Math.abs(x)),
  up: Math.round,
  zero: Math.trunc,
};
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const matrixOf = (shape) => [shape.at(-2) ?? 1, shape.at(-1)];

function groupOf({ axis, block, flat }, shape) {
  if (flat) return (i) => Math.floor(i / flat);
  if (axis !== undefined)
    return (i) => Math.floor(i / sizeOf(shape.slice((axis + shape.length) % shape.length).slice(1))) % shape.at(axis);
  if (!block) return () => 0;
  const [rows, columns] = matrixOf(shape);
  const [down, across] = [Math.ceil(rows / block[0]), Math.ceil(columns / block[1])];
  return (i) => {
    const line = Math.floor(i / columns);
    return (
      (Math.floor(line / rows) * down + Math.floor((line % rows) / block[0])) * across +
      Math.floor((i % columns) / block[1])
    );
  };
}

function defined({ data, shape }, scheme) {
  const bits = Number(scheme.format.replace(/\D/g, ''));
  const high = 2 ** (scheme.format.startsWith('u') ? bits : bits - 1) - 1;
  const low = scheme.format.startsWith('u') ? 0 : -high - (scheme.codes === 'narrow' ? 0 : 1);
  const group = groupOf(scheme, shape);
  const ranges = [];
  for (const [i, x] of data.entries()) {
    const [min, max] = ranges[group(i)] ?? [x, x];
    ranges[group(i)] = [Math.min(min, x), Math.max(max, x)];
  }
  const parameters = ranges.map(([min, max]) => {
    const peak = Math.max(-min, max);
    if (scheme.mode === 'sym')
      return { scale: f32(scheme.codes === 'full' ? (2 * peak) / (high - low) : peak / high) || 1, zero: 0, offset: 0 };
    if (scheme.mode === 'minmax') return { scale: f32(f32(max - min) / (high - low)) || 1, zero: low, offset: min };
    const scale = f32(f32(Math.max(max, 0) - Math.min(min, 0)) / (high - low)) || 1;
    return { scale, zero: clamp(ROUND.even(f32(low - f32(Math.min(min, 0) / scale))), low, high), offset: 0 };
  });
  const encode = (x, i) => {
    const { scale, zero, offset } = parameters[group(i)];
    return clamp(ROUND[scheme.round](f32(f32(x - offset) / scale)) + zero, low, high);
  };
  const codes = Int32Array.from(data, encode);
  const values = Float32Array.from(codes, (code, i) => {
    const { scale, zero, offset } = parameters[group(i)];
    return offset + f32(scale * (code - zero));
  });

  const [rows, columns] = matrixOf(shape);
  const [height, width] = scheme.tile ?? [1, 1];
  const stored = [];
  for (let first = 0; first < data.length; first += rows * columns) {
    for (let top = 0; top < rows; top += height) {
      for (let left = 0; left < columns; left += width) {
        for (let at = 0; at < height * width; at++) {
          const [row, column] = [top + Math.floor(at / width), left + (at % width)];
          const nearest = first + Math.min(row, rows - 1) * columns + Math.min(column, columns - 1);
          stored.push(row < rows && column < columns ? codes[nearest] : encode(0, nearest));
        }
      }
    }
  }
  const bytes = new Uint8Array(Math.ceil((stored.length * bits) / 8));
  for (let bit = 0; bit < stored.length * bits; bit++)
    bytes[bit >> 3] |= ((stored[Math.floor(bit / bits)] >> (bit % bits)) & 1) << (bit % 8);
  const extra = { sym: 0, affine: Math.ceil((ranges.length * bits) / 8), minmax: 4 * ranges.length }[scheme.mode];
  return {
    codes,
    values,
    bytes,
    parameters,
    size: bytes.length + 4 * ranges.length + extra,
    padding: 1 - data.length / stored.length,
  };
}

function expectAsDefined(x, scheme) {
  const wanted = defined(x, scheme);
  const q = qs.quantize(x, scheme);
  expectSame(
    q.scales,
    wanted.parameters.map(({ scale }) => scale),
    'scales',
  );
  expectSame(qs.codes(q), wanted.codes, 'codes');
  expectSame(q.data, wanted.bytes, 'data');
  expectSame(qs.dequantize(q).data, wanted.values);
  const [report] = qs.compare(x, [scheme]);
  expect(report).toMatchObject({
    scheme: q.scheme,
    bytes: wanted.size,
    clipped: 0,
    levelsUsed: new Set(wanted.codes).size,
  });
  expect(report.padding).toBeCloseTo(wanted.padding, 12);
  expect(report.maxError).toBeCloseTo(maxError(x.data, wanted.values), 5);
}

const size = (max) => fc.integer({ min: 1, max });
const schemes = (grouping, tile) =>
  fc
    .tuple(
      fc.integer({ min: 2, max: 16 }),
      fc.constantFrom(
        ...['narrow', 'wide', 'full'].map((codes) => ['int', { mode: 'sym', codes }]),
        ...['int', 'uint'].flatMap((kind) => [
          [kind, { mode: 'affine' }],
          [kind, { mode: 'minmax' }],
        ]),
      ),
      fc.constantFrom(...Object.keys(ROUND)),
      grouping,
      fc.option(tile, { nil: undefined, freq: 2 }),
    )
    .map(([bits, [kind, mode], round, keys, patch]) => ({ format: kind + bits, ...mode, round, ...keys, tile: patch }));

const groupings = (most) =>
  fc.oneof(
    fc.constant({}),
    fc.record({ axis: fc.constantFrom(0, -1) }),
    fc.record({ flat: size(most) }),
    fc.record({ block: fc.tuple(fc.oneof(fc.constant(1), size(9)), size(most)) }),
  );

test('every key, on small ragged shapes', () => {
  const transforms = fc.constantFrom(
    (x) => x,
    Math.abs,
    (x) => x - 9,
    (x) => Math.round(4 * x) / 4,
    (x) => Math.max(x - 1, 0),
  );
  fc.assert(
    fc.property(
      fc.array(size(13), { minLength: 1, maxLength: 3 }),
      fc.nat(),
      transforms,
      schemes(groupings(20), fc.tuple(size(5), size(9))),
      (shape, seed, each, scheme) => expectAsDefined(normal(shape, seed, each), scheme),
    ),
    { seed: 1, numRuns: 600 },
  );
});

test('every key, on tensors of several slabs', () => {
  const shapes = fc.constantFrom([70001], [3, 30011], [301, 257], [2, 129, 300], [9001, 9], [5, 7, 2048]);
  fc.assert(
    fc.property(shapes, schemes(groupings(300), fc.constantFrom([1, 16], [8, 128], [3, 5])), (shape, scheme) =>
      expectAsDefined(normal(shape), scheme),
    ),
    { seed: 2, numRuns: 40, endOnFailure: true },
  );
  expectAsDefined(normal([7, 101, 103]), { format: 'uint5', mode: 'affine', round: 'even', axis: 1 });
});

test('narrow scales are rounded up and offsets down, so that nothing is clipped', () => {
  const x = normal([40, 64], 3, (value) => 3 + value);
  for (const scheme of [
    'int16:block=8,scale=bf16',
    'uint12:mode=minmax,block=8,scale=bf16',
    'uint8:axis=0,mode=minmax,scale=f16',
  ]) {
    const q = qs.quantize(x, scheme);
    const back = qs.dequantize(q).data;
    const run = x.data.length / q.scales.length;
    expect(x.data.every((value, i) => Math.abs(value - back[i]) <= 0.51 * q.scales[Math.floor(i / run)])).toBe(true);
    expectSame(qs.dequantize(qs.quantize(q.scales, scheme.endsWith('bf16') ? 'bf16' : 'fp16')).data, q.scales);
  }
});

test('a span that overflows f32 still decodes to within a step', () => {
  const data = Float32Array.of(-3.3e38, -1e38, 0, 1e38, 2e38, 3e38, 3.4e38, 1);
  for (const scheme of ['uint8', 'uint8:mode=minmax', 'int8:codes=full', 'int8:mode=minmax,scale=bf16']) {
    const q = qs.quantize(data, scheme);
    expect(maxError(data, qs.dequantize(q).data), scheme).toBeLessThan(q.scales[0] * 0.51);
  }
});

test('fixed parameters replace the data’s own', () => {
  const x = [
    [-3, 1],
    [0.5, 300],
  ];
  const codes = (scheme, options) => Array.from(qs.codes(qs.quantize(x, scheme, options)));
  expect(codes('uint8:axis=0', { scale: [1, 0.5], zeroPoint: [10, 20] })).toEqual([7, 11, 21, 255]);
  expect(codes('uint4:mode=minmax', { scale: 0.5, offset: -1 })).toEqual([0, 4, 3, 15]);
  expect(codes('int4', { range: [-1, 1.75] })).toEqual([-7, 4, 2, 7]);
  expect(codes('int4:codes=wide', { range: { min: -1, max: 1.75 } })).toEqual([-8, 4, 2, 7]);
  expect(qs.compare(x, 'int4', { range: [-1, 1.75] })[0]).toMatchObject({ clipped: 2, scale: 0.25 });
  expect(qs.compare(x, 'int8', { scale: 1 })[0].clipped).toBe(1);
});

test.each([
  ['int8', { scale: 0 }, /scale.*above 0/],
  ['int8', { scale: Number.NaN }, /scale.*NaN/],
  ['int8:axis=0', { scale: [1, 2, 3] }, /3 values.*2 groups/],
  ['int8', { scale: 1, zeroPoint: 3 }, /mode=affine/],
  ['uint8', { scale: 1, zeroPoint: 256 }, /0 to 255/],
  ['uint8', { scale: 1, zeroPoint: 1.5 }, /whole number/],
  ['uint8', { zeroPoint: 1 }, /only with a scale/],
  ['uint8:mode=minmax', { scale: 1 }, /offset/],
  ['int8', { range: [2, 1] }, /min ≤ max/],
  ['int8', { range: [0, 1], scale: 1 }, /not both/],
  ['mxfp4', { scale: 1 }, /no fixed/],
  ['adaptive:tol=1', { range: [0, 1] }, /no fixed/],
  ['int8', { importance: [1] }, /2 columns/],
  ['int8', { importance: [1, -1] }, /importance\[1\]/],
  ['int8', { sacle: 1 }, /sacle/],
])('%s refuses %j', (scheme, options, message) => {
  expectError(
    () =>
      qs.quantize(
        [
          [1, 2],
          [3, 4],
        ],
        scheme,
        options,
      ),
    'INVALID_ARGUMENT',
    message,
  );
});

test('fixed point takes the most fraction bits that fit', () => {
  const scheme = (values, name = 'fixed8') => qs.quantize(values, name).scheme;
  expect(scheme([7.9, -8])).toBe('fixed8:frac=4');
  expect(scheme([7.97])).toBe('fixed8:frac=3');
  expect(scheme([7.97], 'fixed8:round=zero')).toBe('fixed8:frac=4,round=zero');
  expect(scheme([1000])).toBe('fixed8:frac=-3');
  expect(scheme([0.001])).toBe('fixed8:frac=16');
  expect(scheme([0])).toBe('fixed8:frac=7');
  expect(qs.compare([1, 100], 'fixed8:frac=4')[0]).toMatchObject({ bytes: 2, clipped: 1, scale: 1 / 16, levels: 256 });
  expectError(() => qs.dequantize({ scheme: 'fixed8', shape: [1], data: Uint8Array.of(1) }), 'INVALID_DATA', /frac/);
});

test('an offset beyond its type is an error, on either side', () => {
  for (const value of [1e6, -1e6])
    expectError(() => qs.quantize([value, value + 1], 'uint8:mode=minmax,scale=f16'), 'OVERFLOW', /offset.*f16/);
});
