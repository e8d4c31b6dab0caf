// All that the shared views need computed. It runs in a worker or on the main thread, as its owner chooses.

import type { LayerTrial } from '../../core/chart-data/cures.js';
import { loadToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { canonicalScheme, formats } from '../../core/schemes.js';
import { tryOnLayer } from './layers.js';
import { madeUpValues } from './loader.js';
import type { Answer, KeyedSource, Trial } from './protocol.js';
import { StudyRunner } from './study-runner.js';

const runners = new Map<number, StudyRunner>();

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
      const runner = runners.get(channel) ?? new StudyRunner();
      runners.set(channel, runner);
      return runner.study(source, trials);
    }),

  /** Says that the running study has a successor. */
  interrupt: (channel: number) => answer(() => runners.get(channel)?.interrupt()),

  release: (channel: number) =>
    answer(() => {
      runners.get(channel)?.close();
      runners.delete(channel);
    }),

  values: (source: KeyedSource) => answer(() => madeUpValues(source)),

  layer: (trials: readonly LayerTrial[]) => answer(() => tryOnLayer(trials)),

  formats: () => answer(async () => formats(await loadToolsEngine())),

  /** The canonical form of each scheme in a list. */
  canonical: (list: string) =>
    answer(async () => {
      const schemes = list.match(/\S+/g);
      if (!schemes) throw new QuantscopeError('INVALID_SCHEME', 'The scheme string is empty');
      const engine = await loadToolsEngine();
      return schemes.map((scheme) => canonicalScheme(engine, scheme));
    }),
};

export type ViewService = typeof service;
