// The public types of multiplying and searching.
import type { Quantized, Tensor, TensorLike } from '../types.js';

/** 8-bit codes in row-major order. Each stands for `code − zeroPoint`. */
export interface IntMatrix {
  data: Int8Array | Uint8Array;
  shape: readonly number[];
  /** Within the range of the codes' type. The default is 0. */
  zeroPoint?: number;
}

/** `Symbol.dispose` for programs whose TypeScript library declares it, and nothing for the others. */
type Disposal = SymbolConstructor extends { readonly dispose: infer Key extends symbol }
  ? { [key in Key]: () => void }
  : unknown;

/** The index of a row, or a list of them. */
type RowIndices = number | ArrayLike<number>;

/** An [n, k] matrix packed in wasm memory. It is freed by `dispose()`, by `using`, or else when it is collected. */
export type Weights = Disposal & {
  readonly shape: readonly [n: number, k: number];
  readonly scheme: string;
  /** The wasm memory that the rows take. */
  readonly byteLength: number;
  /** The indices of the removed rows, in ascending order. `shape` counts them too. */
  readonly removed: Int32Array;
  /**
   * Adds rows, whose indices follow the last. Floats are quantized in the weights' scheme; with a scale for each
   * column they take the scales that the weights began with, and are clipped to those ranges. `clipped` is how many
   * of the floats lay outside their range. A failed call adds nothing.
   */
  append(rows: Quantized | IntMatrix | TensorLike): { clipped: number };
  /** Puts a row at each index, removed or not, as `append` would add it. A failed call changes nothing. */
  replace(indices: RowIndices, rows: Quantized | IntMatrix | TensorLike): { clipped: number };
  /** Erases rows. No index changes: a removed row is never found, multiplies to 0 and reads as zeros. */
  remove(indices: RowIndices): void;
  /** The decoded values: [k] for one index, [m, k] for a list, and every row without either. */
  read(indices?: RowIndices): Tensor;
  /**
   * All the rows as they are encoded, to `serialize` or to `prepare` elsewhere. Where rows now differ in parameters
   * that the scheme shares between them, the result has the equivalent scheme that does not, such as `axis=0`.
   */
  toQuantized(): Quantized;
  /** Frees the memory. Any later use but another `dispose()` throws `DISPOSED`. */
  dispose(): void;
};

/** One value for every output channel, or one for each. */
export type PerChannel = number | ArrayLike<number>;

/** code = clamp(factor × (sum + bias) + zeroPoint, min, max). Give the factor as `multiplier` and `shift`, or `scale`. */
export type LinearOptions = {
  bias?: PerChannel;
  /** The type of the result. The default is that of `out`, or else of `a`. */
  type?: 'int8' | 'uint8';
  zeroPoint?: number;
  /** The defaults are the ends of the type's range. `min: zeroPoint` is a ReLU. */
  min?: number;
  max?: number;
  out?: Int8Array | Uint8Array;
} & (
  | {
      /** From 0 to 2³¹ − 1: factor = multiplier × 2⁻³¹ × 2^−shift. */
      multiplier: PerChannel;
      /** To the right, from −31 to 31. */
      shift: PerChannel;
      scale?: undefined;
    }
  | {
      /** The factor as a real number, which is rounded to a multiplier and a shift. */
      scale: PerChannel;
      multiplier?: undefined;
      shift?: undefined;
    }
);

export interface SearchOptions {
  /** How many rows to return, at most. */
  k: number;
  /**
   * `l2` and `hamming` are distances, so the best score is the lowest. `hamming` is for `binary` weights alone, and is
   * their default. For other weights the default is `dot`.
   */
  metric?: 'dot' | 'cosine' | 'l2' | 'hamming';
  /**
   * The only rows to score: one list for all the queries, or a list for each. The `indices` that a search of the same
   * number of queries returned count as a list for each. −1 is skipped.
   */
  candidates?: ArrayLike<number> | readonly ArrayLike<number>[];
  /** The rows to consider: a synchronous test of a row's index, or a byte for each row that is 0 to leave it out. */
  filter?: ((index: number) => boolean) | Uint8Array;
}

/**
 * Best first. Of equal scores, the lower index comes first. A batch has the same number of places for each query, one
 * query after another. A query with fewer candidates than another ends in the index −1 and the score NaN.
 */
export interface Matches {
  indices: Int32Array;
  scores: Float32Array;
}

export interface MatmulApi {
  /** Packs [n, k] weights once, inside wasm memory. */
  prepare(w: Quantized | IntMatrix): Weights;
  /** x · wᵀ: [m, k] → [m, n]. Any other leading axes of `x` are kept. */
  matmul(x: TensorLike, w: Quantized | Weights, options?: { out?: Float32Array }): Tensor;
  /** (a − its zero point) · (b − its zero point)ᵀ, exactly. A result outside int32 throws `OVERFLOW`. */
  matmulInt8(
    a: IntMatrix,
    b: IntMatrix | Weights,
    options?: { out?: Int32Array },
  ): { data: Int32Array; shape: readonly number[] };
  /** An integer-only layer: `matmulInt8`, a bias, and gemmlowp's fixed-point rescaling to 8 bits. */
  linearInt8(a: IntMatrix, b: IntMatrix | Weights, options: LinearOptions): Required<IntMatrix>;
  /** The best rows of `w` for a query, or for each row of a matrix of queries. */
  search(query: TensorLike, w: Weights, options: SearchOptions): Matches;
}
