// Searching prepared weights, a block of queries at a time.
import { isList, isTyped, sizeOf, toChoice, toOptionsRecord, toTensor } from '../arguments.js';
import type { LibraryEngine } from '../engine/library-engine.js';
import { QuantscopeError, wrongArgument } from '../errors.js';
import { formatOf } from '../format-table.js';
import { toIndices, toWhole } from './arguments.js';
import type { Matches } from './types.js';
import { checkColumns, PreparedWeights } from './weights.js';

/** In the order of C++'s Metric. */
const METRICS = ['dot', 'cosine', 'l2', 'hamming'];
/** The most queries in wasm at once, and the most values or matches that they may have together. */
const BLOCK_QUERIES = 128;
const BLOCK_ITEMS = 2 ** 20;

/** How many queries the `indices` of each batch belong to, which a flat array cannot show. */
const batches = new WeakMap<object, number>();

/** Whether a row passes the filter. A function is asked here, outside wasm, so it may call the library or throw. */
function toTest(filter: unknown, rows: number): (row: number) => unknown {
  if (filter === undefined) return () => true;
  if (isTyped(filter, 'Uint8Array')) {
    if (filter.length === rows) return (row) => filter[row];
    throw new QuantscopeError('INVALID_SHAPE', `filter covers ${filter.length} rows, but the weights have ${rows}`);
  }
  if (typeof filter !== 'function') throw wrongArgument('filter', 'a function or a Uint8Array', filter);
  return (row) => {
    const answer = filter(row);
    // A promise is truthy, so it would pass every row.
    if (typeof answer?.then !== 'function') return answer;
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `filter must answer at once, but gave a promise for row ${row}. Await the answers first, and pass them as a Uint8Array`,
    );
  };
}

/** One list for all the queries, or one for each. */
function toLists(candidates: unknown, queries: number): unknown[] {
  if (!isList(candidates)) throw wrongArgument('candidates', 'an array of indices, or one for each query', candidates);
  const isNested = isList(candidates[0]);
  const count = isNested ? candidates.length : batches.get(candidates);
  if (count === undefined) return [candidates];
  if (count !== queries)
    throw new QuantscopeError('INVALID_SHAPE', `candidates are for ${count} queries, but there are ${queries}`);
  const each = candidates.length / count;
  return Array.from({ length: count }, (_, i) =>
    isNested ? candidates[i] : (candidates as Int32Array).subarray(i * each, (i + 1) * each),
  );
}

export function search(engine: LibraryEngine, query: unknown, w: unknown, options: unknown): Matches {
  if (!(w instanceof PreparedWeights)) throw wrongArgument('w', 'weights from prepare', w);
  const { k, metric, filter, candidates } = toOptionsRecord(options, ['k', 'metric', 'filter', 'candidates']);
  const most = k === Infinity ? k : toWhole(k, [0, Infinity], 'k');
  const chosen = metric === undefined ? metric : toChoice(metric, METRICS, 'metric');
  const hasBits = formatOf(w.scheme)?.bits === 1;
  const kind = METRICS.indexOf(chosen ?? (hasBits ? 'hamming' : 'dot'));
  if (chosen === 'hamming' && !hasBits)
    throw new QuantscopeError('INVALID_SCHEME', `The metric hamming needs binary weights, but these are ${w.scheme}`);
  const { data, shape } = engine.call(() => toTensor(query, 'query'));
  checkColumns(shape, w.shape, 'the query');
  const queries = sizeOf(shape.slice(0, -1));
  const [rows, columns] = w.shape;

  const passes = toTest(filter, rows);
  const lists =
    candidates === undefined
      ? undefined
      : toLists(candidates, queries).map((list) =>
          toIndices(list, rows, 'candidates', -1)
            .sort()
            .filter((row, i, sorted) => row > (sorted[i - 1] ?? -1) && passes(row)),
        );
  let mask = lists ? undefined : filter;
  if (typeof mask === 'function') mask = new Uint8Array(rows).map((_, row) => (passes(row) ? 1 : 0));
  if (w.shape[0] !== rows) throw new QuantscopeError('INVALID_ARGUMENT', 'filter must not append rows');

  return engine.call(() => {
    const count = Math.min(most, lists?.reduce((longest, list) => Math.max(longest, list.length), 0) ?? rows);
    const indices = new Int32Array(queries * count).fill(-1);
    const scores = new Float32Array(indices.length);
    const fitting = Math.min(BLOCK_QUERIES, Math.ceil(BLOCK_ITEMS / Math.max(count, columns)));
    const step = lists && lists.length > 1 ? 1 : fitting;
    const handle = PreparedWeights.handleOf(w, engine);
    for (let first = 0; first < queries; first += step) {
      const list = lists?.[first % lists.length];
      const request = {
        numbers: Int32Array.of(first, Math.min(step, queries - first), Math.min(count, list?.length ?? count), kind),
        queries: data.subarray(first * columns, (first + step) * columns),
        mask,
        candidates: list,
        indices: indices.subarray(first * count),
      };
      handle.search(request, scores.subarray(first * count));
    }
    const matches = withoutSpare({ indices, scores }, count);
    if (queries > 1) batches.set(matches.indices, queries);
    return matches;
  });
}

/** Drops the places that no query filled, and gives the other empty ones the score NaN. */
function withoutSpare({ indices, scores }: Matches, count: number): Matches {
  let width = 0;
  indices.forEach((index, at) => {
    if (index < 0) scores[at] = Number.NaN;
    else width = Math.max(width, (at % count) + 1);
  });
  const isKept = (_: number, at: number) => at % count < width;
  return width === count ? { indices, scores } : { indices: indices.filter(isKept), scores: scores.filter(isKept) };
}
