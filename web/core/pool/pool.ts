// Runs tasks on workers, or on the calling thread where a worker cannot start.

import { toQuantscopeError } from '../errors.js';
import { throwIfAborted } from '../signals.js';
import { pause } from './pause.js';
import { clearState, importBuiltin, isNode, type Task, type WorkerState } from './protocol.js';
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

export interface PoolOptions<Engine, Tasks> {
  tasks: Tasks;
  load(): Promise<Engine>;
  /** Serves the same tasks, with the same engine. */
  script: WorkerScript;
  /** With 0, the tasks take turns on the calling thread. */
  workers: number;
  /** Closes the pool. */
  signal?: AbortSignal;
}

type InputOf<T> = T extends Task<never, infer Input> ? Input : never;
type OutputOf<T> = T extends Task<never, never, infer Output> ? Output : never;

/**
 * Gives a task's steps. The task waits while they are not taken. `input` is called when the task starts, and is told
 * whether the result will be posted.
 */
type Run<Tasks> = <Name extends keyof Tasks & string>(
  name: Name,
  input: (posted: boolean) => InputOf<Tasks[Name]>,
) => AsyncGenerator<OutputOf<Tasks[Name]>, void>;

/** One worker, for one task after another. They share its `state`. */
export interface Lease<Tasks> {
  run: Run<Tasks>;
  release(): void;
}

/** Workers start when there is work for them. An idle one does not keep Node alive. */
export class Pool<Engine, Tasks extends Record<string, Task<Engine>>> {
  readonly #options: PoolOptions<Engine, Tasks>;
  readonly #closing = new AbortController();
  readonly #threads: Thread[] = [];
  readonly #idle: Thread[] = [];
  readonly #queue: (() => void)[] = [];
  #free: number;
  #useWorkers: boolean;
  #paused = performance.now();

  constructor(options: PoolOptions<Engine, Tasks>) {
    this.#options = options;
    this.#free = Math.max(options.workers, 1);
    this.#useWorkers = options.workers > 0;
    if (options.signal?.aborted) this.close();
    else options.signal?.addEventListener('abort', this.close);
  }

  /** A task on any worker. Tasks start in the order in which their first step is asked for. */
  async *run<Name extends keyof Tasks & string>(
    name: Name,
    input: (posted: boolean) => InputOf<Tasks[Name]>,
  ): AsyncGenerator<OutputOf<Tasks[Name]>, void> {
    const lease = await this.lease();
    try {
      yield* lease.run(name, input);
    } finally {
      lease.release();
    }
  }

  /** Waits for a worker, which then runs nothing else until it is released. */
  async lease(): Promise<Lease<Tasks>> {
    if (--this.#free < 0) await new Promise<void>((resolve) => this.#queue.push(resolve));
    const { signal } = this.#closing;
    const thread = signal.aborted ? undefined : (this.#idle.pop() ?? (await this.#startThread()));
    const state: WorkerState = new Map();
    const start = (name: string, input: (posted: boolean) => unknown) =>
      thread ? thread.run(name, input(true)) : this.#runHere(name, input(false), state);
    // A worker whose task did not end may still be busy, so it gets no other.
    let standing: 'ready' | 'busy' | 'released' = 'ready';
    return {
      async *run(name, input) {
        try {
          throwIfAborted(signal);
          if (standing !== 'ready') throw new Error(`The worker is ${standing}`);
          standing = 'busy';
          for await (const step of start(name, input)) {
            throwIfAborted(signal);
            yield step as never;
          }
          if (standing === 'busy') standing = 'ready';
        } catch (error) {
          throwIfAborted(signal);
          throw toQuantscopeError(error);
        }
      },
      release: () => {
        if (standing === 'released') return;
        clearState(state);
        if (thread && standing === 'ready') {
          thread.release();
          this.#idle.push(thread);
        } else thread?.stop();
        standing = 'released';
        this.#free++;
        this.#queue.shift()?.();
      },
    };
  }

  /** Ends the workers at once. Every task that is running or waiting fails with ABORTED. */
  readonly close = (): void => {
    this.#options.signal?.removeEventListener('abort', this.close);
    this.#closing.abort(this.#options.signal?.reason);
    for (const thread of this.#threads) thread.stop();
  };

  async #startThread(): Promise<Thread | undefined> {
    if (!this.#useWorkers) return undefined;
    const thread = new Thread();
    this.#threads.push(thread);
    if (await thread.start(this.#options.script)) return thread;
    this.#useWorkers = false;
    return undefined;
  }

  async *#runHere(name: string, input: unknown, state: WorkerState): AsyncGenerator<unknown, void> {
    const context = { engine: await this.#options.load(), state, signal: this.#closing.signal };
    throwIfAborted(context.signal);
    for await (const step of (this.#options.tasks[name] as Task<Engine>)(input as never, context)) {
      yield step;
      if (performance.now() - this.#paused < SLICE_MS) continue;
      await pause();
      this.#paused = performance.now();
      throwIfAborted(context.signal);
    }
  }
}
