// The public types of 'quantscope/element'. They must name nothing from the views, whose libraries are not installed.
import type { QuantscopeError } from '../core/errors.js';
import type { Report, Stats, TensorLike } from '../core/types.js';

type Text = string | null | undefined;
type Words = Text | readonly string[];
type Numeric = Text | number;

export interface QuantScopeResult {
  shape: readonly number[];
  /** Its name, where the tensor is from a file. */
  tensor?: string;
  stats: Stats;
  /** One for each scheme, as `compare` gives them. */
  reports: Report[];
}

export interface QuantScopeEvents {
  'quantscope-result': CustomEvent<QuantScopeResult>;
  'quantscope-error': CustomEvent<QuantscopeError>;
}

/** Each property but `data` sets the attribute of its name, and reads back as that attribute's text or null. */
export interface QuantScopeElement extends HTMLElement {
  /** Takes the place of `values`, `src` and `generator`. After changing the array, set it again. */
  data: TensorLike | Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | Uint32Array | null | undefined;
  values: Text | ArrayLike<number> | readonly ArrayLike<number>[];
  shape: Text | readonly number[];
  src: Text | URL;
  tensor: Text;
  matrix: Numeric;
  generator: Text;
  seed: Numeric;
  shift: Numeric;
  outlier: Numeric;
  outliers: Numeric;
  outlierKind: Text;
  schemes: Words;
  chosen: Text;
  views: Words;
  controls: Words;
  layer: Text;
  log: Words;
  inspect: Numeric;
  billions: Numeric;
  sort: Text;
  lesson: Text;
  setting: Numeric;
  theme: Text;
}

declare global {
  interface HTMLElementTagNameMap {
    'quant-scope': QuantScopeElement;
  }
  interface GlobalEventHandlersEventMap extends QuantScopeEvents {}
}
