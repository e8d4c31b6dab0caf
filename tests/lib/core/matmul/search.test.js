import { execFileSync } from 'node:child_process';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { dot } from '../../../support/arrays.js';
import { failure } from '../../../support/vitest/matchers.js';
import { codes, random, rowOf, rowsOf, uniform, worstError } from './operands.js';

const qs = await load();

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
    const file = 'web/app/example/minilm.safetensors';
    const output = execFileSync(
      process.execPath,
      ['examples/embeddings.js', file, 'encoder.layer.0.attention.output.dense.weight'],
      { encoding: 'utf8' },
    );
    expect(Number(/`int8:axis=0`.* ([\d.]+) \|$/m.exec(output)[1])).toBeGreaterThan(0.95);
    expect(Number(/`binary`, then.* ([\d.]+) \|$/m.exec(output)[1])).toBeGreaterThan(0.9);
    expect(output).toMatch(/row 0 is the nearest.*removed: 1/s);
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

  test('a filter that gives a promise is refused', () => {
    const w = qs.prepare(qs.quantize(random(3, 2), 'int8'));
    for (const filter of [async () => false, (row) => row === 2 && Promise.resolve(false)]) {
      expect(() => qs.search([1, 2], w, { k: 3, filter })).toThrow(failure('INVALID_ARGUMENT', /promise for row [02]/));
    }
    expect([...qs.search([1, 2], w, { k: 3, filter: (row) => [null, {}][row] }).indices]).toEqual([1]);
  });

  test('bad queries and options are refused', () => {
    const w = qs.prepare(qs.quantize([[1, 2]], 'int8'));
    expect(() => qs.search([1, Number.NaN], w, { k: 1 })).toThrow(failure('NON_FINITE', /column 1 of the query/));
    expect(() => qs.search([1, 2], w, { k: 1, filter: new Uint8Array(2) })).toThrow(
      failure('INVALID_SHAPE', /filter covers 2/),
    );
    expect(() => qs.search([1, 2], w, { k: 1, filter: () => w.dispose() })).toThrow(failure('DISPOSED', /disposed/));
    for (const options of [undefined, { k: -1 }, { k: 1.5 }, { k: 1, metric: 'l1' }, { k: 1, top: 2 }]) {
      expect(() => qs.search([1, 2], w, options)).toThrow(failure('INVALID_ARGUMENT', /k must|metric must|top/));
    }
  });
});
