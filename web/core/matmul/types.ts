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

/** An [n, k] matrix packed in wasm memory. It is freed by `dispose()`, by `using`, or else when it is collected. */
export type Weights = Disposal & {
  readonly shape: readonly [n: number, k: number];
  readonly scheme: string;
  /** The wasm memory that the rows take. */
  readonly byteLength: number;
  /**
   * Adds rows, whose indices follow the last. Floats are quantized in the weights' scheme; with a scale for each
   * column they take the scales that the weights began with, and are clipped to those ranges. `clipped` is how many
   * of the floats lay outside their range. A failed call adds nothing.
   */
  append(rows: Quantized | IntMatrix | TensorLike): { clipped: number };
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
  /** The default is `dot`. */
  metric?: 'dot' | 'cosine';
  /** The rows to consider: a synchronous test of a row's index, or a byte for each row that is 0 to leave it out. */
  filter?: ((index: number) => boolean) | Uint8Array;
}

/** Best first. Of equal scores, the lower index comes first. */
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
  /** The rows of `w` that score highest against one query. */
  search(query: TensorLike, w: Weights, options: SearchOptions): Matches;
}
