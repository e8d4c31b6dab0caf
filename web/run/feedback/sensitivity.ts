// What the backward pass found, joined over the batches.
import { sum } from '../../core/arguments.js';
import type { Recorded } from '../tasks.js';

/** One input, and the matrices that read it. */
export interface SensitiveInput {
  names: string[];
  /** How much an error matters at each token. */
  weights: Float32Array;
  /** For each matrix: the mean square of its weights, times its share of that. Each row counts as much as it matters. */
  powers: number[];
  /** For the token embedding and the head, whose turn does not come in the layers: the input itself, in parts. */
  rows?: Float32Array[];
}

export type Backward = Omit<Recorded, 'inputs'>;

function joined(parts: readonly Float32Array[]): Float32Array {
  const all = new Float32Array(sum(parts.map(({ length }) => length)));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}

/** In the order of the forward pass. A tied embedding has the inputs of both its uses. */
export function sensitiveInputs(batches: readonly Backward[], hasHead: boolean): SensitiveInput[] {
  const last = (batches[0]?.sensitivities.length ?? 0) - 1;
  const uses = new Map<string, { found: Backward['sensitivities']; rows: Float32Array[] }>();
  for (let index = last; index >= 0; index--) {
    for (const { sensitivities, headInputs, embeddingGradients } of batches) {
      const found = sensitivities[index] as Backward['sensitivities'][number];
      const use = uses.get(String(found.names)) ?? { found: [], rows: [] };
      uses.set(String(found.names), use);
      use.found.push(found);
      if (index === last) use.rows.push(embeddingGradients);
      if (index === 0 && hasHead) use.rows.push(headInputs);
    }
  }
  return Array.from(uses.values(), ({ found, rows }) => {
    const weights = joined(found.map(({ squares }) => squares));
    const names = found[0]?.names ?? [];
    const powerOf = (matrix: number) => sum(joined(found.flatMap(({ powers }) => powers[matrix] ?? [])));
    const powers = names.map((_, matrix) => powerOf(matrix) / (sum(weights) || 1));
    return { names, weights, powers, ...(rows.length > 0 && { rows }) };
  });
}
