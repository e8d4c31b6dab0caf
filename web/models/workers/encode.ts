// The tasks that encode one tensor, or a run of its rows.
import { sizeOf } from '../../core/arguments.js';
import { copyPiece } from '../../core/assembly.js';
import { type EncoderJob, valuesIn } from '../../core/engine/jobs.js';
import { QuantscopeError } from '../../core/errors.js';
import type { Packed } from '../../core/types.js';
import { readChunks } from '../tensors/chunks.js';
import { type ModelsContext, type Portion, runPasses } from './portion.js';

export interface EncodeInput extends Portion {
  scheme: string;
  importance?: Float32Array;
}

export interface EncodeStep {
  /** Empty while the encoder is only surveying. */
  piece: Packed;
  /** How much of the task is done. */
  share: number;
  /** On the last step: the scheme, with inferred keys written in. */
  scheme?: string;
}

export async function* encode(input: EncodeInput, context: ModelsContext): AsyncGenerator<EncodeStep, void> {
  const { engine } = context;
  const job = engine.call((wasm) => new wasm.EncoderJob(input.scheme, input.shape, { importance: input.importance }));
  try {
    for await (const share of runPasses(input, [job], context)) {
      if (!job.done()) yield { piece: engine.call(() => copyPiece(job.drain())), share };
    }
    yield engine.call(() => ({ piece: copyPiece(job.drain()), share: 1, scheme: job.layout().scheme }));
  } finally {
    job.delete();
  }
}

/** The error of a job that was given the rows from `row` on, and so counts its places from there. */
export function fromRow(row: number, error: unknown): unknown {
  if (row === 0 || !(error instanceof QuantscopeError) || error.code !== 'NON_FINITE') return error;
  return new QuantscopeError(error.code, `counting from row ${row}, ${error.message}`);
}

/**
 * Encodes a whole stack of matrices from one reading, each with its own run of `importance`. The scheme must encode
 * each row by itself, which takes one pass.
 */
export async function* encodeStack(
  { tensor, shape, scheme, importance }: EncodeInput,
  { engine, signal }: ModelsContext,
): AsyncGenerator<EncodeStep, void> {
  const [rows = 1, columns = 1] = shape.slice(-2);
  const [matrixValues, allValues] = [rows * columns, sizeOf(shape)];
  let job: EncoderJob | undefined;
  let done = 0;
  try {
    for await (const chunk of readChunks(tensor, { signal })) {
      const width = chunk.bytes.length / valuesIn(chunk);
      for (let rest = chunk.bytes; rest.length > 0; ) {
        const matrix = Math.floor(done / matrixValues);
        const bytes = rest.subarray(0, ((matrix + 1) * matrixValues - done) * width);
        const piece = engine.call((wasm) => {
          const weights = importance?.subarray(matrix * columns, (matrix + 1) * columns);
          job ??= new wasm.EncoderJob(scheme, [rows, columns], { importance: weights });
          wasm.push([job], bytes, chunk.dtype);
          return copyPiece(job.drain());
        });
        [rest, done] = [rest.subarray(bytes.length), done + bytes.length / width];
        if (job?.done()) {
          job.delete();
          job = undefined;
        }
        yield { piece, share: done / allValues, ...(done === allValues && { scheme }) };
      }
    }
  } catch (error) {
    throw fromRow(Math.floor(done / matrixValues) * rows, error);
  } finally {
    job?.delete();
  }
}

/** Fails with NON_FINITE, as every encoder does, if there is a NaN or an infinity. Yields the share that is done. */
export async function* checkFinite(input: Portion, context: ModelsContext): AsyncGenerator<number, void> {
  for await (const { share } of encode({ ...input, scheme: 'fp32' }, context)) yield share;
}
