// Everything that views have computed for them. It runs in a worker, or on the main thread where there is none.

import { loadToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { canonicalScheme, formats } from '../../core/schemes.js';
import type { MatmulState } from '../matmul/state.js';
import type { Desk } from '../model/desk.js';
import type { Answer, KeyedSource, Trial } from './protocol.js';
import { Session } from './session.js';

const sessions = new Map<number, Session>();

export async function answer<T>(work: () => T | Promise<T>): Promise<Answer<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    const { code, message } = toQuantscopeError(error);
    return { failure: { code, message } };
  }
}

/** A channel is one view's line. It has at most one study running. */
export const service = {
  study: (channel: number, source: KeyedSource, trials: readonly Trial[]) =>
    answer(() => {
      const session = sessions.get(channel) ?? new Session();
      sessions.set(channel, session);
      return session.study(source, trials);
    }),

  /** Says that the running study has a successor. */
  interrupt: (channel: number) => answer(() => sessions.get(channel)?.interrupt()),

  release: (channel: number) =>
    answer(() => {
      sessions.get(channel)?.close();
      sessions.delete(channel);
    }),

  formats: () => answer(async () => formats(await loadToolsEngine())),

  /** The canonical form of each scheme in a list. */
  canonical: (list: string) =>
    answer(async () => {
      const schemes = list.match(/\S+/g);
      if (!schemes) throw new QuantscopeError('INVALID_SCHEME', 'The scheme string is empty');
      const engine = await loadToolsEngine();
      return schemes.map((scheme) => canonicalScheme(engine, scheme));
    }),

  /** Calls a method of the Model view's desk. model/work.ts gives it its types. */
  model: (name: keyof Desk, given: unknown[]) =>
    answer(
      async (): Promise<unknown> => Reflect.apply((await import('../model/desk.js')).desk[name], undefined, given),
    ),

  matmul: (source: KeyedSource, state: MatmulState) =>
    answer(async () => (await import('../matmul/bench.js')).multiply(source, state)),

  endMatmul: (how: 'stop' | 'close') => answer(async () => (await import('../matmul/bench.js'))[how]()),
};

export type Service = typeof service;
