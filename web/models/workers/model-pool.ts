// A pool for the work on one model.
import { loadModelsEngine, type ModelsEngine } from '../../core/engine/models-engine.js';
import { wrongArgument } from '../../core/errors.js';
import { defaultWorkers, Pool } from '../../core/pool/pool.js';
import { isNode } from '../../core/pool/protocol.js';
import { linkSignals, throwIfAborted } from '../../core/signals.js';
import type { Location } from '../sources/location.js';
import type { OpenContents } from '../tensors/contents.js';
import { forWorker, leavesOf, type Span, type StoredTensor } from '../tensors/tensor.js';
import { script } from '../worker-address.js';
import type { Portion } from './portion.js';
import { tasks } from './tasks.js';

const MOST_WORKERS = 256;
/** So little work is done before a worker could have started. */
const FEWEST_VALUES_FOR_WORKERS = 2 ** 22;
/** What all the workers together may hold of tensors that would otherwise be fetched or unzipped again. */
const HOLD_BYTES = 2 ** 28;

export function toWorkers(value: unknown): number | undefined {
  const isCount = Number.isInteger(value) && (value as number) >= 0 && (value as number) <= MOST_WORKERS;
  if (value === undefined || isCount) return value as number | undefined;
  throw wrongArgument('workers', `a whole number from 0 to ${MOST_WORKERS}`, value);
}

export function toCallback<Argument>(value: unknown, what: string): ((argument: Argument) => void) | undefined {
  if (value === undefined || typeof value === 'function') return value as ((argument: Argument) => void) | undefined;
  throw wrongArgument(what, 'a function', value);
}

const isBlob = (location: Location): boolean =>
  location.kind === 'blob' || (location.kind === 'deflated' && isBlob(location.compressed.location));

/** Node cannot read a Blob that is backed by a file from another thread, and does not say which are. */
export const canBePosted = (files: readonly Location[]): boolean => !(isNode() && files.some(isBlob));

/** Whether several tasks can each read a part of the tensor without paying for the whole. */
export const isShareable = (tensor: StoredTensor): boolean =>
  tensor.data.location.kind !== 'bytes' &&
  leavesOf(tensor).every(({ data, saved, strides }) => data.location.kind !== 'deflated' && !saved && !strides);

export interface ModelPool {
  run: Pool<ModelsEngine, typeof tasks>['run'];
  /** How many tasks run at once. */
  lanes: number;
  /** Aborts with the caller's signal, when the model is closed, and on `release`. */
  signal: AbortSignal;
  portion(posted: boolean, tensor: StoredTensor, part?: { shape: readonly number[]; rows: readonly Span[] }): Portion;
  release(): void;
}

/** `values` is roughly how many are to be encoded. */
export async function createWorkerPool(
  contents: OpenContents,
  values: number,
  options: { workers?: number; signal?: AbortSignal },
): Promise<ModelPool> {
  let workers = options.workers ?? (values < FEWEST_VALUES_FOR_WORKERS ? 0 : await defaultWorkers());
  if (!canBePosted(contents.files)) workers = 0;
  throwIfAborted(options.signal);
  const { signal, release } = linkSignals(options.signal, contents.closed);
  const lanes = Math.max(workers, 1);
  const pool = new Pool({ tasks, load: loadModelsEngine, script, workers, signal });
  return {
    run: (name, input) => pool.run(name, input),
    lanes,
    signal,
    portion: (posted, tensor, part) => ({
      tensor: posted ? forWorker(tensor) : tensor,
      shape: tensor.shape,
      ...part,
      holdBytes: HOLD_BYTES / lanes,
    }),
    release,
  };
}
