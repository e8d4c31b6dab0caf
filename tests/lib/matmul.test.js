import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { kernelResults } from '../browser/kernel-results.js';

const qs = await load();

let state = 1;
function uniform() {
  state = (state * 48271) % 2147483647;
  return state / 2147483647;
}
const random = (rows, k, value = () => uniform() + uniform() - 1) => ({
  data: Float32Array.from({ length: rows * k }, (_, i) => value(i % k, Math.floor(i / k))),
  shape: [rows, k],
});
const rowOf = ({ data, shape: [, k] }, row) => data.subarray(row * k, (row + 1) * k);
const rowsOf = ({ data, shape: [, k] }, start, end) => ({
  data: data.subarray(start * k, end * k),
  shape: [end - start, k],
});
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const codes = (Type, rows, zeroPoint) => ({
  data: Type.from(rows.flat()),
  shape: [rows.length, rows[0].length],
  zeroPoint,
});
const failure = (code, message) =>
  expect.objectContaining({ name: 'QuantscopeError', code, message: expect.stringMatching(message) });

/** The largest error against f64, as a share of |x| × |w|. */
function worstError(y, x, w) {
  return y.data.reduce((worst, value, i) => {
    const [a, b] = [rowOf(x, Math.floor(i / w.shape[0])), rowOf(w, i % w.shape[0])];
    return Math.max(worst, Math.abs(value - dot(a, b)) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1e-30));
  }, 0);
}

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
    expect(worstError(y, x, qs.dequantize(q))).toBeLessThan(/^(u?int4|q4_0|q4_k)/.test(scheme) ? 1e-3 : 1e-5);
  });

  test.each(['int8:axis=0', 'q4_k', 'q6_k'])("a row's %s results do not depend on its batch", (scheme) => {
    const [x, w] = [random(157, 768), qs.prepare(qs.quantize(random(67, 768), scheme))];
    const y = qs.matmul(x, w);
    for (const row of [0, 5, 127, 128, 151, 155, 156]) expect(qs.matmul(rowOf(x, row), w).data).toEqual(rowOf(y, row));
  });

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
  ])('%s stays at its packed size, with four bytes for each row', (scheme) => {
    const w = random(32, 512);
    expect(qs.prepare(qs.quantize(w, scheme)).byteLength).toBe(qs.compare(w, scheme)[0].bytes + 4 * 32);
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

  test.each([1e-33, 1e30])('activations near %s keep their precision', (size) => {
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

describe('search', () => {
  test.each(['int8:axis=0', 'uint8:axis=1,mode=minmax', 'q4_0', 'fp16'])(
    'ranks %s rows as sorting their products does',
    (scheme) => {
      const q = qs.quantize(random(300, 64), scheme);
      const [w, decoded, query] = [qs.prepare(q), qs.dequantize(q), random(1, 64).data];
      const scores = qs.matmul(query, w).data;
      const filter = (row) => row > 40 && row % 3 === 0;
      const order = [...scores.keys()].sort((i, j) => scores[j] - scores[i] || i - j);
      expect([...qs.search(query, w, { k: 1000 }).indices]).toEqual(order);
      for (const each of [filter, Uint8Array.from(scores.keys(), filter)]) {
        const best = order.filter(filter).slice(0, 7);
        expect(qs.search(query, w, { k: 7, filter: each })).toEqual({
          indices: Int32Array.from(best),
          scores: Float32Array.from(best, (row) => scores[row]),
        });
      }
      const cosines = qs.search(query, w, { k: Infinity, metric: 'cosine' });
      for (const [rank, index] of cosines.indices.entries()) {
        const row = rowOf(decoded, index);
        expect(cosines.scores[rank]).toBeCloseTo(dot(query, row) / Math.sqrt(dot(query, query) * dot(row, row)), 2);
      }
    },
  );

  test.each(['int8:axis=0', 'int5:axis=0'])(
    'equal %s rows tie wherever they lie, and zero vectors score 0',
    (scheme) => {
      const pattern = random(1, 100).data;
      const w = qs.prepare(
        qs.quantize(
          random(400, 100, (column, row) => (row === 1 ? 0 : pattern[column])),
          scheme,
        ),
      );
      const { indices, scores } = qs.search(pattern, w, { k: 400, metric: 'cosine' });
      expect([...indices]).toEqual([0, ...Array.from({ length: 398 }, (_, i) => i + 2), 1]);
      expect(scores[399]).toBe(0);
      expect(qs.search(new Float32Array(100), w, { k: 2, metric: 'cosine' })).toEqual({
        indices: Int32Array.of(0, 1),
        scores: new Float32Array(2),
      });
      for (const options of [{ k: 0 }, { k: 5, filter: () => false }])
        expect(qs.search(pattern, w, options).indices).toHaveLength(0);
    },
  );

  test.each(['int8:axis=0', 'uint4:block=32', 'q4_k', 'nf4'])(
    '%s rows appended in pieces equal those prepared at once',
    (scheme) => {
      const [x, all] = [random(5, 256), random(40, 256)];
      const w = qs.prepare(qs.quantize(rowsOf(all, 0, 0), scheme));
      w.append(qs.quantize(rowsOf(all, 0, 15), scheme));
      w.append(rowOf(all, 15));
      w.append([]);
      w.append(rowsOf(all, 16, 40));
      expect(w.shape).toEqual([40, 256]);
      expect(qs.matmul(x, w)).toEqual(qs.matmul(x, qs.quantize(all, scheme)));
    },
  );

  test.each(['uint8:axis=1,mode=minmax', 'int8:axis=-1', 'uint6:axis=1'])(
    '%s appends floats in its ranges, and a Quantized in its own',
    (scheme) => {
      const [x, first] = [random(2, 24), random(20, 24)];
      const [q, wider] = [
        qs.quantize(first, scheme),
        qs.quantize(
          random(3, 24, () => 50 * uniform()),
          scheme,
        ),
      ];
      const w = qs.prepare(q);
      w.append(rowOf(first, 4));
      w.append(wider);
      const decoded = qs.dequantize(q);
      const data = Float32Array.of(...decoded.data, ...rowOf(decoded, 4), ...qs.dequantize(wider).data);
      expect(worstError(qs.matmul(x, w), x, { data, shape: [24, 24] })).toBeLessThan(1e-4);
    },
  );

  test('ranges for each dimension keep the recall that two offset dimensions cost ranges for each row', () => {
    const vectors = random(2000, 64, (column) => uniform() + uniform() - 1 + (column < 2 ? 40 : 0));
    const queries = Array.from({ length: 20 }, () => random(1, 64).data);
    const [exact, byDimension, byRow] = ['fp32', 'uint8:axis=1,mode=minmax', 'int8:axis=0'].map((scheme) => {
      const w = qs.prepare(qs.quantize(vectors, scheme));
      return queries.map((query) => [...qs.search(query, w, { k: 10 }).indices]);
    });
    const recall = (found) => found.flatMap((rows, i) => rows.filter((row) => exact[i].includes(row))).length / 200;
    expect(recall(byDimension)).toBeGreaterThan(0.97);
    expect(recall(byRow)).toBeLessThan(0.85);
  });

  test('the example saves, reloads and searches real vectors', () => {
    const file = 'web/views/example/minilm.safetensors';
    const output = execFileSync(
      process.execPath,
      ['examples/embeddings.js', file, 'encoder.layer.0.attention.output.dense.weight'],
      { encoding: 'utf8' },
    );
    expect(Number(/`int8:axis=0`.* ([\d.]+) \|$/m.exec(output)[1])).toBeGreaterThan(0.95);
  });

  test('a failed append adds nothing', () => {
    const [x, w] = [random(1, 32), qs.prepare(qs.quantize(random(3, 32), 'int8:axis=0'))];
    const before = [qs.matmul(x, w), w.byteLength];
    const broken = qs.quantize(random(2000, 32), 'int8:axis=0');
    broken.scales[1999] = Number.NaN;
    expect(() => w.append(broken)).toThrow(failure('INVALID_DATA', /1999/));
    expect(() => w.append(qs.quantize(x, 'int4'))).toThrow(failure('INVALID_SCHEME', /int4.*int8:axis=0/));
    expect(() => w.append([1, 2])).toThrow(failure('INVALID_SHAPE', /\[2\]/));
    expect(() => w.append(codes(Int8Array, [[1]]))).toThrow(failure('INVALID_ARGUMENT', /rows must be floats/));
    expect([qs.matmul(x, w), w.byteLength]).toEqual(before);
  });

  test('bad queries and options are refused', () => {
    const w = qs.prepare(qs.quantize([[1, 2]], 'int8'));
    expect(() => qs.search([1, Number.NaN], w, { k: 1 })).toThrow(failure('NON_FINITE', /column 1 of the query/));
    expect(() =>
      qs.search(
        [
          [1, 2],
          [3, 4],
        ],
        w,
        { k: 1 },
      ),
    ).toThrow(failure('INVALID_SHAPE', /one vector/));
    expect(() => qs.search([1, 2], w, { k: 1, filter: new Uint8Array(2) })).toThrow(
      failure('INVALID_SHAPE', /filter covers 2/),
    );
    expect(() => qs.search([1, 2], w, { k: 1, filter: () => w.dispose() })).toThrow(failure('DISPOSED', /disposed/));
    for (const options of [undefined, { k: -1 }, { k: 1.5 }, { k: 1, metric: 'l2' }, { k: 1, top: 2 }]) {
      expect(() => qs.search([1, 2], w, options)).toThrow(failure('INVALID_ARGUMENT', /k must|metric must|top/));
    }
  });
});

describe('the life of weights', () => {
  const prepare = () => qs.prepare(qs.quantize([[1, 2]], 'int8'));

  test.each(['dispose', Symbol.dispose])('after %s every use throws', (method) => {
    const w = prepare();
    w[method]();
    w[method]();
    const uses = [
      () => qs.matmul([1, 2], w),
      () => qs.matmulInt8(codes(Int8Array, [[1, 2]]), w),
      () => qs.search([1, 2], w, { k: 1 }),
      () => w.append([1, 2]),
      () => w.shape,
    ];
    for (const use of uses) expect(use).toThrow(failure('DISPOSED', /disposed/));
  });

  test('another instance refuses them', async () => {
    const scalar = await load({ kernels: 'scalar' });
    expect(() => scalar.matmul([1, 2], prepare())).toThrow(failure('INVALID_ARGUMENT', /prepare them again/));
  });

  test('wasm memory grows neither with m, nor with weights that are dropped', () => {
    const script = `
      import { load } from 'quantscope';
      let memory;
      const { instantiate } = WebAssembly;
      WebAssembly.instantiate = async (...args) => {
        const result = await instantiate(...args);
        memory ??= Object.values(result.instance?.exports ?? {}).find((item) => item instanceof WebAssembly.Memory);
        return result;
      };
      const qs = await load();
      const b = { data: new Int8Array(1 << 20), shape: [1024, 1024] };
      qs.matmul({ data: new Float32Array(1 << 24), shape: [1 << 18, 64] }, qs.prepare({ data: new Int8Array(64), shape: [1, 64] }));
      for (let i = 0; i < 60; i++) {
        qs.prepare(b);
        qs.matmulInt8({ data: new Int8Array(1024), shape: [1, 1024] }, b);
        gc();
        await new Promise((resolve) => setTimeout(resolve));
      }
      console.log(memory.buffer.byteLength);`;
    const bytes = execFileSync(process.execPath, ['--expose-gc', '--input-type=module', '--eval', script]);
    expect(Number(bytes)).toBeLessThan(16 * 2 ** 20);
  });
});
