// The public types of quantizing and measuring.
import type { ErrorCode } from './errors.js';
import type { FormatName } from './wasm/format-table.js';

export type KernelPath = 'scalar' | 'simd' | 'relaxed';

/** Values in row-major order. */
export interface Tensor {
  data: Float32Array;
  shape: readonly number[];
}

export type Numbers = Float32Array | Float64Array | readonly number[];

type Integers = Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array;

/**
 * `{ data, dims }` is the form of ONNX Runtime's and Transformers.js's tensors. Their types do not say what they hold,
 * so one of strings or bigints is refused only when it is passed.
 */
export type TensorLike =
  | { data: Numbers; shape: readonly number[] }
  | { data: Numbers; dims: readonly number[] }
  | { data: Integers; shape: readonly number[]; scheme?: undefined }
  | { data: Integers; dims: readonly number[] }
  | { data: ArrayLike<number | bigint | string>; dims: readonly number[]; type: string }
  | Numbers
  | Integers
  | readonly (Numbers | Integers)[];

/** Any string. An editor offers the names of the formats, which a plain `string` would absorb. */
type Notation = FormatName | (string & {});

/** A scheme as an object: `{ format: 'int4', block: 32 }` is `int4:block=32`. */
export interface SchemeObject {
  format: Notation;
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

/** `name[:key=value,...]`, or the same as an object. */
export type Scheme = Notation | SchemeObject;

/** Schemes in an array, or in one string with spaces between them. */
export type Schemes = Scheme | readonly Scheme[];

/** One value for the whole tensor, or one for each group. */
export type PerGroup = number | ArrayLike<number>;

export interface Range {
  min: PerGroup;
  max: PerGroup;
}

export interface Options {
  scale?: PerGroup;
  zeroPoint?: PerGroup;
  offset?: PerGroup;
  /** The range to cover, in place of the data's own. Values outside it are clipped. */
  range?: Range | readonly [min: number, max: number];
  /** A weight for each column's squared error, used wherever the encoder searches. */
  importance?: ArrayLike<number>;
}

/** The arrays of an encoded tensor. */
export interface Packed {
  data: Uint8Array;
  scales?: Float32Array;
  zeroPoints?: Int32Array;
  offsets?: Float32Array;
  widths?: Uint8Array;
  globalScale?: number;
}

export interface Quantized extends Packed {
  /** Canonical, with inferred keys such as `frac` written in. */
  scheme: string;
  shape: readonly number[];
  /** The rows of a matrix that were removed from an index, in ascending order. They decode to zeros. */
  removed?: Int32Array;
}

/** What a scheme costs on a tensor, from really encoding and decoding every value. */
export interface Measurement {
  scheme: string;
  /** Codes, scales, offsets, zero points, widths and padding, each at its stored size. */
  bytes: number;
  bitsPerValue: number;
  maxError: number;
  meanError: number;
  rmse: number;
  /** The RMSE with each column's squared error weighted by `importance`, where that was given. */
  weightedRmse?: number;
  cosine: number;
  /** Signal to quantization noise, in decibels. Null when nothing was lost. */
  sqnrDb: number | null;
  /** How many values lay outside the range of their group. */
  clipped: number;
  /** The share of the stored codes that are padding, from 0 to 1. */
  padding: number;
  /** The codes that the scheme can reach: 255 for `int8`. */
  levels: number;
  /** The distinct codes that occur. Null for 32-bit codes, which are not counted. */
  levelsUsed: number | null;
  /** Where there is only one. */
  scale?: number;
  /** The scheme that was measured instead, where this one cannot take the shape. */
  fallback?: string;
  error?: undefined;
}

/** A scheme that could not be applied. */
export interface Unfit {
  scheme: string;
  error: string;
  code: ErrorCode;
}

export type Report = Measurement | Unfit;

/** `counts.length` bins of equal width from `min` to `max`; the last bin includes `max`. */
export interface Histogram {
  min: number;
  max: number;
  counts: number[];
}

/** Every figure but `count` and `nonFinite` covers the finite values only, and is 0 if there are none. */
export interface Stats {
  count: number;
  min: number;
  max: number;
  mean: number;
  /** The population standard deviation. */
  std: number;
  /** Excess kurtosis: 0 for a normal distribution, and for constant data. */
  kurtosis: number;
  zeros: number;
  nonFinite: number;
  histogram: Histogram;
}

/** One row of the format table. */
export interface FormatInfo {
  name: string;
  family: 'integer' | 'fixed' | 'adaptive' | 'cast' | 'minifloat' | 'microscaling' | 'codebook' | 'gguf';
  /** Of one code. Null where that varies. */
  bits: number | null;
  /** With the default keys and their scales, on a large matrix. Null where that depends on the values. */
  bitsPerValue: number | null;
  /** The keys that the format takes. */
  keys: string[];
  /** The last axis must be a multiple of this. */
  rowMultiple: number;
  /** The format that `compare` and `write` use where it is not. */
  fallback?: string;
  /** A scheme string that works as it is: the name, with any key that the format requires. */
  example: string;
  summary: string;
}

/** `average` is the mean of each batch's minimum and maximum, and `ema` their exponential moving average. */
export type CalibrationMethod = 'minmax' | 'average' | 'ema' | 'mse' | 'kl' | `p${number}`;

/** Plain JSON. Only `format` and `version` are meant to be read. */
export interface CalibratorState {
  format: 'quantscope-calibrator';
  version: number;
  [key: string]: unknown;
}

export interface CalibratorOptions {
  /** Keeps one range for each index along this axis. */
  axis?: number;
  /** For `ema`: the weight of the past, 0.99 by default. */
  decay?: number;
  /** What `state()` returned, or its JSON text, to carry on from. */
  state?: CalibratorState | string;
}

export interface Calibrator {
  /** A batch that is refused leaves the calibrator as it was. */
  observe(batch: TensorLike): void;
  /** For `quantize`'s `range` option: two numbers, or with `axis` two arrays. */
  range(scheme: Scheme): Range;
  state(): CalibratorState;
}
