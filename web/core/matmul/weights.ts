// Prepared weights: the one kind of result that holds wasm memory.
import { isRecord, isTyped, toTensor } from '../arguments.js';
import type { Handle } from '../engine/engine.js';
import type { LibraryEngine, LibraryWasm } from '../engine/library-engine.js';
import { QuantscopeError, wrongArgument } from '../errors.js';
import { quantize, toQuantized } from '../quantize.js';
import { layoutOf } from '../schemes.js';
import type { Options, Quantized } from '../types.js';
import { toCodes } from './arguments.js';

export type WeightsHandle = InstanceType<LibraryWasm['Weights']>;

const collector = new FinalizationRegistry<Handle>((handle) => handle.delete());

const isQuantized = (value: unknown) => isRecord(value) && 'scheme' in value;
const isIntMatrix = (value: unknown) =>
  isRecord(value) && (isTyped(value.data, 'Int8Array') || isTyped(value.data, 'Uint8Array'));

/** An IntMatrix is the Quantized whose scale is 1. */
function toEncoded(engine: LibraryEngine, value: unknown, what: string): Quantized {
  if (isQuantized(value)) return toQuantized(engine, value);
  if (!isIntMatrix(value))
    throw wrongArgument(what, 'a result of quantize, or a matrix of Int8Array or Uint8Array codes', value);
  const { bytes, shape, signed, zeroPoint } = toCodes(value, what);
  const scheme = signed ? 'int8:mode=affine' : 'uint8';
  return { scheme, shape, data: bytes, scales: Float32Array.of(1), zeroPoints: Int32Array.of(zeroPoint) };
}

export class PreparedWeights {
  readonly #engine: LibraryEngine;
  readonly #scheme: string;
  readonly #columns: number;
  #rows = 0;
  #handle: WeightsHandle | undefined;
  /** What floats are quantized with, where the scheme has parameters for each column. */
  #columnParameters: Options | undefined;
  readonly #integers: boolean;

  constructor(engine: LibraryEngine, value: unknown, what: string) {
    const encoded = toEncoded(engine, value, what);
    const handle = engine.call((wasm) => new wasm.Weights(encoded));
    collector.register(this, handle, this);
    this.#engine = engine;
    this.#handle = handle;
    this.#scheme = engine.call(() => handle.scheme());
    this.#columns = encoded.shape[1] ?? 0;
    this.#integers = !isQuantized(value);
    this.#added(encoded);
    // Reactive frameworks leave a frozen object alone, and their proxies could not reach the private fields.
    Object.freeze(this);
  }

  /** The handle of weights that this engine prepared and that are not disposed. */
  static handleOf(weights: PreparedWeights, engine: LibraryEngine): WeightsHandle {
    if (weights.#engine === engine) return weights.#live();
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      'These weights belong to an instance with other kernels; prepare them again on this one',
    );
  }

  #live(): WeightsHandle {
    if (!this.#handle) throw new QuantscopeError('DISPOSED', 'These weights have been disposed');
    return this.#handle;
  }

  #added({ shape, scales, zeroPoints, offsets }: Quantized): void {
    const [rows = 0] = shape;
    if (this.#rows === 0 && rows > 0 && layoutOf(this.#engine, this.#scheme, shape).perColumn) {
      this.#columnParameters = { scale: scales?.slice(), zeroPoint: zeroPoints?.slice(), offset: offsets?.slice() };
    }
    this.#rows += rows;
  }

  get shape(): readonly [number, number] {
    this.#live();
    return [this.#rows, this.#columns];
  }

  get scheme(): string {
    this.#live();
    return this.#scheme;
  }

  get byteLength(): number {
    return this.#engine.call(() => this.#live().bytes());
  }

  append(rows: unknown): void {
    this.#live();
    if (Array.isArray(rows) && rows.length === 0) return;
    if (isIntMatrix(rows) && !isQuantized(rows) ? !this.#integers : this.#integers) {
      const expected = this.#integers ? 'an integer matrix' : `floats or a Quantized in ${this.#scheme}`;
      throw wrongArgument('rows', `${expected}, as these weights are`, rows);
    }
    const encoded = this.#integers || isQuantized(rows) ? toEncoded(this.#engine, rows, 'rows') : this.#quantize(rows);
    this.#engine.call(() => this.#live().append(encoded));
    this.#added(encoded);
  }

  #quantize(rows: unknown): Quantized {
    const { data, shape } = this.#engine.call(() => toTensor(rows, 'rows'));
    checkColumns(shape, this.shape, 'the matrix to append');
    const matrix = { data, shape: shape.length === 1 ? [1, ...shape] : shape };
    return quantize(this.#engine, matrix, this.#scheme, this.#columnParameters);
  }

  dispose(): void {
    collector.unregister(this);
    this.#handle?.delete();
    this.#handle = undefined;
  }

  // Compilers that lower `using` fall back on this symbol where the runtime has none.
  [(Symbol.dispose ?? Symbol.for('Symbol.dispose')) as symbol](): void {
    this.dispose();
  }
}

export function checkColumns(shape: readonly number[], weights: readonly number[], what: string): void {
  if (shape.at(-1) === weights[1]) return;
  throw new QuantscopeError(
    'INVALID_SHAPE',
    `Shape mismatch: ${what} is [${shape.join(', ')}] and the weights are [${weights.join(', ')}], but their last axes must be equal`,
  );
}
