// Made-up tensors for the views. Not part of the public API.
import type { ToolsEngine } from '../engine/tools-engine.js';

// In the order of the enums in analysis/generator.hpp.
export const DISTRIBUTIONS = ['normal', 'uniform', 'laplace', 'student', 'relu'] as const;
export const OUTLIER_KINDS = ['values', 'rows', 'columns'] as const;

export type Distribution = (typeof DISTRIBUTIONS)[number];

export interface Disturbance {
  columns: number;
  seed: number;
  outliers: number;
  outlierKind: (typeof OUTLIER_KINDS)[number];
  /** In standard deviations for single values, and as a factor for rows and columns. */
  outlierSize: number;
  shift: number;
}

export const lessonValues = (engine: ToolsEngine, outlier: number): Float32Array =>
  engine.call((wasm) => wasm.lessonValues(outlier));

export const drawValues = (
  engine: ToolsEngine,
  distribution: Distribution,
  count: number,
  seed: number,
): Float32Array => engine.call((wasm) => wasm.drawValues(DISTRIBUTIONS.indexOf(distribution), count, seed));

/** A copy of a matrix, with outliers and a shift. */
export function disturb(engine: ToolsEngine, base: Float32Array, how: Disturbance): Float32Array {
  const kind = OUTLIER_KINDS.indexOf(how.outlierKind);
  return engine.call((wasm) =>
    wasm.disturb(base, how.columns, kind, how.outliers, how.outlierSize, how.seed, how.shift),
  );
}
