// What holds for every row of the format table.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { maxError, rmse, sizeOf } from '../../support/arrays.js';
import { normal } from '../../support/random.js';
import { expectError, expectSame } from '../../support/vitest/matchers.js';

const [qs, scalar] = await Promise.all([load(), load({ kernels: 'scalar' })]);

const KINDS = {
  normal: (x) => x,
  zeros: () => 0,
  constant: () => -2.7,
  positive: (x) => 5 + Math.abs(x),
  negative: (x) => -Math.abs(x),
  subnormal: (x) => x * 1e-42,
  tiny: (x) => x * 1e-9,
  huge: (x) => Math.tanh(3 * x) * 3.4028234e38,
  mixed: (x, i) => x * 10 ** ((i % 41) - 37),
};

describe.each(qs.formats())('$name', (format) => {
  test('never gives a NaN or a wrong size, on either path, and survives saving', () => {
    const shapes = fc
      .tuple(
        fc.array(fc.integer({ min: 0, max: 3 }), { maxLength: 2 }),
        fc.integer({ min: 1, max: format.rowMultiple > 1 ? 2 : 77 }),
      )
      .map(([outer, columns]) => [...outer, columns * format.rowMultiple]);
    const check = (kind) => (shape, seed) => {
      const x = normal(shape, seed, KINDS[kind]);
      const [report] = qs.compare(x, [format.example]);
      const storesHalves = format.family === 'gguf' || format.name.endsWith('16');
      if (kind === 'huge' && storesHalves && report.error)
        return expectError(() => qs.quantize(x, format.example), 'OVERFLOW', /f16/);

      const q = qs.quantize(x, format.example);
      const back = qs.dequantize(q);
      expect(back.shape).toEqual(shape);
      expect(back.data.length).toBe(sizeOf(shape));
      expect(back.data.every(Number.isFinite)).toBe(true);
      if (kind === 'zeros') expectSame(back.data, format.name === 'binary' ? x.data.map(() => -1) : x.data);
      expect(scalar.quantize(x, format.example)).toEqual(q);
      expect(Object.values(report).filter((value) => typeof value === 'number' && !Number.isFinite(value))).toEqual([]);
      expect(Math.abs(report.maxError - maxError(x.data, back.data))).toBeLessThanOrEqual(1e-6 * report.maxError);

      const file = qs.serialize(q);
      expect(file.length - 8 - Number(new DataView(file.buffer).getBigUint64(0, true))).toBe(report.bytes);
      expect(qs.deserialize(file)).toEqual(q);
    };
    for (const kind of Object.keys(KINDS))
      fc.assert(fc.property(shapes, fc.nat(), check(kind)), { seed: kind.length, numRuns: 6 });
  });

  test('takes the bits that the table says, and is about as accurate as they allow', () => {
    const x = normal([8, 1024]);
    const [report] = qs.compare(x, [format.example]);
    if (format.bitsPerValue !== null) expect(report.bitsPerValue).toBeCloseTo(format.bitsPerValue, 1);
    const significant =
      { fp8_e4m3: 6, mxfp8: 6, fp8_e5m2: 5, fp6_e3m2: 5, bf16: 10, fp16: 13 }[format.name] ?? format.bits ?? 8;
    expect(report.rmse).toBeLessThan(5 / 2 ** significant);
    expect(report.rmse).toBeCloseTo(rmse(x.data, qs.dequantize(qs.quantize(x, format.example)).data), 6);
  });
});

test('docs/formats.md gives the bits and the keys of the format table', () => {
  const rows = readFileSync(new URL('../../../docs/formats.md', import.meta.url), 'utf8')
    .split('\n')
    .map((line) => line.split('|').map((cell) => cell.trim()));
  for (const { name, family, bits, bitsPerValue, keys } of qs.formats()) {
    const sized = family === 'integer' || family === 'fixed';
    const row = rows.find((cells) => cells[1] === `\`${sized ? name.replace(/\d+/, 'N') : name}\``);
    expect(row?.slice(2, 4), name).toEqual([
      sized && bitsPerValue === bits ? 'N' : String(bitsPerValue ?? 'varies'),
      keys.join(' '),
    ]);
  }
});

