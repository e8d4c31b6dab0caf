// Where an importance matrix came from, which a GGUF file that is made with it records.
import type { Importance } from '../types/analysis.js';

export interface Origin {
  file?: string;
  /** The path of the calibration text. */
  dataset?: string;
  /** How many pieces of that text were run. */
  chunks?: number;
}

/** For what `readImportance` gave. Weights that a caller made have no entry. */
export const origins = new WeakMap<Importance, Origin>();
