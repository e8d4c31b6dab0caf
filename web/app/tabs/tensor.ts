import { LAYERS } from '../../views/charts/heat.js';
import { COLUMN_NAMES } from '../../views/scheme-table.js';
import { INITIAL_TENSOR, type TensorState } from '../../views/tensor/state.js';
import { readSource, writeSource } from '../links/data-source.js';
import { readTable, writeTable } from '../links/table-state.js';
import type { Tab } from './types.js';

const POSITION = { min: 0, max: Number.MAX_SAFE_INTEGER, step: 1 };

export const tensorTab: Tab<TensorState> = {
  label: { en: 'Tensor', zh: '张量' },
  read(link) {
    // A scheme that cannot be parsed stays in the list, where its row says what is wrong with it.
    const schemes = link.parsed('schemes', INITIAL_TENSOR.schemes, (text) => [...new Set(text.match(/\S+/g))]);
    return {
      source: readSource(link),
      schemes,
      ...readTable(link, schemes, COLUMN_NAMES, INITIAL_TENSOR),
      logCounts: link.flag('logCounts', true),
      logErrors: link.flag('logErrors'),
      layer: link.choice('layer', LAYERS, INITIAL_TENSOR.layer),
      focus: link.number('focus', POSITION, undefined),
    };
  },
  write: (state) => ({
    ...writeSource(state.source),
    schemes: state.schemes.join(' '),
    ...writeTable(state, INITIAL_TENSOR),
    logCounts: state.logCounts ? undefined : false,
    logErrors: state.logErrors || undefined,
    layer: state.layer === INITIAL_TENSOR.layer ? undefined : state.layer,
    focus: state.focus,
  }),
  drop: (state, source) => ({ ...state, source, focus: undefined }),
  load: async () => (await import('../tensor/view.js')).PageTensorView,
};
