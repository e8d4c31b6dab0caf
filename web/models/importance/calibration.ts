// What a calibration can do for `analyze` and `write`. quantscope/run supplies it, so that nothing here loads that code.
import { QuantscopeError } from '../../core/errors.js';
import type { Packed } from '../../core/types.js';
import type { Analysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';

export interface Running {
  workers?: number;
  signal: AbortSignal;
  onFraction(fraction: number): void;
}

export interface Sensitivity {
  /** What a squared error costs in each column, once feedback has made up for what it can. */
  importance: Float32Array;
  /** The predicted loss is this times the error so weighted, over the tensor's mean square. */
  factor: number;
}

export interface RoundedPiece {
  name: string;
  piece: Packed;
  last: boolean;
}

export interface Calibrator {
  about: NonNullable<Analysis['calibration']>;
  /** The matrices, in the order in which they are rounded. */
  order: readonly string[];
  measure(running: Running): Promise<Map<string, Sensitivity>>;
  /** `schemes` has the matrices that are to be rounded with feedback. Their pieces come in `order`. */
  round(schemes: ReadonlyMap<string, string>, running: Running): AsyncGenerator<RoundedPiece, void>;
}

export const THIN_CALIBRATION =
  'The calibration text is too short or too repetitive to measure the model. Predictions may be many times too low, and the ' +
  'file may be worse than an uncalibrated one. Use at least 1,024 tokens of varied text.';

/** By calibration. `applyTo` refuses a model that it was not made from, or whose rows it cannot follow. */
export const calibrators = new WeakMap<object, { applyTo(model: Model): Calibrator }>();

/** From the options `calibration` and `importance`. */
export function toCalibrator(
  model: Model,
  { calibration, importance }: Record<string, unknown>,
): Calibrator | undefined {
  if (calibration === undefined) return undefined;
  const calibrator = calibrators.get(calibration as object);
  if (!calibrator) {
    const wanted = 'the very object that calibrate() gave once awaited, and not one made with importanceOnly';
    throw new QuantscopeError('INVALID_ARGUMENT', `calibration must be ${wanted}`);
  }
  if (importance !== undefined) {
    throw new QuantscopeError('INVALID_ARGUMENT', 'Give a calibration or importance, but not both: it has its own');
  }
  return calibrator.applyTo(model);
}
