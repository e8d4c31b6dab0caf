// Quantizes embeddings, saves and reloads them, searches them, and prints the time and the recall against f32.
// Then it edits an index and saves it again.
//
//   node examples/embeddings.js                 100,000 random vectors of 384 dimensions
//   node examples/embeddings.js MODEL TENSOR    the rows of a tensor, such as a model's token embeddings
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { load, QuantscopeError } from 'quantscope';
import { open } from 'quantscope/models';

const SCHEMES = ['int8:axis=0', 'uint8:axis=1,mode=minmax', 'q4_0', 'uint4:axis=1,mode=minmax', 'binary'];
const QUERIES = 100;
const TOP = 10;
const SHORTLIST = 100;

function randomVectors(count, dimensions) {
  let state = 1;
  const data = new Float32Array(count * dimensions);
  for (let i = 0; i < data.length; i++) {
    state = (state * 48271) % 2147483647;
    data[i] = state / 2147483647 - 0.5;
  }
  return { data, shape: [count, dimensions] };
}

async function readVectors(path, name) {
  const model = await open(path);
  try {
    const vectors = await model.read(name);
    if (vectors.shape.length === 2 && vectors.shape[0] > 1) return vectors;
    throw new QuantscopeError('INVALID_SHAPE', `${name} is [${vectors.shape}], not a matrix of two rows or more`);
  } finally {
    model.close();
  }
}

function dot(a, b, start) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[start + i];
  return sum;
}

/** The reference: a plain loop over the f32 vectors. */
function exactSearch({ data }, norms, query, skipped) {
  const best = [];
  for (let row = 0; row < norms.length; row++) {
    const score = dot(query, data, row * query.length) / norms[row] || 0;
    if (row === skipped || score <= best[TOP - 1]?.score) continue;
    best.push({ row, score });
    best.sort((a, b) => b.score - a.score).splice(TOP);
  }
  return best.map(({ row }) => row);
}

/** What `search` gives for each item, and the median time that it takes. */
function timed(items, search) {
  const times = [];
  const results = items.map((item) => {
    const start = performance.now();
    const result = search(item);
    times.push(performance.now() - start);
    return result;
  });
  return { results, ms: times.sort((a, b) => a - b)[times.length >> 1] };
}

async function main(path, name) {
  if (path && !name) throw new QuantscopeError('INVALID_ARGUMENT', 'Usage: node examples/embeddings.js [MODEL TENSOR]');
  const qs = await load();
  const vectors = path ? await readVectors(path, name) : randomVectors(100_000, 384);
  const [count, dimensions] = vectors.shape;
  const vectorAt = (row) => vectors.data.subarray(row * dimensions, (row + 1) * dimensions);
  const norms = Float64Array.from({ length: count }, (_, row) => Math.sqrt(dot(vectorAt(row), vectorAt(row), 0)));

  // Each query is one of the vectors, and may not find itself.
  const queries = Array.from({ length: QUERIES }, (_, i) => Math.floor(((i + 0.5) * count) / QUERIES));
  const exact = timed(queries, (row) => exactSearch(vectors, norms, vectorAt(row), row));
  const print = (scheme, bytes, { results, ms }) => {
    const found = results.flatMap((rows, i) => [...rows].filter((row) => exact.results[i].includes(row)));
    const recall = found.length / exact.results.flat().length;
    console.log(`| ${scheme} | ${(bytes / 1e6).toFixed(1)} | ${ms.toFixed(2)} | ${recall.toFixed(3)} |`);
  };
  console.log(`\n${count}×${dimensions} ${name ?? 'random vectors'}, by cosine, ${qs.kernels} kernels\n`);
  console.log(`| Scheme | File, MB | ms a query | Recall@${TOP} |\n| --- | --- | --- | --- |`);
  print('f32, in a JavaScript loop', vectors.data.byteLength, exact);

  const folder = await mkdtemp(join(tmpdir(), 'quantscope-'));
  async function saveAndReload(q) {
    const file = join(folder, 'embeddings.safetensors');
    await writeFile(file, qs.serialize(q));
    const saved = await readFile(file);
    return { index: qs.prepare(qs.deserialize(saved)), bytes: saved.length };
  }
  try {
    const indexes = {};
    const allBut = (row) => new Uint8Array(count).fill(1).fill(0, row, row + 1);
    for (const scheme of SCHEMES) {
      const { index, bytes } = await saveAndReload(qs.quantize(vectors, scheme));
      const metric = scheme === 'binary' ? 'hamming' : 'cosine';
      const search = (row) => qs.search(vectorAt(row), index, { k: TOP, metric, filter: allBut(row) }).indices;
      print(`\`${scheme}\``, bytes, timed(queries, search));
      indexes[scheme] = { index, bytes };
    }

    // The bits make a short list quickly, and the bytes put it in order.
    const { binary, 'int8:axis=0': int8 } = indexes;
    const rescore = (row) => {
      const candidates = qs.search(vectorAt(row), binary.index, { k: SHORTLIST, filter: allBut(row) }).indices;
      return qs.search(vectorAt(row), int8.index, { k: TOP, metric: 'cosine', candidates }).indices;
    };
    print(
      `\`binary\`, then its best ${SHORTLIST} in \`int8:axis=0\``,
      binary.bytes + int8.bytes,
      timed(queries, rescore),
    );

    // Indices do not move when rows change, so an app can use them as keys.
    const [first, second] = [vectorAt(0).map((x) => -x), vectorAt(1).map((x) => -x)];
    int8.index.replace(0, first);
    int8.index.remove(1);
    int8.index.append(second);
    const { index } = await saveAndReload(int8.index.toQuantized());
    const { indices, scores } = qs.search([first, second], index, { k: 1, metric: 'l2' });
    console.log(`\nAfter an edit and a save, in one batch of queries:`);
    for (const [i, name] of ['replaced', 'appended'].entries())
      console.log(`- row ${indices[i]} is the nearest to the ${name} vector, at ${scores[i].toPrecision(2)}`);
    console.log(
      `- rows: ${index.shape[0]}; removed: ${index.removed}; row 0 begins with ${index.read(0).data[0].toFixed(3)}`,
    );
    for (const each of [{ index }, ...Object.values(indexes)]) each.index.dispose();
  } finally {
    await rm(folder, { recursive: true });
  }
}

try {
  await main(...process.argv.slice(2));
} catch (error) {
  if (!(error instanceof QuantscopeError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
