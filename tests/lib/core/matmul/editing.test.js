// Reading, exporting, replacing and removing the rows of prepared weights.
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { expectSame, failure } from '../../../support/vitest/matchers.js';
import { codes, random, rowOf, rowsOf, uniform, worstError } from './operands.js';

const qs = await load();
const reloaded = (w) => qs.deserialize(qs.serialize(structuredClone(w.toQuantized())));
function expectEqual(actual, expected) {
  expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
  for (const [key, value] of Object.entries(expected)) {
    if (ArrayBuffer.isView(value)) expectSame(actual[key], value, key);
    else expect(actual[key]).toEqual(value);
  }
}

const GROUPS = ['axis=0', 'axis=1', 'block=7', 'block=32', 'block=3x16', 'flat=64', 'flat=100', 'flat=1024'];
const KEYED = [
  ...['int8', 'uint4:scale=f16', 'int4:mode=minmax,scale=bf16', 'int5', 'uint7', 'nf4', 'fp8_e5m2'].flatMap((name) =>
    [...GROUPS, 'tile=4x24', 'flat=100,tile=3x5'].map((key) => `${name}${name.includes(':') ? ',' : ':'}${key}`),
  ),
  ...['fp16:tile=8x8', 'fp8_e4m3:scale=none', 'fixed6:tile=2x7', 'adaptive:tol=0.001,block=9,scale=f16'],
];
const CASES = [
  ...qs.formats().flatMap(({ example, rowMultiple }) => (rowMultiple > 1 ? [512] : [45, 64]).map((k) => [example, k])),
  ...KEYED.flatMap((scheme) => [45, 64].map((k) => [scheme, k])),
];

describe.each(CASES)('%s with rows of %i', (scheme, k) => {
  test('gives back what it was prepared from', () => {
    for (const rows of [0, 1, 19]) {
      const q = qs.quantize(random(rows, k), scheme);
      const w = qs.prepare(q);
      expectEqual(w.toQuantized(), q);
      expectEqual(w.read(), qs.dequantize(q));
    }
  });

  test('keeps every change, also through a save', () => {
    const q = qs.quantize(random(19, k), scheme);
    const w = qs.prepare(q);
    const expected = Array.from({ length: 19 }, (_, row) => rowOf(qs.dequantize(q), row));
    const fixed = /axis=1/.test(scheme) ? { scale: q.scales, zeroPoint: q.zeroPoints, offset: q.offsets } : {};
    const put = (indices, write) => {
      const floats = random(indices.length, k, () => uniform() - 0.5);
      write(floats);
      const decoded = qs.dequantize(qs.quantize(floats, w.scheme, fixed));
      for (const [i, index] of indices.entries()) expected[index] = rowOf(decoded, i);
    };
    put([19], (floats) => w.append(floats.data));
    put([20, 21, 22], (floats) => w.append(floats));
    w.remove([0, 20, 7, 7]);
    put([17, 7], (floats) => w.replace([17, 7], floats));
    for (const row of [0, 20]) expected[row] = new Float32Array(k);
    const matrix = { data: Float32Array.from(expected.flatMap((row) => [...row])), shape: [23, k] };

    const saved = reloaded(w);
    expectEqual(qs.dequantize(saved), matrix);
    const x = random(3, k);
    for (const each of [w, qs.prepare(saved)]) {
      expectEqual(each.read(), matrix);
      expect([...each.removed]).toEqual([0, 20]);
      expect(worstError(qs.matmul(x, each), x, matrix)).toBeLessThan(5e-3);
      const found = [...qs.search(rowOf(x, 0), each, { k: 99 }).indices];
      expect(found.sort((a, b) => a - b)).toEqual([...expected.keys()].filter((row) => row % 20 > 0));
    }
  });
});

test.each(['int3:tile=3x5,flat=100', 'q4_k', 'uint8:axis=1', 'adaptive:tol=0.01', 'binary', 'nvfp4'])(
  '%s is exported whole from many pieces, and from very long rows',
  (scheme) => {
    const odd = scheme === 'q4_k' ? 0 : 3;
    for (const x of [random(700, 256 + odd), random(3, 40_960 + odd)]) {
      const q = qs.quantize(x, scheme);
      expectEqual(qs.prepare(q).toQuantized(), q);
      expectEqual(qs.prepare(q).read(), qs.dequantize(q));
    }
  },
);

test.each([
  ['int8', 'int8:axis=0'],
  ['uint7:scale=f16', 'uint7:axis=0,scale=f16'],
  ['int4:block=4x16', 'int4:block=16'],
  ['nf4', 'nf4:block=16'],
  ['nvfp4', 'fp4_e2m1:block=16'],
  ['int8:axis=1', 'int8:block=1'],
  ['int8:axis=0', 'int8:axis=0'],
])('%s with rows of other parameters is exported as %s, but not for a removal', (scheme, apart) => {
  const w = qs.prepare(qs.quantize(random(5, 48), scheme));
  w.remove(0);
  expect(w.toQuantized().scheme).toBe(scheme);
  w.append(qs.quantize(random(1, 48), scheme));
  expect(w.toQuantized().scheme).toBe(apart);
  expectEqual(qs.dequantize(reloaded(w)), w.read());
});

test('ranges survive in an index without rows, or with none left', () => {
  const start = qs.quantize({ data: [], shape: [0, 2] }, 'int8:axis=1', { range: [-2, 2] });
  const w = qs.prepare(start);
  expectEqual(w.toQuantized(), start);
  w.append([1, 2]);
  w.remove(0);
  expect(qs.prepare(reloaded(w)).replace(0, [1, 3])).toEqual({ clipped: 1 });
});

