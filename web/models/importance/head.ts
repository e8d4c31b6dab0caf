// The output head's input is a normalised vector times the final norm's gains. Where a few gains stand far out, as in
// GPT-2, their columns cause most of the head's error, and llama-imatrix has no entry for the head to say so.

import { formatOf } from '../../core/format-table.js';
import { anatomyOf } from '../architectures/anatomy.js';
import type { Importance } from '../types/analysis.js';
import type { Model } from '../types/model.js';

/** The largest squared gain over their mean, above which the gains are used. */
const OUTLIER_RATIO = 16;
/** Keeps a column with no gain from being ignored, since a bias can still feed it. */
const FLOOR = 0.1;

/**
 * `given`, with weights for the head if it has none and needs them. `schemes` has one for each tensor. Only the
 * formats that always search get weights, which would change the others from llama.cpp's very bytes.
 */
export async function withHeadImportance(
  model: Model,
  schemes: readonly string[],
  given?: Importance,
  signal?: AbortSignal,
): Promise<Importance | undefined> {
  const {
    heads: [index = -1],
    finalNorm = -1,
  } = anatomyOf(model);
  const [head, norm] = [model.tensors[index], model.tensors[finalNorm]];
  if (!head || norm?.dtype !== 'F32' || String(norm.shape) !== String(head.shape.at(-1))) return given;
  const weights = new Map<string, ArrayLike<number>>(given instanceof Map ? given : Object.entries(given ?? {}));
  if (weights.has(head.name) || !formatOf(schemes[index] ?? '')?.searches) return given;
  const squares = (await model.read(norm.name, { signal })).data.map((gain) => gain * gain);
  const mean = squares.reduce((sum, square) => sum + square, 0) / squares.length;
  if (!squares.some((square) => square > OUTLIER_RATIO * mean)) return given;
  return weights.set(
    head.name,
    squares.map((square) => square / mean + FLOOR),
  );
}
