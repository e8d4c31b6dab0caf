// Prepared weights: the one kind of result that holds wasm memory.
import { isRecord, isTyped, toTensor } from '../arguments.js';
import type { Handle } from '../engine/engine.js';
import type { LibraryEngine, LibraryWasm } from '../engine/library-engine.js';
import { QuantscopeError, wrongArgument } from '../errors.js';
import { fixedScales, quantize, toQuantized } from '../quantize.js';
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

/** A matrix's parameters for each column. */
interface Columns {
  parameters: Options;
  /** Whether they may be no more than the stand-ins that `quantize` gives a matrix that is empty or all zeros. */
  areDefaults: boolean;
}

function columnsOf(engine: LibraryEngine, q: Quantized): Columns {
  const { scales, zeroPoints, offsets } = q;
  const blank = quantize(engine, { data: [], shape: [0, q.shape.at(-1) ?? 0] }, q.scheme);
  const isDefault = (key: 'scales' | 'zeroPoints' | 'offsets') =>
    q[key]?.every((value, column) => value === blank[key]?.[column]) ?? true;
  return {
    parameters: { scale: scales?.slice(), zeroPoint: zeroPoints?.slice(), offset: offsets?.slice() },
    areDefaults:
      !(scales && fixedScales.has(scales)) && isDefault('scales') && isDefault('zeroPoints') && isDefault('offsets'),
  };
}

export class PreparedWeights {
  readonly #engine: LibraryEngine;
  readonly #scheme: string;
  readonly #columns: number;
  #rows = 0;
  #handle: WeightsHandle | undefined;
  readonly #perColumn: boolean;
  /** What floats are quantized with, where the scheme has parameters for each column. */
  #columnParameters: Options | undefined;
  readonly #integers: boolean;

  constructor(engine: LibraryEngine, value: unknown, what: string) {
    const encoded = toEncoded(engine, value, what);
    this.#engine = engine;
    this.#columns = encoded.shape[1] ?? 0;
    this.#integers = !isQuantized(value);
    const handle = engine.call((wasm) => new wasm.Weights(encoded));
    this.#handle = handle;
    try {
      const { scheme, perColumn, scales } = layoutOf(engine, encoded.scheme, encoded.shape);
      this.#scheme = scheme;
      this.#perColumn = perColumn && scales > 0;
      this.#add(encoded, () => {});
    } catch (error) {
      handle.delete();
      throw error;
    }
    collector.register(this, handle, this);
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

  /** The first matrix that has ranges for its columns sets them for good. Nothing can fail once `pack` has run. */
  #add(encoded: Quantized, pack: () => void): void {
    const columns = this.#perColumn && !this.#columnParameters ? columnsOf(this.#engine, encoded) : undefined;
    this.#engine.call(pack);
    this.#rows += encoded.shape[0] ?? 0;
    if (columns && !(columns.areDefaults && this.#live().allZero())) this.#columnParameters = columns.parameters;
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

  append(rows: unknown): { clipped: number } {
    this.#live();
    const tally = { clipped: 0 };
    if (Array.isArray(rows) && rows.length === 0) return tally;
    if (isIntMatrix(rows) && !isQuantized(rows) ? !this.#integers : this.#integers) {
      const expected = this.#integers ? 'an integer matrix' : `floats or a Quantized in ${this.#scheme}`;
      throw wrongArgument('rows', `${expected}, as these weights are`, rows);
    }
    const encoded =
      this.#integers || isQuantized(rows) ? toEncoded(this.#engine, rows, 'rows') : this.#quantize(rows, tally);
    this.#add(encoded, () => this.#live().append(encoded));
    return tally;
  }

  #quantize(rows: unknown, tally: { clipped: number }): Quantized {
    const { data, shape } = this.#engine.call(() => toTensor(rows, 'rows'));
    checkColumns(shape, this.shape, 'the matrix to append');
    const matrix = { data, shape: shape.length === 1 ? [1, ...shape] : shape };
    if (this.#perColumn && !this.#columnParameters && data.length > 0) {
      throw new QuantscopeError(
        'INVALID_ARGUMENT',
        `Cannot append floats: ${this.#scheme} needs a range for each column, and these weights began with neither values nor a range. Give quantize a range before prepare, or first append a quantized sample of rows`,
      );
    }
    return quantize(this.#engine, matrix, this.#scheme, this.#columnParameters, tally);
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
