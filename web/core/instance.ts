// The object that load() gives.
import { toChoice, toOptionsRecord } from './arguments.js';
import { calibrator } from './calibration/calibrator.js';
import { choosePath, type LibraryEngine, loadLibraryEngine } from './engine/library-engine.js';
import { matmulApi } from './matmul/multiply.js';
import type { MatmulApi } from './matmul/types.js';
import { compare, stats } from './measure.js';
import { codes, dequantize, quantize } from './quantize.js';
import { formats } from './schemes.js';
import { deserialize, serialize } from './storage/serialize.js';
import type {
  CalibrationMethod,
  Calibrator,
  CalibratorOptions,
  FormatInfo,
  KernelPath,
  Measurement,
  Options,
  Quantized,
  Scheme,
  Schemes,
  Stats,
  Tensor,
  TensorLike,
  Unfit,
} from './types.js';

/** A `Report` whose `error` is known to be a sentence and so never empty, which lets `!report.error` narrow it. */
type Compared = Measurement | (Unfit & { error: `${string} ${string}` });

/** `Uint8Array<ArrayBuffer>`, in words that TypeScript before 5.7 also reads. */
type OwnBytes = ReturnType<Uint8Array['slice']>;

export interface Quantscope extends MatmulApi {
  /** The kernels in use. */
  readonly kernels: KernelPath;
  /** Refuses NaN and infinity. `out` becomes the result's `data`, and must be exactly as long. */
  quantize(x: TensorLike, scheme: Scheme, options?: Options & { out?: Uint8Array }): Quantized;
  dequantize(q: Quantized, options?: { out?: Float32Array }): Tensor;
  /** Unpacked, in logical order. A float format's codes are its bit patterns. */
  codes(q: Quantized): Int32Array;
  /** The histogram has 64 bins by default. */
  stats(x: TensorLike, options?: { bins?: number }): Stats;
  /** One report for each scheme, in order. A scheme that cannot be applied gets an `error`, and the others go on. */
  compare(x: TensorLike, schemes: Schemes, options?: Options): Compared[];
  calibrator(method: CalibrationMethod, options?: CalibratorOptions): Calibrator;
  formats(): FormatInfo[];
  /** A safetensors file that holds this one tensor. */
  serialize(q: Quantized): OwnBytes;
  deserialize(bytes: Uint8Array | ArrayBuffer): Quantized;
}

export interface LoadOptions {
  /** `auto`, the default, takes the fastest that the runtime supports. `scalar` is the reference. */
  kernels?: KernelPath | 'auto';
}

const instances = new Map<LibraryEngine, Quantscope>();

/** Loads the WebAssembly once. Every call for the same kernels gives the same instance. */
export async function load(options?: LoadOptions): Promise<Quantscope> {
  const { kernels = 'auto' } = toOptionsRecord(options, ['kernels']);
  const path = choosePath(toChoice(kernels, ['auto', 'scalar', 'simd', 'relaxed'], 'kernels'));
  const engine = await loadLibraryEngine(path);
  const instance: Quantscope = instances.get(engine) ?? {
    kernels: path,
    ...matmulApi(engine),
    quantize: (x, scheme, given) => quantize(engine, x, scheme, given),
    dequantize: (q, given) => dequantize(engine, q, given),
    codes: (q) => codes(engine, q),
    stats: (x, given) => stats(engine, x, given),
    compare: (x, schemes, given) => compare(engine, x, schemes, given) as Compared[],
    calibrator: (method, given) => calibrator(engine, method, given),
    formats: () => formats(engine),
    serialize: (q) => serialize(engine, q),
    deserialize: (bytes) => deserialize(engine, bytes),
  };
  instances.set(engine, instance);
  return instance;
}
