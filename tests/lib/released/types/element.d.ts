// The declarations of `quantscope/element` in release 0.1.0. Never update them; see check.ts.
import type { QuantscopeError, Report, Stats, TensorLike } from './core.js';

type Text = string | null | undefined;
type Words = Text | readonly string[];
type Numeric = Text | number;
export interface QuantScopeResult {
  shape: readonly number[];
  tensor?: string;
  stats: Stats;
  reports: Report[];
}
export interface QuantScopeEvents {
  'quantscope-result': CustomEvent<QuantScopeResult>;
  'quantscope-error': CustomEvent<QuantscopeError>;
}
export interface QuantScopeElement extends HTMLElement {
  data: TensorLike | Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | Uint32Array | null | undefined;
  values: Text | ArrayLike<number> | readonly ArrayLike<number>[];
  shape: Text | readonly number[];
  src: Text | URL;
  tensor: Text;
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
  lesson: Text;
  setting: Numeric;
  theme: Text;
}
