// Runs tasks on workers, or on the calling thread where a worker cannot start.

import { loadToolsEngine } from '../engine/tools-engine.js';
import { QuantscopeError, toQuantscopeError } from '../errors.js';
import { importBuiltin, isNode, type Task } from './protocol.js';
import { Thread, type WorkerScript } from './thread.js';

/** More workers than this mostly wait for the disk, and each takes some 30 MB. */
const MOST_BY_DEFAULT = 8;
/** The calling thread handles its events at least this often, as far as a task's steps allow. */
const SLICE_MS = 25;

export async function defaultWorkers(): Promise<number> {
  const cores = isNode()
    ? (await importBuiltin<typeof import('node:os')>('os')).availableParallelism()
    : globalThis.navigator?.hardwareConcurrency;
  return Math.min(cores || 2, MOST_BY_DEFAULT);
}

/** Lets events and painting through. A timer would do, but browsers slow timers to one a second in a hidden tab. */
function breathe(): Promise<void> {
  return new Promise((resolve) => {
    if (isNode()) return void setImmediate(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}

export interface PoolOptions<Tasks> {
  tasks: Tasks;
  /** Serves the same tasks. */
  script: WorkerScript;
  /** With 0, the tasks take turns on the calling thread. */
  workers: number;
  /** Closes the pool. */
  signal?: AbortSignal;
}

type InputOf<T> = T extends Task<infer Input> ? Input : never;
type OutputOf<T> = T extends Task<never, infer Output> ? Output : never;

/** Workers start when there is work for them. An idle one does not keep Node alive. */
export class Pool<Tasks extends Record<string, Task>> {
  readonly #options: PoolOptions<Tasks>;
  readonly #closing = new AbortController();
  readonly #threads: Thread[] = [];
  readonly #idle: Thread[] = [];
  readonly #queue: (() => void)[] = [];
  #free: number;
  #useWorkers: boolean;
  #breathed = performance.now();

  constructor(options: PoolOptions<Tasks>) {
    this.#options = options;
    this.#free = Math.max(options.workers, 1);
    this.#useWorkers = options.workers > 0;
    if (options.signal?.aborted) this.close();
    else options.signal?.addEventListener('abort', this.close);
  }

  /**
   * The task's steps. Tasks start in the order in which their first step is asked for, and one waits while its steps
   * are not taken. `input` is called when the task starts, and is told whether the result will be posted.
   */
  async *run<Name extends keyof Tasks & string>(
    name: Name,
    input: (posted: boolean) => InputOf<Tasks[Name]>,
  ): AsyncGenerator<OutputOf<Tasks[Name]>, void> {
    if (--this.#free < 0) await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      this.#checkOpen();
      const thread = this.#idle.pop() ?? (await this.#startThread());
      const steps = thread ? thread.run(name, input(true)) : this.#runHere(name, input(false));
      for await (const step of steps) {
        this.#checkOpen();
        yield step as OutputOf<Tasks[Name]>;
      }
      // A worker whose task did not end may still be busy, so it gets no other.
      if (thread) this.#idle.push(thread);
    } catch (error) {
      this.#checkOpen();
      throw toQuantscopeError(error);
    } finally {
      this.#free++;
      this.#queue.shift()?.();
    }
  }

  /** Ends the workers at once. Every task that is running or waiting fails with ABORTED. */
  readonly close = (): void => {
    this.#options.signal?.removeEventListener('abort', this.close);
    this.#closing.abort(this.#options.signal?.reason);
    for (const thread of this.#threads) thread.stop();
  };

  #checkOpen(): void {
    const { aborted, reason } = this.#closing.signal;
    if (!aborted) return;
    if (reason instanceof QuantscopeError) throw reason;
    throw new QuantscopeError('ABORTED', 'The operation was aborted', { cause: reason });
  }

  async #startThread(): Promise<Thread | undefined> {
    if (!this.#useWorkers) return undefined;
    const thread = new Thread();
    this.#threads.push(thread);
    if (await thread.start(this.#options.script)) return thread;
    this.#useWorkers = false;
    return undefined;
  }

  async *#runHere(name: string, input: unknown): AsyncGenerator<unknown, void> {
    const context = { engine: await loadToolsEngine(), signal: this.#closing.signal };
    this.#checkOpen();
    for await (const step of (this.#options.tasks[name] as Task)(input as never, context)) {
      yield step;
      if (performance.now() - this.#breathed < SLICE_MS) continue;
      await breathe();
      this.#breathed = performance.now();
      this.#checkOpen();
    }
  }
}
