import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { kernelResults } from '../../../support/kernel-results.js';
import { failure } from '../../../support/vitest/matchers.js';
import { random, rowOf, uniform, worstError } from './operands.js';

const qs = await load();

const AS_WORDS = /^(i?q[2-6]|[bf][fp]16|fp8|mx|nf4)/;

describe('matmul', () => {
  const formats = qs
    .formats()
    .filter(({ name }) => name !== 'keep')
    .map(({ name }) => (name === 'adaptive' ? 'adaptive:tol=0.01' : name));
  const keys = [
    'axis=0',
    'axis=-1',
    'block=7',
    'block=48',
    'block=3x64',
    'block=999',
    'flat=128',
    'flat=1024',
    'flat=100',
    'axis=0,tile=8x128',
  ];
  const modes = ['mode=affine', 'mode=minmax,scale=f16', 'codes=full,scale=bf16'];
  const integers = ['int8', 'int4'].flatMap((name) =>
    keys.flatMap((key) => modes.map((mode) => `${name}:${key},${mode}`)),
  );

  test.each([...formats, ...integers])('%s agrees with its decoded weights', (scheme) => {
    const [x, q] = [random(6, 512), qs.quantize(random(37, 512), scheme)];
    const y = qs.matmul(x, q);
    expect(y.shape).toEqual([6, 37]);
    // Words are rounded, and precision.test.js holds them to 1e-3 of the results' RMS.
    const bound = /^(u?int4|q4_0|q4_k)/.test(scheme) ? 1e-3 : AS_WORDS.test(scheme) ? 6e-5 : 1e-5;
    expect(worstError(y, x, qs.dequantize(q))).toBeLessThan(bound);
  });

  test.each(['int8:axis=0', 'q4_k', 'q6_k', 'q5_1', 'nf4', 'fp16', 'fp32'])(
    "a row's %s results do not depend on its batch",
    (scheme) => {
      const [x, w] = [random(285, 768), qs.prepare(qs.quantize(random(67, 768), scheme))];
      const y = qs.matmul(x, w);
      for (const row of [0, 5, 255, 256, 279, 283, 284])
        expect(qs.matmul(rowOf(x, row), w).data).toEqual(rowOf(y, row));
    },
  );

  test.each([
    'int8:axis=0',
    'int8:block=32,scale=f16',
    'int4:block=32',
    'q8_0',
    'q4_0',
    'q4_k',
    'q2_k',
    'int3:axis=0',
    'fp16',
    ...['q5_0', 'q5_1', 'q4_1', 'q6_k', 'q5_k', 'q3_k', 'iq4_nl', 'iq4_xs', 'nf4', 'mxfp4', 'mxfp8', 'bf16', 'fp32'],
  ])('%s stays at its packed size, with four bytes for each row and two for each run of words', (scheme) => {
    const w = random(32, 512);
    const factors = AS_WORDS.test(scheme) && !/q4_[0k]/.test(scheme) ? 4 : 0;
    expect(qs.prepare(qs.quantize(w, scheme)).byteLength).toBe(qs.compare(w, scheme)[0].bytes + (4 + factors) * 32);
  });

  test.each(['uint8:axis=0', 'uint4:block=32', 'uint8:axis=0,mode=minmax', 'uint4:axis=1,mode=minmax', 'uint8:axis=1'])(
    'constant groups do not spoil small %s weights',
    (scheme) => {
      const w = random(20, 64, (column, row) =>
        column === 5 || (row === 3 && !scheme.includes('axis=1')) ? 0 : 1e-6 * (uniform() - 0.3),
      );
      const [x, q] = [random(5, 64), qs.quantize(w, scheme)];
      expect(worstError(qs.matmul(x, q), x, qs.dequantize(q))).toBeLessThan(5e-3);
    },
  );

  test.each([1e-41, 1e-38, 1e-33, 1e-19, 1e30])('activations near %s keep their precision', (size) => {
    const [x, q] = [
      random(2, 40, () => size * uniform()),
      qs.quantize(
        random(3, 40, () => 1e3 * uniform()),
        'int8',
      ),
    ];
    expect(worstError(qs.matmul(x, q), x, qs.dequantize(q))).toBeLessThan(1e-4);
  });

  test('leading axes are kept, and any dimension may be 0', () => {
    const w = qs.quantize(random(3, 4), 'int8:axis=0');
    expect(qs.matmul([1, 2, 3, 4], w).shape).toEqual([3]);
    expect(qs.matmul({ data: new Float32Array(24), dims: [2, 3, 4] }, w).shape).toEqual([2, 3, 3]);
    for (const scheme of ['int8', 'int4:axis=1', 'nf4']) {
      for (const [m, k, n] of [
        [0, 4, 3],
        [2, 0, 3],
        [2, 4, 0],
      ]) {
        expect(qs.matmul(random(m, k), qs.quantize(random(n, k), scheme))).toEqual({
          data: new Float32Array(m * n),
          shape: [m, n],
        });
      }
    }
  });

  test('out is filled and returned, even where it overlaps x', () => {
    const [x, w] = [random(200, 16), qs.prepare(qs.quantize(random(32, 16), 'int8'))];
    const expected = qs.matmul(x, w).data;
    const out = new Float32Array(200 * 32);
    out.set(x.data);
    expect(qs.matmul({ data: out.subarray(0, x.data.length), shape: x.shape }, w, { out }).data).toBe(out);
    expect(out).toEqual(expected);
  });

  test('bad input is refused with its place', () => {
    const q = qs.quantize(
      random(3, 32, () => 100),
      'q8_0',
    );
    for (const bad of [Number.NaN, -Infinity]) {
      const x = random(200, 32, (column, row) => (row === 170 && column === 31 ? bad : 1));
      expect(() => qs.matmul(x, q)).toThrow(failure('NON_FINITE', /row 170, column 31 of x/));
    }
    expect(() =>
      qs.matmul(
        random(1, 32, () => 3e38),
        q,
      ),
    ).toThrow(failure('OVERFLOW', /row 0, column 0/));
    expect(() => qs.matmul(random(2, 31), q)).toThrow(failure('INVALID_SHAPE', /\[2, 31\].*\[3, 32\]/));
    expect(() => qs.matmul([[1, 2], [3]], q)).toThrow(failure('INVALID_SHAPE', /row 1/));
    expect(() => qs.matmul(random(1, 32), q, { out: new Float32Array(4) })).toThrow(
      failure('INVALID_ARGUMENT', /out must hold 3/),
    );
    expect(() => qs.matmul(random(1, 32), random(1, 32))).toThrow(failure('INVALID_ARGUMENT', /w must be/));
    const halves = { ...qs.quantize([[1, 2]], 'int8:scale=f16'), scales: Float32Array.of(0.1) };
    expect(() => qs.prepare(halves)).toThrow(failure('INVALID_DATA', /f16/));
    expect(() => qs.matmul(random(2 ** 32, 0), qs.quantize(random(1, 0), 'int8'))).toThrow(
      failure('OUT_OF_MEMORY', /fewer rows/),
    );
    expect(() => qs.prepare(qs.quantize([1, 2], 'int8'))).toThrow(failure('INVALID_SHAPE', /\[n, k\]/));
    expect(() => qs.prepare({ ...q, data: q.data.subarray(1) })).toThrow(failure('INVALID_DATA', /data/));
    expect(() => qs.prepare({ ...q, data: q.data.with(35, 0x7e) })).toThrow(
      failure(expect.stringMatching(/NON_FINITE|INVALID_DATA/), /1/),
    );
  });

  test('the best path in Node gives the bits of the reference', async () => {
    const [best, reference] = [await kernelResults('auto'), await kernelResults('scalar')];
    expect(best).toEqual({ ...reference, path: process.versions.node.startsWith('20.') ? 'simd' : best.path });
  });
});
