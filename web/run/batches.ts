// Shares windows out among workers. Each runs the whole model on its own batch, so they need no shared memory.
import type { Running } from '../models/importance/calibration.js';
import type { Network } from './network.js';
import type { Batch, passTasks } from './tasks.js';
import { batchesOf, createRunPool, type Footprint, lightened, locationsOf, tokensIn } from './workers.js';

/** Enough that reading the weights again for each batch costs little. It sets the memory that a worker takes. */
export const MOST_TOKENS = 2048;

export const remoteNotices = (networks: readonly Network[]): string[] =>
  locationsOf(networks).some(({ kind }) => kind === 'url')
    ? [
        `A model on a server is fetched again for every ${MOST_TOKENS} tokens, and by each worker. Download it to go faster.`,
      ]
    : [];

type Tasks = typeof passTasks;
type Output<Name extends keyof Tasks> = Tasks[Name] extends (...given: never) => AsyncGenerator<infer Step>
  ? Exclude<Step, number>
  : never;

/** Gives each batch's results in order. `inputFor` adds what the task needs beside the batch. */
export async function* runBatches<Name extends keyof Tasks>(
  name: Name,
  { networks, windows }: Batch,
  inputFor: (first: number, tokens: number) => Omit<Parameters<Tasks[Name]>[0], keyof Batch>,
  { onFraction, ...running }: Running,
  { mostTokens = MOST_TOKENS, footprint }: { mostTokens?: number; footprint?: Footprint } = {},
): AsyncGenerator<Output<Name>, void> {
  const total = tokensIn(windows);
  const { pool, lanes } = await createRunPool({ networks, windows }, running, footprint);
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

  const pending = batchesOf(windows, Math.ceil(total / mostTokens / lanes) * lanes).map(run);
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
