// What the Tensor view shows. It is apart from the view so that reading a link need not load the view.
import type { Layer } from '../charts/heat.js';
import type { DataSource } from '../compute/protocol.js';
import type { TableState } from '../scheme-table.js';

export interface TensorState extends TableState {
  source: DataSource;
  schemes: readonly string[];
  /** Whether the histogram's counts, and the error charts' errors, are on logarithmic axes. */
  logCounts: boolean;
  logErrors: boolean;
  layer: Layer;
  /** The flat position that is inspected. Without it, the largest error is. */
  focus?: number;
  /** Whether a convolution is taken as a matrix, with a row for each output. */
  matrix?: boolean;
}

export const INITIAL_TENSOR: Omit<TensorState, 'source'> = {
  schemes: ['int8', 'int4', 'int4:axis=0', 'int4:block=32', 'nf4'],
  chosen: 'int4:axis=0',
  billions: 7,
  logCounts: true,
  logErrors: false,
  layer: 'errors',
};

export const PANELS = [
  'summary',
  'table',
  'histogram',
  'heatmap',
  'sorted',
  'error',
  'tradeoff',
  'inspector',
  'code',
] as const;
export type Panel = (typeof PANELS)[number];

/**
 * `outlier` is the slider of the outlier's size, and `tensor` the list of a file's tensors. `options` are the controls
 * within panels, and `save` their PNG and CSV buttons.
 */
export const CONTROLS = ['outlier', 'tensor', 'schemes', 'options', 'save'] as const;
export type Control = (typeof CONTROLS)[number];
