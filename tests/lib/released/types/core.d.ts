// The declarations of `quantscope` in release 0.1.0. Never update them; see check.ts.
import type * as Now from 'quantscope';

export type ErrorCode =
  | Now.ErrorCode
  | 'INVALID_ARGUMENT'
  | 'INVALID_SCHEME'
  | 'INVALID_SHAPE'
  | 'INVALID_DATA'
  | 'INVALID_FILE'
  | 'NON_FINITE'
  | 'OVERFLOW'
  | 'OUT_OF_MEMORY'
  | 'DISPOSED'
  | 'NOT_FOUND'
  | 'UNSUPPORTED'
  | 'LIMIT_EXCEEDED'
  | 'BUDGET_TOO_SMALL'
  | 'NETWORK'
  | 'IO'
  | 'ABORTED'
  | 'WASM_UNAVAILABLE'
  | 'INTERNAL';
export declare class QuantscopeError extends Error {
  readonly name = 'QuantscopeError';
  readonly code: ErrorCode;
  constructor(
    code: ErrorCode,
    message: string,
    options?: {
      cause?: unknown;
    },
  );
}
export type KernelPath = Now.KernelPath | 'scalar' | 'simd' | 'relaxed';
export interface Tensor {
  data: Float32Array;
  shape: readonly number[];
}
export type Numbers = Float32Array | Float64Array | readonly number[];
export type TensorLike =
  | {
      data: Numbers;
      shape: readonly number[];
    }
  | {
      data: Numbers;
      dims: readonly number[];
    }
  | Numbers
  | readonly Numbers[];
export interface SchemeObject {
  format: string;
  mode?: 'sym' | 'affine' | 'minmax';
  codes?: 'narrow' | 'wide' | 'full';
  axis?: number;
  block?: number | `${number}x${number}` | readonly [rows: number, columns: number];
  flat?: number;
  tile?: `${number}x${number}` | readonly [rows: number, columns: number];
  scale?: 'f32' | 'f16' | 'bf16' | 'none';
  round?: 'even' | 'away' | 'up' | 'zero';
  fit?: 'peak' | 'mse' | 'kl' | `p${number}`;
  frac?: number;
  tol?: number;
}
export type Scheme = string | SchemeObject;
export type Schemes = Scheme | readonly Scheme[];
export type PerGroup = number | ArrayLike<number>;
export interface Range {
  min: PerGroup;
  max: PerGroup;
}
export interface Options {
  scale?: PerGroup;
  zeroPoint?: PerGroup;
  offset?: PerGroup;
  range?: Range | readonly [min: number, max: number];
  importance?: ArrayLike<number>;
}
export interface Packed {
  data: Uint8Array;
  scales?: Float32Array;
  zeroPoints?: Int32Array;
  offsets?: Float32Array;
  widths?: Uint8Array;
  globalScale?: number;
}
export interface Quantized extends Packed {
  scheme: string;
  shape: readonly number[];
}
export interface Measurement {
  scheme: string;
  bytes: number;
  bitsPerValue: number;
  maxError: number;
  meanError: number;
  rmse: number;
  weightedRmse?: number;
  cosine: number;
  sqnrDb: number | null;
  clipped: number;
  padding: number;
  levels: number;
  levelsUsed: number | null;
  scale?: number;
  fallback?: string;
  error?: undefined;
}
export interface Unfit {
  scheme: string;
  error: string;
  code: ErrorCode;
}
export type Report = Measurement | Unfit;
export interface Histogram {
  min: number;
  max: number;
  counts: number[];
}
export interface Stats {
  count: number;
  min: number;
  max: number;
  mean: number;
  std: number;
  kurtosis: number;
  zeros: number;
  nonFinite: number;
  histogram: Histogram;
}
export interface FormatInfo {
  name: string;
  family:
    | Now.FormatInfo['family']
    | 'integer'
    | 'fixed'
    | 'adaptive'
    | 'cast'
    | 'minifloat'
    | 'microscaling'
    | 'codebook'
    | 'gguf';
  bits: number | null;
  bitsPerValue: number | null;
  keys: string[];
  rowMultiple: number;
  fallback?: string;
  example: string;
  summary: string;
}
export type CalibrationMethod = 'minmax' | 'average' | 'ema' | 'mse' | 'kl' | `p${number}`;
export interface CalibratorState {
  format: 'quantscope-calibrator';
  version: number;
  [key: string]: unknown;
}
export interface CalibratorOptions {
  axis?: number;
  decay?: number;
  state?: CalibratorState | string;
}
export interface Calibrator {
  observe(batch: TensorLike): void;
  range(scheme: Scheme): Range;
  state(): CalibratorState;
}
export interface IntMatrix {
  data: Int8Array | Uint8Array;
  shape: readonly number[];
  zeroPoint?: number;
}
type Disposal = SymbolConstructor extends {
  readonly dispose: infer Key extends symbol;
}
  ? {
      [key in Key]: () => void;
    }
  : unknown;
export type Weights = Disposal & {
  readonly shape: readonly [n: number, k: number];
  readonly scheme: string;
  readonly byteLength: number;
  append(rows: Quantized | IntMatrix | TensorLike): void;
  dispose(): void;
};
export type PerChannel = number | ArrayLike<number>;
export type LinearOptions = {
  bias?: PerChannel;
  type?: 'int8' | 'uint8';
  zeroPoint?: number;
  min?: number;
  max?: number;
  out?: Int8Array | Uint8Array;
} & (
  | {
      multiplier: PerChannel;
      shift: PerChannel;
      scale?: undefined;
    }
  | {
      scale: PerChannel;
      multiplier?: undefined;
      shift?: undefined;
    }
);
export interface SearchOptions {
  k: number;
  metric?: 'dot' | 'cosine';
  filter?: ((index: number) => boolean) | Uint8Array;
}
export interface Matches {
  indices: Int32Array;
  scores: Float32Array;
}
export interface MatmulApi {
  prepare(w: Quantized | IntMatrix): Weights;
  matmul(
    x: TensorLike,
    w: Quantized | Now.Weights,
    options?: {
      out?: Float32Array;
    },
  ): Tensor;
  matmulInt8(
    a: IntMatrix,
    b: IntMatrix | Now.Weights,
    options?: {
      out?: Int32Array;
    },
  ): {
    data: Int32Array;
    shape: readonly number[];
  };
  linearInt8(a: IntMatrix, b: IntMatrix | Now.Weights, options: LinearOptions): Required<IntMatrix>;
  search(query: TensorLike, w: Now.Weights, options: SearchOptions): Matches;
}
export interface Quantscope extends MatmulApi {
  readonly kernels: KernelPath;
  quantize(
    x: TensorLike,
    scheme: Scheme,
    options?: Options & {
      out?: Uint8Array;
    },
  ): Quantized;
  dequantize(
    q: Quantized,
    options?: {
      out?: Float32Array;
    },
  ): Tensor;
  codes(q: Quantized): Int32Array;
  stats(
    x: TensorLike,
    options?: {
      bins?: number;
    },
  ): Stats;
  compare(x: TensorLike, schemes: Schemes, options?: Options): Report[];
  calibrator(method: CalibrationMethod, options?: CalibratorOptions): Calibrator;
  formats(): FormatInfo[];
  serialize(q: Quantized): Uint8Array;
  deserialize(bytes: Uint8Array | ArrayBuffer): Quantized;
}
export interface LoadOptions {
  kernels?: KernelPath | 'auto';
}
export declare function load(options?: LoadOptions): Promise<Quantscope>;
