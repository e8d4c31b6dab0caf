// Statistics and error reports for tensors that are in memory.
import { toOptionsRecord, toTensor } from './arguments.js';
import { type Engine, withHandle } from './engine/engine.js';
import { passes } from './engine/jobs.js';
import { wrongArgument } from './errors.js';
import { toFixedOptions } from './options.js';
import { toNotations } from './schemes.js';
import type { Report, Stats } from './types.js';

export const DEFAULT_BINS = 64;
const MOST_BINS = 65536;

export function stats(engine: Engine, x: unknown, options?: unknown): Stats {
  return engine.call((wasm) => {
    const { data, shape } = toTensor(x);
    const { bins = DEFAULT_BINS } = toOptionsRecord(options, ['bins']);
    if (typeof bins !== 'number' || !Number.isInteger(bins) || bins < 1 || bins > MOST_BINS) {
      throw wrongArgument('bins', `a whole number from 1 to ${MOST_BINS}`, bins);
    }
    return withHandle(new wasm.StatsJob(shape, bins), (job) => {
      for (const push of passes(engine, [job])) push(data);
      return job.stats();
    });
  });
}

export function compare(engine: Engine, x: unknown, schemes: unknown, options?: unknown): Report[] {
  return engine.call((wasm) => {
    const { data, shape } = toTensor(x);
    const fixed = toFixedOptions(options);
    // One at a time, so that memory does not grow with the list.
    return toNotations(schemes).map((scheme) =>
      withHandle(new wasm.ComparisonJob(scheme, shape, fixed, false), (job) => {
        for (const push of passes(engine, [job])) push(data);
        return job.report();
      }),
    );
  });
}