describe('floats', () => {
  test.each([
    ['fp16', 16, 63488],
    ['bf16', 16, 65280],
    ['fp8_e4m3', 8, 254],
    ['fp8_e5m2', 8, 248],
    ['fp6_e2m3', 6, 64],
    ['fp6_e3m2', 6, 64],
    ['fp4_e2m1', 4, 16],
  ])('every finite code of %s encodes to itself', (name, bits, levels) => {
    const scheme = bits === 16 ? name : `${name}:scale=none`;
    const every = Array.from({ length: 2 ** bits }, (_, code) => code);
    const { data } = qs.quantize(every, `uint${bits}`, { scale: 1 });
    const values = qs.dequantize({ scheme, shape: [every.length], data }).data;
    const finite = values.filter(Number.isFinite);
    expectSame(
      qs.codes(qs.quantize(finite, scheme)),
      every.filter((code) => Number.isFinite(values[code])),
    );
    expect(qs.compare(finite, scheme)[0]).toMatchObject({
      levels,
      levelsUsed: levels,
      sqnrDb: null,
      maxError: 0,
      cosine: 1,
    });
  });

  test('a group’s peak meets the largest value', () => {
    expectSame(
      qs.quantize(
        [
          [896, 1],
          [-7, 2],
        ],
        'fp8_e4m3:axis=0',
      ).scales,
      [2, 1 / 64],
    );
  });

  test('a value too large for a cast is an error that gives its place', () => {
    expectError(
      () =>
        qs.quantize(
          [
            [1, 2],
            [65520, 3],
          ],
          'fp16',
        ),
      'OVERFLOW',
      /row 1, column 0.*fp16/,
    );
    expectSame(qs.dequantize(qs.quantize([65519], 'fp16')).data, [65504]);
  });

  test('saturation counts as clipping', () => {
    expect(qs.compare([7.9, 6, 1, 500], 'fp8_e4m3:scale=none')[0].clipped).toBe(1);
    expect(qs.compare([7.9, -7, 6, 1], 'mxfp4')[0].clipped).toBe(2);
  });
});

describe('adaptive', () => {
  test('the tolerance holds on the decoded values', () => {
    const tolerances = fc.constantFrom(1e-12, 1e-5, 0.003, 0.5, 1e6);
    fc.assert(
      fc.property(
        fc.constantFrom(...Object.values(KINDS), (x) => 1e6 + x),
        tolerances,
        fc.constantFrom('f32', 'f16', 'bf16'),
        fc.integer({ min: 1, max: 70 }),
        (each, tol, scale, block) => {
          const x = normal([3, 67], block, each);
          const q = qs.quantize(x, { format: 'adaptive', tol, scale, block });
          expect(maxError(x.data, qs.dequantize(q).data)).toBeLessThanOrEqual(tol);
          expect(q.widths.length).toBe(3 * Math.ceil(67 / block));
        },
      ),
      { seed: 4, numRuns: 400 },
    );
  });

  test('each block is packed at its own width, from a byte', () => {
    const q = qs.quantize([0, 3, 1, 0, 7, 2, 0, 1e9, 0.3], 'adaptive:tol=0.5,block=3');
    expectSame(q.widths, [2, 3, 32]);
    expectSame(q.data.subarray(0, 3), [0b01_11_00, 0b10_111_000, 0]);
    expect(q.data.length).toBe(1 + 2 + 12);
  });

  test('a tensor of several slabs keeps its tolerance and its size', () => {
    const x = normal([301, 257], 5, (value, i) => value * (1 + (i % 5000)) * 1e-3);
    const q = qs.quantize(x, 'adaptive:tol=0.01');
    expect(maxError(x.data, qs.dequantize(q).data)).toBeLessThanOrEqual(0.01);
    expect(qs.compare(x, q.scheme)[0].bytes).toBe(q.data.length + 9 * q.widths.length);
  });
});
