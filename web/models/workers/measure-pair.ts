// The task that measures how far one tensor is from another.
import { sizeOf } from '../../core/arguments.js';
import { bytesOf, type ComparisonJob, passes, valuesIn } from '../../core/engine/jobs.js';
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { toQuantscopeError } from '../../core/errors.js';
import type { MainModule } from '../../core/wasm/models.js';
import { readChunks } from '../tensors/chunks.js';
import { matrixOf, type Span, type StoredTensor } from '../tensors/tensor.js';
import { REPORT_EVERY_MS, TENSOR_FAULTS } from './measure.js';
import { type ModelsContext, runPasses } from './portion.js';
import { isRounding } from './rounding.js';

/** analysis/pair_sums.hpp says what each is. */
export type Sums = ReturnType<MainModule['sumPair']>;

/** Quantizes one side's values, to learn what a scheme loses on them. */
export interface Trial {
  side: 0 | 1;
  scheme: string;
  /** Set if the scheme's groups span rows, so that it has to be tried on the whole tensor. */
  whole?: boolean;
}

export interface PairInput {
  /** They hold their values in the same order. */
  tensors: [StoredTensor, StoredTensor];
  /** Whole rows of `shape`, as flat positions. */
  spans: Span[];
  shape: readonly number[];
  trials: readonly Trial[];
  /** Set to learn whether one side is the other rounded to 16 bits. */
  floats?: true;
  holdBytes: number;
}

export interface MeasuredPair {
  sums: Sums;
  /** For each trial, RMSEs on the same values: between the two sides, and of the scheme unless it cannot take them. */
  trials: { found: number; lost?: number }[];
  /** If `floats` was set: whether rounding explains the piece that differs most. */
  isRounding?: boolean;
}

/** Trials that need only some rows run on the piece that differs most. So this sets their cost. */
const PIECE_VALUES = 2 ** 15;
/** Longer rows are cut into pieces. */
export const LONGEST_WHOLE_ROW = 2 ** 20;

export const NO_SUMS: Sums = {
  ...{ largest: 0, squared: 0, original: 0, other: 0, product: 0 },
  ...{ nonFinite: 0, nonFiniteChanged: 0 },
};

/** `weight` is how many values each of those in `part` stands for. */
export const addSums = (sums: Sums, part: Sums, weight = 1): Sums => ({
  largest: Math.max(sums.largest, part.largest),
  squared: sums.squared + weight * part.squared,
  original: sums.original + weight * part.original,
  other: sums.other + weight * part.other,
  product: sums.product + weight * part.product,
  nonFinite: sums.nonFinite + part.nonFinite,
  nonFiniteChanged: sums.nonFiniteChanged + part.nonFiniteChanged,
});

/** All but the last are `length` long, wherever the chunks end. Each is valid until the next is asked for. */
async function* piecesOf(tensor: StoredTensor, spans: Span[], length: number, { engine, signal }: ModelsContext) {
  const piece = new Float32Array(length);
  let filled = 0;
  for await (const chunk of readChunks(tensor, { values: spans, signal })) {
    const count = valuesIn(chunk);
    const width = chunk.bytes.length / count;
    for (let taken = 0; taken < count; ) {
      const into = piece.subarray(filled, filled + count - taken);
      const bytes = chunk.bytes.subarray(taken * width, (taken + into.length) * width);
      if (chunk.dtype === 'F32') bytesOf(into).set(bytes);
      else engine.call((wasm) => wasm.decodeElements(chunk.dtype, bytes, 0, into));
      taken += into.length;
      filled = (filled + into.length) % length;
      if (filled === 0) yield piece;
    }
  }
  if (filled > 0) yield piece.subarray(0, filled);
}

function lossOf(engine: ModelsEngine, job: ComparisonJob): number | undefined {
  const report = engine.call(() => job.report());
  return report.error === undefined ? report.rmse : undefined;
}

function tryOnPiece(engine: ModelsEngine, scheme: string, values: Float32Array, columns: number) {
  const shape = values.length % columns === 0 ? [values.length / columns, columns] : [1, values.length];
  const job = engine.call((wasm) => new wasm.ComparisonJob(scheme, shape, {}, false));
  try {
    for (const push of passes(engine, [job])) push(values);
    return lossOf(engine, job);
  } finally {
    job.delete();
  }
}

async function* tryOnWhole({ side, scheme }: Trial, { tensors, shape, holdBytes }: PairInput, context: ModelsContext) {
  const job = context.engine.call((wasm) => new wasm.ComparisonJob(scheme, shape, {}, false));
  try {
    for await (const _ of runPasses({ tensor: tensors[side], shape, holdBytes }, [job], context)) yield 1;
    return lossOf(context.engine, job);
  } finally {
    job.delete();
  }
}

async function* measureReadable(input: PairInput, context: ModelsContext): AsyncGenerator<number, MeasuredPair> {
  const { engine } = context;
  const { tensors, spans, shape } = input;
  const [, columns] = matrixOf(shape);
  const size = spans.reduce((sum, [start, end]) => sum + end - start, 0);
  const length = columns > LONGEST_WHOLE_ROW ? PIECE_VALUES : Math.ceil(PIECE_VALUES / columns) * columns;
  const read = (tensor: StoredTensor) => piecesOf(tensor, spans, Math.min(length, size), context);
  const others = read(tensors[1]);
  let [sums, done, reported] = [NO_SUMS, 0, performance.now()];
  let worst: { squared: number; sides: [Float32Array, Float32Array] } | undefined;
  try {
    for await (const original of read(tensors[0])) {
      const other = (await others.next()).value as Float32Array;
      const part = engine.call((wasm) => wasm.sumPair(original, other));
      if (part.squared > (worst?.squared ?? 0))
        worst = { squared: part.squared, sides: [original.slice(), other.slice()] };
      sums = addSums(sums, part);
      done += original.length;
      if (performance.now() - reported < REPORT_EVERY_MS) continue;
      yield done / size;
      reported = performance.now();
    }
    // A reader may check a sum once it is past the last value.
    await others.next();
  } finally {
    await others.return();
  }

  const trials: MeasuredPair['trials'] = [];
  if (!worst) return { sums, trials };
  if (input.floats) return { sums, trials, isRounding: isRounding(engine, worst.sides) };
  for (const trial of input.trials) {
    const piece = worst.sides[trial.side];
    const found = Math.sqrt(trial.whole ? sums.squared / size : worst.squared / piece.length);
    if (!trial.whole) trials.push({ found, lost: tryOnPiece(engine, trial.scheme, piece, columns) });
    else if (size < sizeOf(shape) || sums.nonFinite > 0) trials.push({ found });
    else trials.push({ found, lost: yield* tryOnWhole(trial, input, context) });
  }
  return { sums, trials };
}

/** Yields the share that is done now and then, and at last the result, or why the values cannot be decoded. */
export async function* measurePair(
  input: PairInput,
  context: ModelsContext,
): AsyncGenerator<number | MeasuredPair | string, void> {
  try {
    yield yield* measureReadable(input, context);
  } catch (error) {
    const { code, message } = toQuantscopeError(error);
    if (!TENSOR_FAULTS.includes(code)) throw error;
    yield message;
  }
}
