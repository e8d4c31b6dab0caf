// Shares windows out among workers. Each runs the whole model on its own batch, so they need no shared memory.
import { defaultWorkers, Pool } from '../core/pool/pool.js';
import type { WorkerScript } from '../core/pool/thread.js';
import { forWorker, leavesOf } from '../models/tensors/tensor.js';
import { canBePosted } from '../models/workers/model-pool.js';
import type { Network } from './network.js';
import { type Batch, loadRunEngine, tasks } from './tasks.js';

/** Enough that reading the weights again for each batch costs little. It sets the memory that a worker takes. */
const MOST_TOKENS = 2048;
/** Below this many products of a weight and a token, the work is done before a worker could have started. */
const LEAST_WORK_FOR_WORKERS = 2 ** 32;

// This file lies beside the workers' script, for the reasons in models/worker-address.ts.
const script: WorkerScript = {
  inBrowser: () => new Worker(new URL('./quantscope-run-worker.js', import.meta.url), { type: 'module' }),
  urlForNode: () => new URL(import.meta.url.replace(/[^/]*$/, 'quantscope-run-worker.js')),
};

export interface Running {
  workers?: number;
  signal: AbortSignal;
  onFraction(fraction: number): void;
}

export const tokensIn = (windows: readonly Int32Array[]): number =>
  windows.reduce((sum, { length }) => sum + length, 0);

/** Batches of about one size, as many for each lane. Each has the place of its first token among all. */
function batchesOf(windows: readonly Int32Array[], lanes: number) {
  const total = tokensIn(windows);
  const count = Math.ceil(total / MOST_TOKENS / lanes) * lanes;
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

const locationsOf = (networks: readonly Network[]) =>
  networks.flatMap(({ tensors }) => [...tensors.values()].flatMap(leavesOf).map(({ data }) => data.location));

export const remoteNotices = (networks: readonly Network[]): string[] =>
  locationsOf(networks).some(({ kind }) => kind === 'url')
    ? [
        `A model on a server is fetched again for every ${MOST_TOKENS} tokens, and by each worker. Download it to go faster.`,
      ]
    : [];

const lightened = (network: Network): Network => ({
  ...network,
  tensors: new Map([...network.tensors].map(([name, tensor]) => [name, forWorker(tensor)])),
});

type Tasks = typeof tasks;
type Output<Name extends keyof Tasks> = Tasks[Name] extends (...given: never) => AsyncGenerator<infer Step>
  ? Exclude<Step, number>
  : never;

/** Gives each batch's results in order. `inputFor` adds what the task needs beside the batch. */
export async function* runBatches<Name extends keyof Tasks>(
  name: Name,
  { networks, windows }: Batch,
  inputFor: (first: number, tokens: number) => Omit<Parameters<Tasks[Name]>[0], keyof Batch>,
  { workers: wanted, signal, onFraction }: Running,
): AsyncGenerator<Output<Name>, void> {
  const total = tokensIn(windows);
  const weights = networks
    .flatMap(({ settings }) => settings.shapes)
    .reduce((sum, [, rows, columns]) => sum + rows * columns, 0);
  const usual = weights * total < LEAST_WORK_FOR_WORKERS ? 0 : await defaultWorkers();
  const workers = canBePosted(locationsOf(networks)) ? (wanted ?? usual) : 0;
  const pool = new Pool({ tasks, load: loadRunEngine, script, workers, signal });
  let done = 0;
  let failure: unknown;

  async function run(batch: { first: number; windows: Int32Array[] }): Promise<Output<Name> | undefined> {
    const tokens = tokensIn(batch.windows);
    const input = (posted: boolean) => ({
      ...inputFor(batch.first, tokens),
      networks: posted ? networks.map(lightened) : networks,
      windows: batch.windows,
    });
    let results: unknown;
    let reached = 0;
    try {
      for await (const step of pool.run(name, input as never)) {
        if (typeof step !== 'number') results = step;
        else {
          done += (step - reached) * tokens;
          reached = step;
          onFraction(Math.min(done / total, 1));
        }
      }
    } catch (error) {
      failure ??= error;
      pool.close();
    }
    return results as Output<Name> | undefined;
  }

  const pending = batchesOf(windows, Math.max(workers, 1)).map(run);
  try {
    while (pending.length > 0) {
      const results = await pending.shift();
      if (failure !== undefined) throw failure;
      yield results as Output<Name>;
    }
  } finally {
    pool.close();
    await Promise.all(pending);
  }
}
