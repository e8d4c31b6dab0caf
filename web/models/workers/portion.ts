// Takes jobs through as many passes over a stored tensor as they need.
import { sizeOf } from '../../core/arguments.js';
import { type Chunk, type Job, passes, valuesIn } from '../../core/engine/jobs.js';
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import type { TaskContext } from '../../core/pool/protocol.js';
import { readChunks } from '../tensors/chunks.js';
import type { Span, StoredTensor } from '../tensors/tensor.js';

export type ModelsContext = TaskContext<ModelsEngine>;

/** A tensor, or some of its rows seen as a tensor of `shape`. */
export interface Portion {
  tensor: StoredTensor;
  shape: readonly number[];
  rows?: readonly Span[];
  /** Chunks that are slow to get again are held for the later passes, if they take no more than this. */
  holdBytes: number;
}

/** Nobody knows beforehand how many passes there will be. Two are usual, and any others share what is left. */
const shareDone = (done: number): number => (done <= 2 ? 0.48 * done : 1 - 0.08 / done);

/** Yields after each chunk, with the share of the work that is done. */
export async function* runPasses(
  { tensor, shape, rows, holdBytes }: Portion,
  jobs: readonly Job[],
  { engine, signal }: ModelsContext,
): AsyncGenerator<number, void> {
  const size = sizeOf(shape);
  const remote = tensor.data.location.kind === 'url' || tensor.data.location.kind === 'deflated';
  const valueBytes = tensor.dtype === 'F16' || tensor.dtype === 'BF16' ? 2 : 4;
  const held: Chunk[] | undefined = remote && size * valueBytes <= holdBytes ? [] : undefined;
  let pass = 0;
  for (const push of passes(engine, jobs)) {
    let pushed = 0;
    for await (const chunk of held && pass > 0 ? held : readChunks(tensor, { rows, signal })) {
      if (pass === 0) held?.push({ ...chunk, bytes: new Uint8Array(chunk.bytes) });
      push(chunk);
      pushed += valuesIn(chunk);
      yield shareDone(pass + pushed / size);
    }
    pass++;
  }
}
