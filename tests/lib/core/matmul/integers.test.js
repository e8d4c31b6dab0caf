import fc from 'fast-check';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { dot } from '../../../support/arrays.js';
import { failure } from '../../../support/vitest/matchers.js';
import { codes, rowOf, uniform } from './operands.js';

const qs = await load();

describe('integer products', () => {
  test('matmulInt8 is exact for any types, zero points and shape', () => {
    const side = fc.record({
      signed: fc.boolean(),
      zero: fc.constantFrom(0, 1, 128, 255),
      rows: fc.integer({ min: 0, max: 70 }),
    });
    const property = fc.property(side, side, fc.integer({ min: 0, max: 70 }), (left, right, k) => {
      const [a, b] = [left, right].map(({ signed, zero, rows }) => ({
        data: (signed ? Int8Array : Uint8Array).from({ length: rows * k }, () => 256 * uniform()),
        shape: [rows, k],
        zeroPoint: signed ? zero - 128 : zero,
      }));
      const real = (matrix, row) => Array.from(rowOf(matrix, row), (code) => code - matrix.zeroPoint);
      const n = right.rows;
      const data = Int32Array.from({ length: left.rows * n }, (_, i) =>
        dot(real(a, Math.floor(i / n)), real(b, i % n)),
      );
      expect(qs.matmulInt8(a, b)).toEqual({ data, shape: [left.rows, n] });
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test('prepared rows keep their own zero points', () => {
    const b = qs.prepare(codes(Uint8Array, [[10, 20]], 10));
    b.append(codes(Uint8Array, [[10, 20]], 255));
    const out = new Int32Array(2);
    expect(qs.matmulInt8(codes(Int8Array, [[1, -1]], -2), b, { out }).data).toBe(out);
    expect([...out]).toEqual([10, -970]);
    const perRow = qs.prepare(
      qs.quantize(
        [
          [0, 255],
          [-255, 0],
        ],
        'uint8:axis=0',
      ),
    );
    expect([...qs.matmulInt8(codes(Int8Array, [[1, 2]]), perRow).data]).toEqual([510, -255]);
  });

  test('linearInt8 adds the bias, rounds twice and saturates', () => {
    const a = codes(Int8Array, [[1], [-1], [100]]);
    const b = codes(Int8Array, [[5], [6], [100]]);
    const layer = { bias: [0, 0, 20], multiplier: 2 ** 30, shift: [1, 1, -1] };
    expect(qs.linearInt8(a, b, layer)).toEqual({
      data: Int8Array.of(2, 2, 120, -1, -2, -80, 125, 127, 127),
      shape: [3, 3],
      zeroPoint: 0,
    });
    expect(qs.linearInt8(a, b, { bias: layer.bias, scale: [0.25, 0.25, 1] })).toEqual(qs.linearInt8(a, b, layer));
    const out = new Uint8Array(9);
    expect(qs.linearInt8(a, b, { ...layer, zeroPoint: 100, min: 100, max: 250, out }).data).toBe(out);
    expect([...out]).toEqual([102, 102, 220, 100, 100, 100, 225, 250, 250]);
  });

  test.each([
    [{}, 'INVALID_ARGUMENT', /multiplier and shift, or scale/],
    [{ scale: 1, shift: 1 }, 'INVALID_ARGUMENT', /multiplier and shift, or scale/],
    [{ multiplier: 1 }, 'INVALID_ARGUMENT', /shift must be/],
    [{ multiplier: [0.5], shift: 0 }, 'INVALID_ARGUMENT', /multiplier\[0\]/],
    [{ scale: Number.NaN }, 'INVALID_ARGUMENT', /scale must be/],
    [{ scale: 1, bias: [1, 2] }, 'INVALID_SHAPE', /bias has 2 values/],
    [{ scale: 1, zeroPoint: 128 }, 'INVALID_ARGUMENT', /zeroPoint/],
    [{ scale: 1, min: 5, max: 4 }, 'INVALID_ARGUMENT', /max must be/],
    [{ scale: 1, bias: 2 ** 31 - 1 }, 'OVERFLOW', /overflow.*2147483648/],
  ])('linearInt8 refuses %o', (layer, code, message) => {
    expect(() => qs.linearInt8(codes(Int8Array, [[1]]), codes(Int8Array, [[1]]), layer)).toThrow(
      failure(code, message),
    );
  });

  test('matmulInt8 refuses what has no integer product', () => {
    const a = codes(Int8Array, [[1, 2]]);
    expect(() => qs.matmulInt8({ ...a, zeroPoint: 128 }, a)).toThrow(failure('INVALID_ARGUMENT', /a.zeroPoint/));
    expect(() => qs.matmulInt8({ ...a, data: [1, 2] }, a)).toThrow(failure('INVALID_ARGUMENT', /a.data/));
    expect(() => qs.matmulInt8(qs.quantize([[1, 2]], 'int8'), a)).toThrow(
      failure('INVALID_ARGUMENT', /a is a Quantized/),
    );
    expect(() => qs.matmulInt8(a, qs.prepare(qs.quantize([[1, 2]], 'int4')))).toThrow(
      failure('INVALID_SCHEME', /int4/),
    );
  });
});
