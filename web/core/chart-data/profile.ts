// Chart data, as the wasm's ProfileJob gives it. Not part of the public API. analysis/profile.hpp has the contracts.
import type { Measurement } from '../types.js';

/** Each cell holds the largest of `rowStep` × `columnStep` values. */
export interface HeatMap {
  rows: number;
  columns: number;
  rowStep: number;
  columnStep: number;
  errors: Float32Array;
  magnitudes: Float32Array;
  /** Empty unless the scheme is adaptive. */
  widths: Float32Array;
  /** The flat position of each cell's largest error, and of its largest magnitude. */
  errorsAt: Float64Array;
  magnitudesAt: Float64Array;
}

/** Up to 32 neighbours of the value at flat `position`, starting at `first`, and that value's grid. */
export interface Inspection {
  position: number;
  first: number;
  bits: number;
  scale: number;
  offset: number;
  zeroPoint: number;
  /** The ends of the grid. 32-bit codes have none. */
  lowest?: number;
  highest?: number;
  /** Empty where there are more than 256. */
  levels: Float32Array;
  values: Float32Array;
  scales: Float32Array;
  scaled: Float32Array;
  codes: Int32Array;
  decoded: Float32Array;
  errors: Float32Array;
}

export interface Profile {
  report: Measurement;
  /** Bits per value in a model of large matrices. */
  modelBits: number;
  /** Absolute errors at evenly spaced ranks, from the largest to the smallest. */
  sorted: Float32Array;
  /** Pairs of a value and its absolute error: the worst of each stretch of the range, in order. */
  byValue: Float32Array;
  heat: HeatMap;
  /** An empty tensor has none. */
  inspection?: Inspection;
}
