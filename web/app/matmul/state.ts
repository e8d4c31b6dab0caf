// What the Matmul view shows. It is apart from the view so that reading a link need not load the view.
import type { Generator } from '../../views/compute/protocol.js';
import { GENERATOR_LIMITS, type Limits } from '../../views/compute/sources.js';

/** The made-up activations, whose rows are as long as the tensor's. */
export interface MatmulState {
  batch: number;
  inputs: Generator['distribution'];
  /** How many columns are larger than the rest, and how many times. */
  spikes: number;
  spikeSize: number;
}

export const MATMUL_LIMITS = {
  batch: { min: 1, max: 512, step: 1 },
  spikes: GENERATOR_LIMITS.outliers,
  spikeSize: GENERATOR_LIMITS.outlierSize,
} satisfies Record<string, Limits>;

export const INITIAL_MATMUL: MatmulState = {
  batch: 32,
  inputs: 'normal',
  spikes: 0,
  spikeSize: 20,
};
