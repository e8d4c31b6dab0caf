// A calibrator's state: as the bindings take it, and as versioned JSON.
import { isRecord } from '../arguments.js';
import { inWords, QuantscopeError } from '../errors.js';
import type { CalibratorState } from '../types.js';

export interface Calibration {
  method: string;
  axis: number | null;
  decay: number;
  batches: number;
  /** For each channel: its minimum, its maximum, and the running means of the batches' minimums and maximums. */
  extents: Float64Array;
  /** Lists of (channel × 65536 + key, count) pairs, which add up to the histograms. */
  bins: Float64Array[];
}

const FORMAT = 'quantscope-calibrator';
const VERSION = 1;
const KEYS = 65536;
/** The keys of finite values. */
const [LOWEST_KEY, HIGHEST_KEY] = [0x0080, 0xff7f];
const LARGEST_F32 = 3.4028234663852886e38;

export const isAxis = (value: unknown): value is number => Number.isInteger(value) && Math.abs(value as number) < 64;
export const isDecay = (value: unknown): value is number => typeof value === 'number' && value >= 0 && value < 1;

export function toState({ method, axis, decay, batches, extents, bins }: Calibration): CalibratorState {
  return {
    format: FORMAT,
    version: VERSION,
    method,
    axis,
    decay,
    batches,
    extents: Array.from(extents),
    bins: bins.flatMap((list) => Array.from(list)),
  };
}

const damaged = (why: string) => new QuantscopeError('INVALID_DATA', `The calibrator state is damaged: ${why}`);

function numbers(value: unknown, multiple: number, what: string): Float64Array {
  if (!Array.isArray(value) || value.length % multiple !== 0)
    throw damaged(`${what} must be an array of ${multiple} numbers for each item`);
  const wrong = value.findIndex((item) => typeof item !== 'number' || !(Math.abs(item) <= LARGEST_F32));
  if (wrong >= 0) throw damaged(`${what}[${wrong}] is ${inWords(value[wrong])}`);
  return Float64Array.from(value);
}

function checkChannels(extents: Float64Array, bins: Float64Array, keepsHistograms: boolean): void {
  const unseen = new Set<number>();
  for (let channel = 0; channel < extents.length / 4; channel++) {
    const [min = 0, max = 0, low = 0, high = 0] = extents.subarray(4 * channel, 4 * channel + 4);
    if (!(min <= low && low <= high && high <= max))
      throw damaged(`the extents of channel ${channel} are out of order`);
    if (keepsHistograms) unseen.add(channel);
  }
  for (let i = 0; i < bins.length; i += 2) {
    const [place = 0, count = 0] = bins.subarray(i, i + 2);
    const [channel, key] = [Math.floor(place / KEYS), place % KEYS];
    const fits =
      keepsHistograms &&
      Number.isInteger(key) &&
      key >= LOWEST_KEY &&
      key <= HIGHEST_KEY &&
      channel < extents.length / 4;
    if (!fits || !Number.isSafeInteger(count) || count < 1)
      throw damaged(`bins[${i}] and bins[${i + 1}] are not a bin and its count`);
    unseen.delete(channel);
  }
  if (unseen.size > 0) throw damaged(`channel ${[...unseen][0]} has no bins`);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    throw damaged(`it is not JSON (${(error as Error).message})`);
  }
}

/** Reads a state, or its JSON text. */
export function fromState(saved: unknown): Calibration {
  const state = typeof saved === 'string' ? parse(saved) : saved;
  if (!isRecord(state) || state.format !== FORMAT) throw damaged("it is not what a calibrator's state() returns");
  if (state.version !== VERSION) {
    throw new QuantscopeError(
      'UNSUPPORTED',
      `The calibrator state has version ${inWords(state.version)}, but this quantscope reads version ${VERSION}`,
    );
  }
  const { method, axis, decay, batches } = state;
  if (typeof method !== 'string') throw damaged(`method is ${inWords(method)}`);
  if (axis !== null && !isAxis(axis)) throw damaged(`axis is ${inWords(axis)}`);
  if (!isDecay(decay)) throw damaged(`decay is ${inWords(decay)}`);
  const [extents, bins] = [numbers(state.extents, 4, 'extents'), numbers(state.bins, 2, 'bins')];
  if (
    typeof batches !== 'number' ||
    !Number.isSafeInteger(batches) ||
    Math.sign(batches) !== Math.sign(extents.length)
  ) {
    throw damaged(`batches is ${inWords(batches)}, with ${extents.length / 4} channels`);
  }
  if (axis === null && extents.length > 4) throw damaged('it has several channels but no axis');
  checkChannels(extents, bins, !['minmax', 'average', 'ema'].includes(method));
  return { method, axis, decay, batches, extents, bins: [bins] };
}
