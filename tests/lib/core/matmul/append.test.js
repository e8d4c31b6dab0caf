// Appending floats to weights whose ranges were set beforehand.
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { normal } from '../../../support/random.js';
import { failure } from '../../../support/vitest/matchers.js';
import { codes, rowOf } from './operands.js';

const qs = await load();
const empty = (columns) => ({ data: [], shape: [0, columns] });
const NO_RANGE = failure('INVALID_ARGUMENT', /needs a range for each column/);

describe.each([
  'int8:axis=1',
  'uint8:axis=1',
  'uint8:axis=-1,mode=minmax',
  'int6:axis=1,scale=f16',
  'fp8_e4m3:axis=1',
  'nf4:axis=1',
])('%s', (scheme) => {
  const range = [-0.25, 0.25];
  const vectors = normal([200, 384], 1, (x) => x / 30);

  test('keeps the range of an empty matrix, even one that was saved', () => {
    const start = qs.quantize(empty(384), scheme, { range });
    const atOnce = qs.prepare(qs.quantize(vectors, scheme, { range }));
    for (const q of [start, qs.deserialize(qs.serialize(start))]) {
      const w = qs.prepare(q);
      for (let row = 0; row < 200; row++) expect(w.append(rowOf(vectors, row))).toEqual({ clipped: 0 });
      for (let row = 0; row < 200; row += 7) {
        const found = qs.search(rowOf(vectors, row), w, { k: 3, metric: 'cosine' });
        expect(found.indices[0]).toBe(row);
        expect(found).toEqual(qs.search(rowOf(vectors, row), atOnce, { k: 3, metric: 'cosine' }));
      }
    }
  });

  test('refuses floats until it has a range', () => {
    for (const start of [empty(2), [[0, 0]]]) {
      const w = qs.prepare(qs.quantize(start, scheme));
      const [rows] = w.shape;
      expect(() => w.append([0.1, 0.2])).toThrow(NO_RANGE);
      w.append(empty(2));
      expect(() => w.append(qs.quantize([[1, 2, 3]], scheme))).toThrow(failure('INVALID_SHAPE', /rows of 3/));
      expect(() => w.append([0.1, 0.2])).toThrow(NO_RANGE);
      w.append(qs.quantize(empty(2), scheme, { range }));
      expect(w.append([0.1, 0.2])).toEqual({ clipped: 0 });
      expect(w.shape).toEqual([rows + 1, 2]);
    }
  });

  test('counts the values that it clips, and a Quantized does not move its range', () => {
    const w = qs.prepare(qs.quantize(empty(4), scheme, { range }));
    expect(w.append(qs.quantize([[9, -9, 9, 9]], scheme))).toEqual({ clipped: 0 });
    expect(w.append({ data: [0.3, -0.24, 0, -7, 0.24, 0.1, 5, 0], shape: [2, 4] })).toEqual({ clipped: 3 });
  });
});

test('a range whose scale is 1 is still a range', () => {
  const w = qs.prepare(qs.quantize(empty(2), 'uint8:axis=1', { range: [0, 255] }));
  expect(w.append([200, 300])).toEqual({ clipped: 1 });
  expect(qs.matmul([1, 1], w).data[0]).toBeCloseTo(455, 1);
  const sampled = qs.prepare(qs.quantize([[127, -127]], 'int8:axis=1'));
  expect(sampled.append([3, 4])).toEqual({ clipped: 0 });
});

test.each(['int8:axis=0', 'int8:fit=p99', 'fixed8:frac=6', 'q4_k', 'mxfp4', 'adaptive:tol=0.01', 'fp16'])(
  'append counts the clipping of %s as a report does',
  (scheme) => {
    const x = normal([100, 256]);
    const w = qs.prepare(qs.quantize(empty(256), scheme));
    expect(w.append(x)).toEqual({ clipped: qs.compare(x, scheme)[0].clipped });
  },
);

test('nothing is clipped in integer rows, or in none', () => {
  const w = qs.prepare(codes(Int8Array, [[1, 2]]));
  expect([w.append(codes(Int8Array, [[3, 4]])), w.append([])]).toEqual([{ clipped: 0 }, { clipped: 0 }]);
});

test('a column that began with one value has no range, which is never silent', () => {
  const scheme = 'uint8:axis=1,mode=minmax';
  const single = qs.prepare(qs.quantize([[0.1, 0.2]], scheme));
  expect(() => single.append([0.3, 0.4])).toThrow(/needs a range for each column/);

  const start = (name, ...values) => qs.prepare(qs.quantize({ data: values, shape: [2, 2] }, name));
  expect(start(scheme, 0.1, 0.25, 0.4, 0.25).append([0.3, 0.25]).clipped).toBe(0);
  expect(start(scheme, 0.1, 0.25, 0.4, 0.25).append([0.3, 0.6]).clipped).toBe(1);
  expect(start(scheme, 0.1, 0.25, 0.4, 0.25).append([9, -9]).clipped).toBe(2);
  expect(start('int8:axis=1', 1, 0, -1, 0).append([0.5, 0.3]).clipped).toBe(1);
  // These columns have the scale 1 by right.
  expect(start(scheme, 0, 0, 255, 255).append([3, 4]).clipped).toBe(0);
});

test('rows or indices in several arguments are refused, but those of forEach are not', () => {
  const rows = [Float32Array.of(1, 0), Float32Array.of(0, 1), Float32Array.of(1, 1)];
  const index = qs.prepare(qs.quantize(rows, 'int8:axis=0'));
  expect(() => index.append(...rows)).toThrow(/as one list/);
  expect(() => index.remove(0, 1, 2)).toThrow(/as one list/);
  rows.forEach(index.append, index);
  [0, 4].forEach(index.remove, index);
  expect([index.shape[0], ...index.removed]).toEqual([6, 0, 4]);
  expect(() => qs.serialize(index)).toThrow(/toQuantized/);
});
