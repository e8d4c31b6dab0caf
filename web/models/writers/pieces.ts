// Encodes a model's tensors on all the workers at once, and hands the bytes over in order.
import { sizeOf } from '../../core/arguments.js';
import { ARRAYS } from '../../core/assembly.js';
import { typeHolding } from '../../core/format-table.js';
import { throwIfAborted } from '../../core/signals.js';
import type { Packed } from '../../core/types.js';
import { toImportance, type Weights } from '../importance/weights.js';
import { inTensor, readStored } from '../tensors/chunks.js';
import { contentsOf } from '../tensors/contents.js';
import { entriesOf, matrixOf, type Span, type StoredTensor } from '../tensors/tensor.js';
import type { Model } from '../types/model.js';
import { type EncodeStep, fromRow } from '../workers/encode.js';
import { createWorkerPool, isShareable, type ModelPool } from '../workers/model-pool.js';
import type { Choice, EncodeOptions } from './writer.js';

export interface EncodedPiece {
  /** Into the choices. */
  index: number;
  /** A tensor's pieces, joined, are its arrays. For `keep`, `data` is the stored bytes, of all its parts in turn. */
  piece: Packed;
  last: boolean;
  /** On the last piece: the scheme, with inferred keys written in. */
  scheme?: string;
}

/** What one task encodes: a whole tensor, or some rows. */
interface Segment {
  index: number;
  tensor: StoredTensor;
  scheme: string;
  importance?: Float32Array;
  /** Whether `importance` has a run for each matrix. */
  stacked?: boolean;
  rows?: Span;
  last: boolean;
}

const SEGMENT_VALUES = 2 ** 21;
/** What the tasks that run ahead of the reader may have waiting, all together. */
const WAITING_BYTES = 2 ** 26;

/**
 * A scheme that one stored type holds encodes each row by itself. So each matrix of a stack can have its own weights,
 * and the rows can be shared out, unless every task would pay for copying or unzipping the whole tensor.
 */
function* segmentsOf(index: number, tensor: StoredTensor, scheme: string, weights?: Weights): Generator<Segment> {
  const [rows, columns] = matrixOf(tensor.shape);
  const byRows = typeHolding(scheme) !== undefined && rows * columns > 0;
  if (!byRows || !isShareable(tensor) || rows * columns <= SEGMENT_VALUES) {
    const matrices = byRows ? weights?.matrices : undefined;
    yield { index, tensor, scheme, importance: matrices ?? weights?.columns, stacked: Boolean(matrices), last: true };
    return;
  }
  const matrixRows = weights?.matrices ? (tensor.shape.at(-2) as number) : rows;
  const step = Math.ceil(SEGMENT_VALUES / columns);
  for (let start = 0; start < rows; ) {
    const matrix = Math.floor(start / matrixRows);
    const end = Math.min(start + step, (matrix + 1) * matrixRows);
    const importance = weights?.matrices?.slice(matrix * columns, (matrix + 1) * columns) ?? weights?.columns;
    yield { index, tensor, scheme, importance, rows: [start, end], last: end === rows };
    start = end;
  }
}

async function* copy(tensor: StoredTensor, signal: AbortSignal): AsyncGenerator<EncodeStep> {
  let copied = 0;
  for (const part of entriesOf(tensor)) {
    for await (const data of readStored(part, { signal })) {
      copied += data.length;
      yield { piece: { data }, share: Math.min(copied / tensor.byteLength, 1) };
    }
  }
  yield { piece: { data: new Uint8Array() }, share: 1, scheme: 'keep' };
}

async function* stepsOf(segment: Segment, pool: ModelPool): AsyncGenerator<EncodeStep> {
  const { tensor, scheme, importance, stacked, rows } = segment;
  const task = stacked ? 'encodeStack' : 'encode';
  const part = rows && { shape: [rows[1] - rows[0], matrixOf(tensor.shape)[1]], rows: [rows] };
  try {
    if (scheme === 'keep') yield* copy(tensor, pool.signal);
    else yield* pool.run(task, (posted) => ({ ...pool.portion(posted, tensor, part), scheme, importance }));
  } catch (error) {
    throw inTensor(tensor.name, fromRow(rows?.[0] ?? 0, error));
  }
}

/** Starts taking steps at once, and pauses while `limit` bytes of them are waiting. */
function runAhead(steps: AsyncGenerator<EncodeStep>, limit: number): ReadableStreamDefaultReader<EncodeStep> {
  const size = ({ piece }: EncodeStep) => ARRAYS.reduce((bytes, key) => bytes + (piece[key]?.byteLength ?? 0), 64);
  return new ReadableStream<EncodeStep>(
    {
      async pull(controller) {
        const { done, value } = await steps.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: async () => void (await steps.return(undefined)),
    },
    { highWaterMark: limit, size },
  ).getReader();
}

const valuesOf = ({ tensor, rows }: Segment): number =>
  rows ? (rows[1] - rows[0]) * matrixOf(tensor.shape)[1] : sizeOf(tensor.shape);

/** The chosen tensors' pieces, in order. Memory is bounded however slowly they are taken. */
export async function* encodeTensors(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions = {},
): AsyncGenerator<EncodedPiece> {
  const contents = contentsOf(model);
  const byName = new Map(contents.tensors.map((tensor) => [tensor.name, tensor]));
  const weights = toImportance(options.importance, contents.tensors);
  const segments = choices.flatMap(({ name, scheme }, index) => [
    ...segmentsOf(index, byName.get(name) as StoredTensor, scheme, weights.get(name)),
  ]);
  const allValues = segments.reduce((sum, segment) => sum + valuesOf(segment), 0);
  const pool = await createWorkerPool(contents, allValues, options);
  // Twice the lanes, so that a lane that finishes early has more to do while the first segment is still running.
  const window = 2 * pool.lanes;
  const running: ReadableStreamDefaultReader<EncodeStep>[] = [];
  let [started, valuesDone] = [0, 0];
  try {
    for (const segment of segments) {
      while (running.length < window && started < segments.length) {
        running.push(runAhead(stepsOf(segments[started++] as Segment, pool), WAITING_BYTES / window));
      }
      const { index } = segment;
      for (let step = await running[0]?.read(); step?.value; step = await running[0]?.read()) {
        throwIfAborted(pool.signal);
        const { piece, share, scheme } = step.value;
        const last = segment.last && scheme !== undefined;
        const tensorsDone = index + Number(last);
        const fraction = Math.min((valuesDone + share * valuesOf(segment)) / (allValues || 1), 0.999);
        options.onProgress?.({
          fraction: tensorsDone === choices.length ? 1 : fraction,
          tensorsDone,
          tensorCount: choices.length,
        });
        yield { index, piece, last, ...(last && { scheme }) };
      }
      valuesDone += valuesOf(segment);
      running.shift();
    }
  } finally {
    pool.release();
    await Promise.allSettled(running.map((reader) => reader.cancel()));
  }
}
