import { DISTRIBUTIONS } from '../../views/compute/sources.js';
import { INITIAL_MATMUL, MATMUL_LIMITS, type MatmulState } from '../matmul/state.js';
import type { Tab } from './types.js';

/** The names differ from a generated tensor's, which share the link. */
export const matmulTab: Tab<MatmulState> = {
  label: { en: 'Matmul', zh: '矩阵乘法' },
  usesTensor: true,
  read: (link) => ({
    batch: link.number('batch', MATMUL_LIMITS.batch, INITIAL_MATMUL.batch),
    inputs: link.choice('inputs', DISTRIBUTIONS, INITIAL_MATMUL.inputs),
    spikes: link.number('spikes', MATMUL_LIMITS.spikes, INITIAL_MATMUL.spikes),
    spikeSize: link.number('spikeSize', MATMUL_LIMITS.spikeSize, INITIAL_MATMUL.spikeSize),
  }),
  write: (state) => ({ ...state }),
  load: async () => (await import('../matmul/view.js')).MatmulView,
};