test('integer matrices are exported with a scale of 1, and still multiply exactly', () => {
  const w = qs.prepare(codes(Uint8Array, [[1, 2]], 1));
  expect(w.toQuantized()).toMatchObject({ scheme: 'uint8', data: Uint8Array.of(1, 2), zeroPoints: Int32Array.of(1) });
  w.append(codes(Uint8Array, [[3, 4]], 9));
  w.append(codes(Uint8Array, [[5, 6]]));
  w.replace(0, codes(Uint8Array, [[200, 0]], 100));
  w.remove(2);
  expect(w.read([1, 0]).data).toEqual(Float32Array.of(-6, -5, 100, -100));
  expect(w.read(1).shape).toEqual([2]);
  for (const each of [w, qs.prepare(reloaded(w))])
    expect([...qs.matmulInt8(codes(Int8Array, [[2, 1]]), each).data]).toEqual([100, -17, 0]);
});

test.each(['int8:axis=0', 'uint7:block=8,mode=minmax', 'q4_k', 'fp32', 'adaptive:tol=0.01', 'binary'])(
  'a saved %s index does not depend on what a removed row held',
  (scheme) => {
    const x = random(3, 256);
    const [first, second] = [0, 1].map(() => {
      x.data.set(random(1, 256).data, 256);
      const w = qs.prepare(qs.quantize(x, scheme));
      w.remove(1);
      return qs.serialize(w.toQuantized());
    });
    expectSame(first, second);
  },
);

test('an appended Quantized brings its removed rows', () => {
  const w = qs.prepare(qs.quantize(random(3, 8), 'int8:axis=0'));
  w.remove(1);
  w.append(w.toQuantized());
  expect([...w.removed]).toEqual([1, 4]);
});

test.each(['int8:axis=0', 'int7:axis=0', 'int8:axis=1'])('a failed change of %s changes nothing', (scheme) => {
  const x = random(600, 32);
  const w = qs.prepare(qs.quantize(x, scheme));
  w.remove(3);
  const state = () => [qs.serialize(w.toQuantized()), qs.matmul(rowOf(x, 0), w), w.byteLength];
  const before = state();
  const broken = qs.quantize(random(600, 32), scheme);
  broken.scales[broken.scales.length - 1] = 0;
  const every = Int32Array.from({ length: 600 }, (_, row) => row);
  expect(() => w.replace(every, broken)).toThrow(failure('INVALID_DATA', /scale/));
  expect(() => w.replace([1, 1], rowsOf(x, 0, 2))).toThrow(failure('INVALID_ARGUMENT', /1 twice/));
  expect(() => w.replace([1, 2], rowOf(x, 0))).toThrow(failure('INVALID_SHAPE', /2 indices/));
  expect(() => w.replace(1, new Float32Array(32).fill(Number.NaN))).toThrow(failure('NON_FINITE', /NaN/));
  for (const wrong of [[0, 600], -1, 0.5, '1', undefined])
    expect(() => w.remove(wrong)).toThrow(failure('INVALID_ARGUMENT', /indices/));
  expect(() => w.read(600)).toThrow(failure('INVALID_ARGUMENT', /one of the 600 rows/));
  if (scheme === 'int8:axis=1')
    expect(() => w.replace(0, qs.quantize(random(1, 32), scheme))).toThrow(failure('INVALID_ARGUMENT', /other ranges/));
  expect(state()).toEqual(before);
});

describe('a file with removed rows', () => {
  const q = qs.quantize(random(3, 8), 'int8:axis=0');
  const file = Buffer.from(qs.serialize({ ...q, removed: Int32Array.of(2) }));
  const edited = (from, to) => Buffer.from(file.toString('latin1').replace(from, to), 'latin1');

  test('has a version that earlier releases refuse, and no other file does', async () => {
    expect(file.toString('latin1')).toContain('"quantscope.version":"2"');
    expectSame(qs.serialize({ ...q, removed: new Int32Array() }), qs.serialize(q));
    await expect(open(file)).rejects.toThrow(failure('UNSUPPORTED', /removed rows.*deserialize/));
  });

  test('never opens with no row removed, whichever byte is changed', () => {
    const outcomes = new Set();
    for (let at = 0; at < file.length * 2; at++) {
      const bytes = Buffer.from(file);
      bytes[at >> 1] ^= at % 2 ? 1 : 3;
      try {
        outcomes.add(qs.prepare(qs.deserialize(bytes)).removed.length);
      } catch (error) {
        outcomes.add(error.code);
      }
    }
    expect([...outcomes].sort()).toEqual([1, 'INVALID_DATA', 'INVALID_FILE', 'LIMIT_EXCEEDED', 'UNSUPPORTED']);
  });

  test('is refused if the list is lost or damaged', () => {
    expect(() => qs.deserialize(edited('version":"2', 'version":"1'))).toThrow(failure('INVALID_FILE', /removed/));
    expect(() => qs.deserialize(edited(':removed', ':renamed'))).toThrow(failure('INVALID_FILE', /removed/));
    expect(() => qs.deserialize(edited('\x02\0\0\0', '\x03\0\0\0'))).toThrow(failure('INVALID_DATA', /removed\[0\]/));
    for (const removed of [[1, 0], [1, 1], [-1], [0.5], 'all'])
      expect(() => qs.prepare({ ...q, removed })).toThrow(failure('INVALID_DATA', /removed/));
  });
});
