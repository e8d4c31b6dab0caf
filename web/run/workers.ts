// The pool that runs models.
import { defaultWorkers, Pool } from '../core/pool/pool.js';
import type { WorkerScript } from '../core/pool/thread.js';
import { forWorker, leavesOf } from '../models/tensors/tensor.js';
import { canBePosted } from '../models/workers/model-pool.js';
import { loadRunEngine } from './feed.js';
import type { Network } from './network.js';
import { type Batch, tasks } from './tasks.js';

/** Below this many products of a weight and a token, the work is done before a worker could have started. */
const LEAST_WORK_FOR_WORKERS = 2 ** 32;
/** What a job's workers may take together, beyond the first two. */
const MOST_BYTES = 3.6e9;

// This file lies beside the workers' script, for the reasons in models/worker-address.ts.
const script: WorkerScript = {
  inBrowser: () => new Worker(new URL('./quantscope-run-worker.js', import.meta.url), { type: 'module' }),
  urlForNode: () => new URL(import.meta.url.replace(/[^/]*$/, 'quantscope-run-worker.js')),
};

export const tokensIn = (windows: readonly Int32Array[]): number =>
  windows.reduce((sum, { length }) => sum + length, 0);

export const locationsOf = (networks: readonly Network[]) =>
  networks.flatMap(({ tensors }) => [...tensors.values()].flatMap(leavesOf).map(({ data }) => data.location));

export const lightened = (network: Network): Network => ({
  ...network,
  tensors: new Map([...network.tensors].map(([name, tensor]) => [name, forWorker(tensor)])),
});

/** About how many bytes a job takes, whatever its workers, and how many more for each. */
export interface Footprint {
  shared: number;
  each: number;
}

/** `lanes` is how many tasks it runs at once. */
export async function createRunPool(
  { networks, windows }: Batch,
  { workers: wanted, signal }: { workers?: number; signal: AbortSignal },
  footprint?: Footprint,
) {
  const weights = networks
    .flatMap(({ settings }) => settings.shapes)
    .reduce((sum, [, rows, columns]) => sum + rows * columns, 0);
  const usual = weights * tokensIn(windows) < LEAST_WORK_FOR_WORKERS ? 0 : await defaultWorkers();
  const fitting = footprint ? Math.max(Math.floor((MOST_BYTES - footprint.shared) / footprint.each), 2) : Infinity;
  const workers = canBePosted(locationsOf(networks)) ? Math.min(wanted ?? usual, fitting) : 0;
  return { pool: new Pool({ tasks, load: loadRunEngine, script, workers, signal }), lanes: Math.max(workers, 1) };
}

/** At most `count` batches of about one size. Each has the place of its first token among all. */
export function batchesOf(windows: readonly Int32Array[], count: number) {
  const total = tokensIn(windows);
  const batches = new Map<number, { first: number; windows: Int32Array[] }>();
  let first = 0;
  for (const window of windows) {
    const index = Math.floor(((first + window.length / 2) / total) * count);
    if (!batches.has(index)) batches.set(index, { first, windows: [] });
    batches.get(index)?.windows.push(window);
    first += window.length;
  }
  return [...batches.values()];
}
