// Batches of queries, distances, candidates, and binary weights.
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { expectSame, failure } from '../../../support/vitest/matchers.js';
import { random, rowOf, rowsOf, uniform } from './operands.js';

const [qs, scalar] = await Promise.all([load(), load({ kernels: 'scalar' })]);
const SCHEMES = ['int8:axis=0', 'uint4:axis=1,mode=minmax', 'q4_0', 'q5_1', 'fp16', 'int7:axis=0', 'binary'];
const joined = (list) => ({
  indices: Int32Array.from(list.flatMap(({ indices }) => [...indices])),
  scores: Float32Array.from(list.flatMap(({ scores }) => [...scores])),
});
const eachRow = (matrix, use) => Array.from({ length: matrix.shape[0] }, (_, row) => use(rowOf(matrix, row), row));
const nearest = (distances, k) =>
  [...distances.keys()].sort((i, j) => distances[i] - distances[j] || i - j).slice(0, k);

describe.each(SCHEMES)('%s', (scheme) => {
  const w = qs.prepare(qs.quantize(random(2500, 32), scheme));
  w.remove([5, 2499]);
  const metrics = ['dot', 'cosine', 'l2', ...(scheme === 'binary' ? ['hamming'] : [])];

  test.each(metrics)('a batch by %s gives exactly what its queries give alone', (metric) => {
    const queries = random(131, 32, (_, row) => (uniform() - 0.5) * [1, 0, 1e-30, 1e6][row % 4]);
    const options = { k: 4, metric, filter: Uint8Array.from({ length: 2500 }, (_, row) => row % 7) };
    expect(qs.search(queries, w, options)).toEqual(joined(eachRow(queries, (query) => qs.search(query, w, options))));
    expect(qs.search(rowsOf(queries, 0, 1), w, options)).toEqual(qs.search(rowOf(queries, 0), w, options));
    expect(qs.search(rowsOf(queries, 0, 0), w, options)).toEqual(joined([]));
  });

  test.each(metrics)('candidates by %s score as they do under a filter', (metric) => {
    const queries = random(3, 32);
    const filtered = (query, rows) => qs.search(query, w, { k: 9, metric, filter: (row) => rows.includes(row) });
    for (const length of [0, 4, 2000]) {
      const candidates = [5, -1, ...Array.from({ length }, () => Math.floor(2500 * uniform()))];
      expect(qs.search(queries, w, { k: 9, metric, candidates })).toEqual(filtered(queries, candidates));
    }
    const { indices } = qs.search(random(3, 32), w, { k: 30 });
    const lists = eachRow({ data: indices, shape: [3, 30] }, (list) => [...list]);
    for (const candidates of [indices, lists]) {
      expect(qs.search(queries, w, { k: 9, metric, candidates })).toEqual(
        joined(eachRow(queries, (query, i) => filtered(query, lists[i]))),
      );
    }
  });

  test.each([
    ['spread out', () => uniform() - 0.5],
    ['nearly the same', (column) => 1 + column + 0.01 * uniform()],
    ['tiny', () => 1e-25 * uniform()],
    ['of very different columns', (column) => (uniform() < 0.01 ? 1000 : 1) * (column % 2) * uniform()],
  ])('l2 gives the true distances to rows that are %s', (_, value) => {
    const index = qs.prepare(qs.quantize(random(500, 64, value), scheme));
    const rows = index.read();
    for (const query of [rowOf(rows, 77), random(1, 64, value).data]) {
      const distances = Float32Array.from(
        eachRow(rows, (row) => Math.hypot(...Array.from(row, (x, i) => x - query[i]))),
      );
      const { indices, scores } = qs.search(query, index, { k: 10, metric: 'l2' });
      for (const [rank, row] of nearest(distances, 10).entries()) {
        expect(Math.abs(scores[rank] - distances[row])).toBeLessThanOrEqual(2e-7 * distances[row]);
        expect(Math.abs(scores[rank] - distances[indices[rank]])).toBeLessThanOrEqual(2e-7 * distances[row]);
      }
    }
  });
});

