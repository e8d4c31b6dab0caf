// A binary scan against an int8 one, and a batch against its queries one by one. Each result is checked first.
import assert from 'node:assert/strict';
import { load } from 'quantscope';
import { dot } from '../../support/arrays.js';
import { normal } from '../../support/random.js';

const [ROWS, COLUMNS, BATCH, TOP, ROUNDS] = [100_000, 384, 32, 10, 15];

const qs = await load();
const rowsOf = ({ data, shape }) =>
  Array.from({ length: shape[0] }, (_, row) => data.subarray(row * COLUMNS, (row + 1) * COLUMNS));
const vectors = normal([ROWS, COLUMNS], 1);
const batch = normal([BATCH, COLUMNS], 2);
const queries = rowsOf(batch);
const bytes = qs.quantize(vectors, 'int8:axis=0');
const [int8, binary] = [qs.prepare(bytes), qs.prepare(qs.quantize(vectors, 'binary'))];
const best = (scores) => [...scores.keys()].sort((i, j) => scores[j] - scores[i] || i - j).slice(0, TOP);

const work = {
  int8: () => queries.map((query) => qs.search(query, int8, { k: TOP })),
  binary: () => queries.map((query) => qs.search(query, binary, { k: TOP })),
  batch: () => qs.search(batch, int8, { k: TOP }),
};

const [query] = queries;
const singles = work.int8();
assert.deepEqual([...singles[0].indices], best(rowsOf(qs.dequantize(bytes)).map((row) => dot(query, row))));
const agreeing = rowsOf(vectors).map((row) => row.reduce((sum, x, i) => sum + (x > 0 === query[i] > 0), 0));
assert.deepEqual([...work.binary()[0].indices], best(agreeing));
for (const key of ['indices', 'scores'])
  assert.deepEqual(
    [...work.batch()[key]],
    singles.flatMap((matches) => [...matches[key]]),
  );

const times = { int8: [], binary: [], batch: [] };
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, run] of Object.entries(work)) {
    const start = performance.now();
    run();
    times[name].push((performance.now() - start) / BATCH);
  }
}
const ms = (name) => times[name].sort((a, b) => a - b)[ROUNDS >> 1];
console.log(`\n${ROWS}×${COLUMNS}, the best ${TOP}, ${qs.kernels} kernels, medians of ${ROUNDS} alternating rounds\n`);
console.log('| Search | ms a query | Against the first |\n| --- | --- | --- |');
for (const [label, name, ratio] of [
  ['`int8:axis=0`, one query at a time', 'int8', ''],
  ['`binary`, one query at a time', 'binary', `${(ms('int8') / ms('binary')).toFixed(1)}× as fast`],
  [`\`int8:axis=0\`, a batch of ${BATCH}`, 'batch', `${(ms('batch') / ms('int8')).toFixed(2)}× the time`],
]) {
  console.log(`| ${label} | ${ms(name).toFixed(2)} | ${ratio} |`);
}
