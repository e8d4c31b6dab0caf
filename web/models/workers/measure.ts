// The task that measures one tensor.
import type { Handle } from '../../core/engine/engine.js';
import type { Job } from '../../core/engine/jobs.js';
import { type ErrorCode, toQuantscopeError } from '../../core/errors.js';
import { DEFAULT_BINS } from '../../core/measure.js';
import type { Report, Stats } from '../../core/types.js';
import { type ModelsContext, type Portion, runPasses } from './portion.js';

export interface MeasureInput extends Portion {
  schemes: readonly string[];
  importance?: Float32Array;
  /** Whether to gather statistics and outliers too. */
  describe: boolean;
}

export interface Outliers {
  count: number;
  ratio: number;
  largest: Int32Array;
}

export interface Measured {
  /** One for each scheme, or none if there is a NaN, an infinity or a `fault`. */
  reports: Report[];
  description?: { stats: Stats; rows: Outliers; columns: Outliers };
  /** Why the values cannot be decoded. */
  fault?: { code: ErrorCode; error: string };
}

/** These concern one tensor's values, so the other tensors can still be measured. */
export const TENSOR_FAULTS: readonly ErrorCode[] = ['OVERFLOW', 'INVALID_DATA', 'UNSUPPORTED'];
export const REPORT_EVERY_MS = 20;

async function* measureFinite(input: MeasureInput, context: ModelsContext): AsyncGenerator<number, Measured> {
  const { shape, schemes, importance, describe } = input;
  const jobs: (Job & Handle)[] = [];
  const keep = <J extends Job>(job: J): J => {
    jobs.push(job);
    return job;
  };
  try {
    const { stats, outliers, comparisons } = context.engine.call((wasm) => ({
      stats: describe && keep(new wasm.StatsJob(shape, DEFAULT_BINS)),
      outliers: describe && keep(new wasm.OutlierJob(shape)),
      comparisons: schemes.map((scheme) => keep(new wasm.ComparisonJob(scheme, shape, { importance }, true))),
    }));
    let reported = performance.now();
    for await (const share of runPasses(input, jobs, context)) {
      if (performance.now() - reported < REPORT_EVERY_MS) continue;
      yield share;
      reported = performance.now();
    }
    return context.engine.call(() => ({
      reports: comparisons.map((comparison) => comparison.report()),
      ...(stats &&
        outliers && {
          description: { stats: stats.stats(), rows: outliers.found(true), columns: outliers.found(false) },
        }),
    }));
  } finally {
    for (const job of jobs) job.delete();
  }
}

/** Yields the share that is done now and then, and at last the result. */
export async function* measure(input: MeasureInput, context: ModelsContext): AsyncGenerator<number | Measured, void> {
  try {
    yield yield* measureFinite(input, context);
  } catch (error) {
    const { code, message } = toQuantscopeError(error);
    if (code === 'NON_FINITE' && input.schemes.length > 0) yield* measure({ ...input, schemes: [] }, context);
    else if (TENSOR_FAULTS.includes(code)) yield { reports: [], fault: { code, error: message } };
    else throw error;
  }
}
