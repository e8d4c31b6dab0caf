// The output head's input is a normalised vector times the final norm's gains. Where a few gains stand far out, as in
// GPT-2, their columns cause most of the head's error, and llama-imatrix has no entry for the head to say so.
import type { Importance } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { Choice } from '../writers/choices.js';

const NORM = 'output_norm.weight';
/** The largest squared gain over their mean, above which the gains are used. */
const OUTLIER_RATIO = 16;
/** Keeps a column with no gain from being ignored, since a bias can still feed it. */
const FLOOR = 0.1;

/**
 * `given`, with weights for the head if it has none and needs them. Only the K formats get them: they always search,
 * whereas weights would change the formats that promise llama.cpp's very bytes.
 */
export async function withHeadImportance(
  model: Model,
  choices: readonly Choice[],
  given?: Importance,
  signal?: AbortSignal,
): Promise<Importance | undefined> {
  const named = (wanted: string) => model.tensors.find(({ name }) => name === wanted);
  const [head, norm] = [named('output.weight') ?? named('token_embd.weight'), named(NORM)];
  if (!head || norm?.dtype !== 'F32' || String(norm.shape) !== String(head.shape.at(-1))) return given;
  const weights = new Map<string, ArrayLike<number>>(given instanceof Map ? given : Object.entries(given ?? {}));
  if (weights.has(head.name) || !choices.some(({ name, scheme }) => name === head.name && /^q\d_k/.test(scheme))) {
    return given;
  }
  const squares = (await model.read(NORM, { signal })).data.map((gain) => gain * gain);
  const mean = squares.reduce((sum, square) => sum + square, 0) / squares.length;
  if (!squares.some((square) => square > OUTLIER_RATIO * mean)) return given;
  return weights.set(
    head.name,
    squares.map((square) => square / mean + FLOOR),
  );
}
