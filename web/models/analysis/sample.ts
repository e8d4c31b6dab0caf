// Chooses the rows that stand for a tensor in an estimate.
import { isRecord, sizeOf, toOptionsRecord } from '../../core/arguments.js';
import { wrongArgument } from '../../core/errors.js';
import type { Span } from '../tensors/tensor.js';
import type { Sample } from '../types/analysis.js';

const DEFAULT_VALUES = 1 << 18;
const FEWEST_ROWS = 16;
/** Rows come in a few runs, one from each part of the tensor, because a run is one read or one request. */
const RUNS = 8;

/** Some rows of a tensor, seen as a smaller tensor of the same rank. */
export interface Selection {
  shape: readonly number[];
  /** In order. A row is a run along the last axis. */
  rows: readonly Span[];
}

/** The `sample` option in its one saved form, or undefined for none. */
export function toSample(value: unknown): Sample | undefined {
  if (value === undefined || value === false) return undefined;
  if (value === true) return { seed: 0 };
  if (typeof value === 'number') return toSample(value < 1 ? { share: value } : { rows: value });
  if (!isRecord(value)) throw wrongArgument('sample', 'true, a number or { rows, share, seed }', value);
  const { rows, share, seed = 0 } = toOptionsRecord(value, ['rows', 'share', 'seed'], 'sample');
  if (!Number.isSafeInteger(seed)) throw wrongArgument('sample.seed', 'a whole number', seed);
  if (rows !== undefined && share !== undefined) throw wrongArgument('sample.share', 'left out beside rows', share);
  if (rows !== undefined && !(Number.isSafeInteger(rows) && (rows as number) > 0)) {
    throw wrongArgument('sample.rows', 'a whole number from 1', rows);
  }
  if (share !== undefined && !(typeof share === 'number' && share > 0 && share <= 1)) {
    throw wrongArgument('sample.share', 'above 0 and at most 1', share);
  }
  return { ...(rows !== undefined && { rows }), ...(share !== undefined && { share }), seed } as Sample;
}

/** A number from 0 up to 1 that depends on the text alone: FNV-1a, then a mix to spread its last characters. */
function hashed(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  for (let round = 0; round < 2; round++) hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
  return ((hash ^ (hash >>> 15)) >>> 0) / 2 ** 32;
}

/** `count` of `length` indices, as runs that do not overlap. Each run has an equal part of the gaps to move in. */
function pickRuns(length: number, count: number, runs: number, key: string): Span[] {
  const part = (total: number, run: number) => Math.floor((total * run) / runs);
  return Array.from({ length: runs }, (_, run) => {
    const [gapsBefore, taken] = [part(length - count, run), part(count, run)];
    const room = part(length - count, run + 1) - gapsBefore + 1;
    const start = taken + gapsBefore + Math.floor(hashed(`${key}/${run}`) * room);
    return [start, start + part(count, run + 1) - taken];
  });
}

/**
 * The sample of one tensor, or undefined where that would be all of it. It depends only on the name, the shape and the
 * seed. It shortens the longest axis but the last, so that every expert of a stack is in it.
 */
export function sampleRows(name: string, shape: readonly number[], sample: Sample): Selection | undefined {
  const leading = shape.slice(0, -1);
  if (leading.length === 0 || sizeOf(shape) === 0) return undefined;
  const rows = sizeOf(leading);
  const byDefault = Math.max(FEWEST_ROWS, (DEFAULT_VALUES * rows) / sizeOf(shape));
  const wanted = sample.rows ?? (sample.share === undefined ? byDefault : sample.share * rows);
  const length = Math.max(...leading);
  const axis = leading.indexOf(length);
  const [outer, inner] = [sizeOf(leading.slice(0, axis)), sizeOf(leading.slice(axis + 1))];
  const count = Math.ceil(wanted / (outer * inner));
  if (count >= length) return undefined;
  const runs = Math.min(count, Math.ceil(RUNS / outer));
  const runsIn = (slice: number) =>
    pickRuns(length, count, runs, `${sample.seed}/${name}/${slice}`).map(
      ([start, end]): Span => [(slice * length + start) * inner, (slice * length + end) * inner],
    );
  return { shape: shape.with(axis, count), rows: Array.from({ length: outer }, (_, slice) => runsIn(slice)).flat() };
}

/** The row of the tensor that a selection's row is. */
export function sourceRow({ rows }: Selection, row: number): number {
  let left = row;
  for (const [start, end] of rows) {
    if (left < end - start) return start + left;
    left -= end - start;
  }
  return row;
}
