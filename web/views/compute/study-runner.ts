// One view's tensor, with what has been measured on it.

import { passes } from '../../core/engine/jobs.js';
import { loadToolsEngine, type ToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError } from '../../core/errors.js';
import { stats as statsInMemory } from '../../core/measure.js';
import { pause } from '../../core/pool/pause.js';
import { throwIfAborted } from '../../core/signals.js';
import type { Stats } from '../../core/types.js';
import type { Job, ProfileJob } from '../../core/wasm/tools.js';
import { type Loaded, Loader } from './loader.js';
import { isMeasured, type KeyedSource, type Outcome, type Study, type Trial } from './protocol.js';

const BINS = 128;
/** Values between looks at the clock. */
const SLICE = 2 ** 16;
/** Milliseconds of work between pauses. On the main thread, frames are drawn in those pauses. */
const STRETCH = typeof document === 'undefined' ? 40 : 8;
/** An interrupted study may run this long in all, so that a dragged slider shows results on its way. */
const GRACE = 200;

/** Lets waiting messages and frames through, and throws if one of them has stopped the work. */
export async function pauseOrAbort(signal: AbortSignal): Promise<void> {
  await pause();
  throwIfAborted(signal);
}

/** Passes over the tensor until every job is done. */
async function feed(engine: ToolsEngine, tensor: Loaded, jobs: readonly Job[], signal: AbortSignal): Promise<void> {
  let since = performance.now();
  for (const push of passes(engine, jobs)) {
    for await (const piece of tensor.pieces(signal)) {
      for (let first = 0; first < piece.length; first += SLICE) {
        push(piece.subarray(first, first + SLICE));
        if (performance.now() - since < STRETCH) continue;
        await pauseOrAbort(signal);
        since = performance.now();
      }
    }
  }
}

async function statsOf(engine: ToolsEngine, tensor: Loaded, signal: AbortSignal): Promise<Stats> {
  const job = engine.call((wasm) => new wasm.StatsJob(tensor.shape, BINS));
  try {
    await feed(engine, tensor, [job], signal);
    return engine.call(() => job.stats());
  } finally {
    job.delete();
  }
}

/** The fixed range that a trial asks for, if any. */
async function rangeOf(engine: ToolsEngine, trial: Trial, tensor: Loaded, stats: Stats, signal: AbortSignal) {
  if (trial.clipTo !== undefined) return Float32Array.of(stats.min * trial.clipTo, stats.max * trial.clipTo);
  if (trial.calibrateOn === undefined) return undefined;
  for await (const piece of tensor.pieces(signal)) {
    const { min, max } = statsInMemory(engine, piece.subarray(0, trial.calibrateOn));
    return Float32Array.of(min, max);
  }
  return undefined;
}

/** The wasm sees f32 values whatever the file holds, so `keep` is given the size that the tensor has in its file. */
function asStored(outcome: Outcome, { info }: Loaded, { count }: Stats): Outcome {
  if (!info || !isMeasured(outcome) || outcome.report.scheme !== 'keep' || count === 0) return outcome;
  const bitsPerValue = (8 * info.byteLength) / count;
  return { ...outcome, modelBits: bitsPerValue, report: { ...outcome.report, bytes: info.byteLength, bitsPerValue } };
}

async function measure(
  engine: ToolsEngine,
  tensor: Loaded,
  stats: Stats,
  trials: readonly Trial[],
  signal: AbortSignal,
) {
  const jobs: ProfileJob[] = [];
  try {
    for (const trial of trials) {
      const options = { range: await rangeOf(engine, trial, tensor, stats, signal) };
      const { scheme, focus = -1 } = trial;
      jobs.push(engine.call((wasm) => new wasm.ProfileJob(scheme, tensor.shape, options, stats.min, stats.max, focus)));
    }
    await feed(engine, tensor, jobs, signal);
    return trials.map(({ scheme }, i) =>
      asStored({ scheme, ...engine.call(() => jobs[i]?.result()) } as Outcome, tensor, stats),
    );
  } catch (error) {
    // Such a tensor still has a histogram, and its file has other tensors.
    if (!(error instanceof QuantscopeError) || error.code !== 'NON_FINITE') throw error;
    return trials.map(
      ({ scheme }): Outcome => ({ scheme, report: { scheme, code: error.code, error: error.message } }),
    );
  } finally {
    for (const job of jobs) job.delete();
  }
}

export class StudyRunner {
  readonly #loader = new Loader();
  #known?: { key: string; stats: Stats; outcomes: Map<string, Outcome> };
  #running = { started: 0, controller: new AbortController() };

  async study(source: KeyedSource, trials: readonly Trial[]): Promise<Study> {
    this.#running = { started: performance.now(), controller: new AbortController() };
    const { signal } = this.#running.controller;
    const engine = await loadToolsEngine();
    const tensor = await this.#loader.load(source, signal);
    if (this.#known?.key !== tensor.key) {
      this.#known = { key: tensor.key, stats: await statsOf(engine, tensor, signal), outcomes: new Map() };
    }

    const known = this.#known;
    const keyOf = (trial: Trial) => JSON.stringify(trial);
    const missing = trials.filter((trial) => !known.outcomes.has(keyOf(trial)));
    const measured = await measure(engine, tensor, known.stats, missing, signal);
    const outcomes = trials.map((trial) => known.outcomes.get(keyOf(trial)) ?? (measured.shift() as Outcome));
    known.outcomes = new Map(trials.map((trial, i) => [keyOf(trial), outcomes[i] as Outcome]));
    return { shape: tensor.shape, info: tensor.info, catalog: tensor.catalog, stats: known.stats, outcomes };
  }

  interrupt(): void {
    const { started, controller } = this.#running;
    setTimeout(() => controller.abort(), started + GRACE - performance.now());
  }

  close(): void {
    this.#running.controller.abort();
    this.#loader.close();
  }
}