test('lists of different lengths are padded, and a filter is asked only about candidates', () => {
  const w = qs.prepare(qs.quantize([[1], [2], [3], [4]], 'fp32'));
  const asked = [];
  const filter = (row) => asked.push(row) && row !== 1;
  const found = qs.search([[1], [-1]], w, { k: 3, filter, candidates: [[0, 1, 2], Uint32Array.of(2)] });
  expect(found).toEqual({ indices: Int32Array.of(2, 0, 2, -1), scores: Float32Array.of(3, 1, -3, Number.NaN) });
  expect(asked).toEqual([0, 1, 2, 2]);
  expect(() => qs.search([1], w, { k: 1, candidates: found.indices })).toThrow(
    failure('INVALID_SHAPE', /for 2 queries/),
  );
  for (const candidates of [[4], [-2], [0.5], 3, new Set([1])])
    expect(() => qs.search([1], w, { k: 1, candidates })).toThrow(failure('INVALID_ARGUMENT', /candidates/));
  expect(() => qs.search([1], w, { k: 1, metric: 'hamming' })).toThrow(failure('INVALID_SCHEME', /binary.*fp32/));
  expect(() => qs.search([[1], [3e38]], w, { k: 1 })).toThrow(failure('OVERFLOW', /row 1, column 1/));
});

test('a search finds rows in every batch of a long index, and in every part of one', () => {
  const w = qs.prepare(qs.quantize(random(40_000, 2), 'int8:axis=1'));
  w.append(qs.quantize([[5, 5]], 'int8:axis=1'));
  const scores = qs.matmul([1, 2], w).data.map((score) => -score);
  const best = nearest(scores, 2000);
  expect([...qs.search([1, 2], w, { k: 2000 }).indices]).toEqual(best);
  expect([...qs.search([1, 2], w, { k: 2000, candidates: best }).indices]).toEqual(best);
});

describe('binary', () => {
  const values = [
    [0.5, -1, 0, 2, -0, 1e-30, -3, 4, 1, -1],
    [-1, -1, -1, -1, -1, -1, -1, 1, 0, 7],
  ];

  test('has the bytes of ubinary, and takes them', () => {
    // quantize_embeddings(values, precision='ubinary') in Sentence Transformers 6.3.0.
    const q = { scheme: 'binary', shape: [2, 10], data: Uint8Array.of(149, 128, 1, 64) };
    expect(qs.quantize(values, 'binary')).toEqual(q);
    expect([...qs.dequantize(q).data]).toEqual(values.flat().map((x) => (x > 0 ? 1 : -1)));
    expect(qs.search(values[1], qs.prepare(q), { k: 2 })).toEqual({
      indices: Int32Array.of(1, 0),
      scores: Float32Array.of(0, 5),
    });
    expect(() => qs.prepare({ ...q, data: Uint8Array.of(149, 128, 128, 2) })).toThrow(
      failure('INVALID_DATA', /pad row 1/),
    );
    expect(() => qs.prepare({ ...q, shape: [2, 2] })).toThrow(failure('INVALID_DATA', /data holds 4/));
  });

  test.each([1, 7, 64, 65, 384, 1984, 1985, 4100])('counts the signs that differ among %i, on both paths', (k) => {
    const query = random(1, k).data;
    const x = random(35, k, (column, row) => (row === 0 ? -query[column] : uniform() - 0.5));
    const distances = eachRow(x, (row) => row.filter((value, i) => value > 0 !== query[i] > 0).length);
    for (const each of [qs, scalar]) {
      const { indices, scores } = each.search(query, each.prepare(each.quantize(x, 'binary')), { k: 35 });
      expectSame(indices, nearest(distances, 35));
      expectSame(
        scores,
        Float32Array.from(indices, (row) => distances[row]),
      );
    }
  });
});
