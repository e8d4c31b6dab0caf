// Workers that go through a model in step. Each has some of the windows, and they exchange what all of them need.
import type { Lease } from '../../core/pool/pool.js';
import { moving } from '../../core/pool/protocol.js';
import type { Running } from '../../models/importance/calibration.js';
import type { Network } from '../network.js';
import type { tasks } from '../tasks.js';
import { isThin } from '../windows.js';
import { batchesOf, createRunPool, type Footprint, lightened, tokensIn } from '../workers.js';
import type { SensitiveInput } from './sensitivity.js';
import type { feedbackTasks, Strip } from './tasks.js';

type Tasks = typeof feedbackTasks;
type Input<Name extends keyof Tasks> = Parameters<Tasks[Name]>[0];
/** What a task yields besides its progress. */
type Result<Name extends keyof Tasks> =
  ReturnType<Tasks[Name]> extends AsyncGenerator<infer Step> ? Extract<Step, object> : never;

/** Two streams of activations; and in each worker and once more, the widest input with its moments. */
function footprintOf({ width, inner }: Network, tokens: number): Footprint {
  const input = 4 * inner * (tokens + inner / 2);
  return { shared: 8 * tokens * (2 * inner + 4 * width) + input, each: 1.7 * input + 2e8 };
}

export class Team {
  readonly network: Network;
  readonly close: () => void;
  readonly #leases: Lease<typeof tasks>[];

  private constructor(network: Network, leases: Lease<typeof tasks>[], close: () => void) {
    this.network = network;
    this.#leases = leases;
    this.close = close;
  }

  static async start(network: Network, windows: Int32Array[], hasTwin: boolean, running: Running): Promise<Team> {
    const footprint = footprintOf(network, tokensIn(windows));
    const { pool, lanes } = await createRunPool({ networks: [network], windows }, running, footprint);
    const batches = batchesOf(windows, lanes);
    const leases = await Promise.all(batches.map(() => pool.lease()));
    const team = new Team(network, leases, () => {
      pool.close();
      for (const lease of leases) lease.release();
    });
    await team.all('start', (lane, posted) => ({
      network: posted ? lightened(network) : network,
      windows: batches[lane]?.windows ?? [],
      hasTwin,
      isThin: isThin(windows, network),
    }));
    return team;
  }

  get lanes(): number {
    return this.#leases.length;
  }

  /** Runs a task on the first `count` workers, and gives each one's results. A failure ends the team. */
  async all<Name extends keyof Tasks>(
    name: Name,
    inputFor: (lane: number, posted: boolean) => Input<Name>,
    count = this.lanes,
  ): Promise<Result<Name>[][]> {
    const runs = this.#leases.slice(0, count).map(async (lease, lane) => {
      const results: unknown[] = [];
      for await (const step of lease.run(name, (posted) => inputFor(lane, posted) as never)) {
        if (typeof step === 'object') results.push(step);
      }
      return results as Result<Name>[];
    });
    try {
      return await Promise.all(runs);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /**
   * Runs up to one of the input's matrices, and factorises its moments for rounding to those schemes. With none, a single
   * worker does so. Gives the importance.
   */
  async factorise(input: SensitiveInput, name: string, schemes: string[]): Promise<Float32Array> {
    const count = schemes.length > 0 ? this.lanes : 1;
    const strips = await this.#measure(input, name, schemes);
    for (const [maker, made] of strips.entries()) {
      for (let strip = made.pop(); strip; strip = made.pop()) {
        await this.all('fill', (lane) => (lane === maker ? undefined : strip), count);
      }
    }
    return (await this.all('factorise', () => undefined, count)).flat()[0] as Float32Array;
  }

  async #measure({ rows, weights }: SensitiveInput, name: string, schemes: string[]): Promise<Strip[][]> {
    const reached = rows ? [] : (await this.all('reach', () => name)).flat();
    const channels = this.network.tensors.get(name)?.shape[1] as number;
    const takers = reached.map(() => this.lanes - 1);
    return this.all('measure', (lane) => {
      const others = reached.map((part, maker) => (maker === lane ? undefined : part));
      const lastTaken = reached.filter((_, maker) => maker !== lane && --(takers[maker] as number) === 0);
      return moving({ parts: rows ?? others, weights, channels, schemes, lane, lanes: this.lanes }, lastTaken);
    });
  }
}
