import { LAYERS } from '../../views/charts/heat.js';
import { COLUMN_NAMES } from '../../views/scheme-table.js';
import { INITIAL_TENSOR, type TensorState } from '../../views/tensor/state.js';
import { readSharedTensor, writeSharedTensor } from '../links/shared-tensor.js';
import { readTable, writeTable } from '../links/table-state.js';
import type { Tab } from './types.js';

const POSITION = { min: 0, max: Number.MAX_SAFE_INTEGER, step: 1 };

export const tensorTab: Tab<TensorState> = {
  label: { en: 'Tensor', zh: '张量' },
  read(link) {
    const shared = readSharedTensor(link);
    return {
      ...shared,
      ...readTable(link, shared.schemes, COLUMN_NAMES, INITIAL_TENSOR),
      logCounts: link.flag('logCounts', true),
      logErrors: link.flag('logErrors'),
      layer: link.choice('layer', LAYERS, INITIAL_TENSOR.layer),
      focus: link.number('focus', POSITION, undefined),
      matrix: link.flag('matrix', true),
    };
  },
  write: (state) => ({
    ...writeSharedTensor(state),
    // The Matmul tab may have removed the chosen scheme.
    ...writeTable({ ...state, chosen: state.schemes.includes(state.chosen) ? state.chosen : '' }, INITIAL_TENSOR),
    logCounts: state.logCounts ? undefined : false,
    logErrors: state.logErrors || undefined,
    layer: state.layer === INITIAL_TENSOR.layer ? undefined : state.layer,
    focus: state.focus,
    matrix: state.matrix ? undefined : false,
  }),
  drop: (state, source) => ({ ...state, source, focus: undefined, matrix: true }),
  load: async () => (await import('../tensor/view.js')).PageTensorView,
};
