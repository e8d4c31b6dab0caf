// What a pool and its workers say to each other. Comlink would do, but it cannot step a generator or notice that a
// worker has died, and a worker cannot import it by name on a page that uses an import map.

import type { Handle } from '../engine/engine.js';
import type { ErrorCode } from '../errors.js';

/** What the tasks of one lease keep in their worker. Each entry is deleted once the lease is over. */
export type WorkerState = Map<string, Handle>;

export function clearState(state: WorkerState): void {
  for (const kept of state.values()) kept.delete();
  state.clear();
}

export interface TaskContext<Engine> {
  engine: Engine;
  state: WorkerState;
  /** Only on the calling thread: a worker is terminated instead. */
  signal?: AbortSignal;
}

/** Work that takes plain data and yields plain data. It yields often, since it can be stopped only between steps. */
export type Task<Engine, Input = never, Output = unknown> = (
  input: Input,
  context: TaskContext<Engine>,
) => AsyncGenerator<Output, void>;

/** Each request but `release`, which ends a lease, gets one reply with the task's next step. */
export type Request = { kind: 'start'; task: string; input: unknown } | { kind: 'next' } | { kind: 'release' };

export type Reply =
  | { kind: 'ready' }
  | { kind: 'step'; value: unknown }
  | { kind: 'end' }
  | { kind: 'failed'; code: ErrorCode; message: string };

/** The buffers of a task's input that are moved to its worker, where all others are copied. */
export const movedWith = new WeakMap<object, ArrayBuffer[]>();

/** Gives the input, whose sender has no more use for those arrays. */
export function moving<Input extends object>(input: Input, arrays: readonly ArrayBufferView[]): Input {
  movedWith.set(input, [...new Set(arrays.map(({ buffer }) => buffer as ArrayBuffer))]);
  return input;
}

export const isNode = (): boolean => typeof process === 'object' && typeof process.versions?.node === 'string';

/** The name is not a literal, so that bundlers for browsers leave the import alone. */
export const importBuiltin = <Module>(name: string): Promise<Module> =>
  import(/* @vite-ignore */ /* webpackIgnore: true */ `node:${name}`.toString());

export type WorkerThreads = typeof import('node:worker_threads');
