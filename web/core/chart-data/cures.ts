// The made-up layer of the lessons on cures. Not part of the public API. cpp/quantscope/cures/ has the contracts.

/** A layer, what is done to it, and how it is rounded. */
export interface LayerTrial {
  loudness: number;
  likeness: number;
  smoothing: number;
  rotation: number;
  /** Schemes. Inputs without one stay exact. */
  weights: string;
  inputs?: string;
  priority: number;
  feedback: boolean;
}

/** Errors are RMSEs, as shares of the root mean square of the exact values. */
export interface Damage {
  weights: number;
  outputs: number;
  fromWeights: number;
  fromInputs: number;
  byColumn: Float32Array;
  growth: Float32Array;
  /** Of each channel, after smoothing and rotation. So are the weights' `values`. */
  inputPeaks: Float32Array;
  weightPeaks: Float32Array;
  values: Float32Array;
}
