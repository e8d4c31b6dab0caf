// What the backward pass found, joined over the batches.
import { sum } from '../../core/arguments.js';
import type { Recorded } from '../tasks.js';

/** One input, and the matrices that read it. */
export interface SensitiveInput {
  names: string[];
  /** Each token's share of the harm of an error. */
  weights: Float32Array;
  /** For each matrix: Σ g² × P over all the tokens, as in network/backward/gradients.hpp. */
  powers: number[];
  /** For the token embedding and the head, whose turn does not come in the layers: the input itself, in parts. */
  rows?: Float32Array[];
}

export type Backward = Omit<Recorded, 'inputs' | 'moments'>;

/** Adds one batch's to the totals. The sums are exact, so they do not depend on the batches. */
export function addMoments(totals: Map<string, Float64Array>, moments: Recorded['moments']): void {
  for (const { name, sums } of moments) {
    const before = totals.get(name);
    totals.set(name, before ? sums.map((each, at) => each + (before[at] as number)) : sums);
  }
}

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
    const names = found[0]?.names ?? [];
    const byMatrix = names.map((_, matrix) => joined(found.flatMap(({ powers }) => powers[matrix] ?? [])));
    const totals = byMatrix.map(sum);
    // Each matrix has an equal say. Else the values, which matter most at a window's first token, would hide the queries.
    const shareAt = (token: number) => sum(byMatrix.map((each, i) => (each[token] as number) / (totals[i] || 1)));
    const weights = Float32Array.from(byMatrix[0] ?? [], (_, token) => shareAt(token) / names.length);
    const weighted = [...weights.keys()].filter((token) => weights[token]);
    // A matrix counts at least as much as it does at the typical token, since another's few huge ones cost it nothing.
    const powers = byMatrix.map((each, i) => {
      const ratios = weighted.map((token) => (each[token] as number) / (weights[token] as number));
      return Math.max(totals[i] as number, sum(ratios) / (ratios.length || 1));
    });
    return { names, weights, powers, ...(rows.length > 0 && { rows }) };
  });
}
