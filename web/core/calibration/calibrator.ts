// Choosing a range from batches of sample data. The state is kept here, so a calibrator holds no wasm memory.
import { toOptionsRecord, toTensor } from '../arguments.js';
import { withHandle } from '../engine/engine.js';
import { passes } from '../engine/jobs.js';
import type { LibraryEngine } from '../engine/library-engine.js';
import { QuantscopeError, wrongArgument } from '../errors.js';
import { toNotation } from '../schemes.js';
import type { Calibrator } from '../types.js';
import { type Calibration, fromState, isAxis, isDecay, toState } from './state.js';

/** That of PyTorch's MovingAverageMinMaxObserver. */
const DEFAULT_DECAY = 0.99;

function startFrom(name: unknown, options: unknown): Calibration {
  const { axis, decay, state } = toOptionsRecord(options, ['axis', 'decay', 'state']);
  if (typeof name !== 'string') throw wrongArgument('method', "a string such as 'minmax'", name);
  const method = name.toLowerCase();
  if (axis !== undefined && !isAxis(axis)) throw wrongArgument('axis', 'a whole number from -63 to 63', axis);
  if (decay !== undefined && !isDecay(decay)) throw wrongArgument('decay', 'at least 0 and below 1', decay);
  if (decay !== undefined && method !== 'ema')
    throw new QuantscopeError('INVALID_ARGUMENT', `decay is for the method ema, not ${method}`);
  if (state === undefined) {
    return {
      method,
      axis: axis ?? null,
      decay: decay ?? DEFAULT_DECAY,
      batches: 0,
      extents: new Float64Array(),
      bins: [],
    };
  }
  const saved = fromState(state);
  for (const [key, asked] of Object.entries({ method, axis, decay })) {
    const had = saved[key as keyof Calibration];
    if (asked !== undefined && asked !== had)
      throw new QuantscopeError('INVALID_ARGUMENT', `The state was made with ${key} ${had}, not ${asked}`);
  }
  return saved;
}

export function calibrator(engine: LibraryEngine, method: unknown, options?: unknown): Calibrator {
  const state = startFrom(method, options);
  let unmerged = 0;
  const merge = () => {
    state.bins = [engine.call((wasm) => wasm.mergeCalibration(state)).bins];
    unmerged = 0;
  };
  merge();

  return {
    observe(batch) {
      const { batches, extents, bins } = engine.call((wasm) => {
        const { data, shape } = toTensor(batch, 'batch');
        return withHandle(new wasm.CalibrationJob({ ...state, bins: [] }, shape), (job) => {
          for (const push of passes(engine, [job])) push(data);
          return job.result();
        });
      });
      Object.assign(state, { batches, extents });
      if (bins.length === 0) return;
      // Merging costs as much as the histograms are large, so small batches wait until they add up to that.
      state.bins.push(bins);
      unmerged += bins.length;
      if (unmerged > Math.max(state.bins[0]?.length ?? 0, 4096)) merge();
    },
    range(scheme) {
      const bounds = engine.call((wasm) => wasm.calibratedRanges(state, toNotation(scheme)));
      const [min, max] = [
        Array.from(bounds.subarray(0, bounds.length / 2)),
        Array.from(bounds.subarray(bounds.length / 2)),
      ];
      return state.axis === null ? { min: min[0] as number, max: max[0] as number } : { min, max };
    },
    state() {
      merge();
      return toState(state);
    },
  };
}
