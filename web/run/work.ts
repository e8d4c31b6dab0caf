// How long the calls that run a model take, beside one another.
import { toWhole } from '../core/matmul/arguments.js';

/** Quantizing a model takes about as long as running so many tokens through it. */
export const TOKENS_TO_QUANTIZE = 1000;

/**
 * For a text of so many tokens, each call takes about as long as a forward pass over the number of tokens given here.
 * `analyze` and `write` are with a calibration, `quickWrite` is without, and `evaluate` is of one file.
 */
export function estimateWork(tokens: number) {
  toWhole(tokens, [0, Infinity], 'tokens');
  return {
    calibrate: 3.2 * tokens + 300,
    analyze: 1.6 * tokens + 1000,
    write: 3.8 * tokens + 4500,
    quickWrite: TOKENS_TO_QUANTIZE,
    evaluate: 1.8 * tokens,
  };
}
