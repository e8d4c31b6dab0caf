// Prepared weights: the one kind of result that holds wasm memory.
import { isRecord, isTyped, toTensor } from '../arguments.js';
import { Assembly } from '../assembly.js';
import type { Handle } from '../engine/engine.js';
import type { LibraryEngine, LibraryWasm } from '../engine/library-engine.js';
import { QuantscopeError, wrongArgument } from '../errors.js';
import { dequantize, fixedScales, quantize, toQuantized } from '../quantize.js';
import { layoutOf } from '../schemes.js';
import type { Options, Quantized, Tensor } from '../types.js';
import { toCodes, toIndices } from './arguments.js';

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

/** With arrays of its own, and without `removed` or the keys that are undefined. */
function copyOf({ scheme, shape, data, scales, zeroPoints, offsets, widths, globalScale }: Quantized): Quantized {
  const q: Quantized = { scheme, shape: [...shape], data: data.slice() };
  for (const [key, array] of Object.entries({ scales, zeroPoints, offsets, widths })) {
    if (array) Object.assign(q, { [key]: array.slice() });
  }
  return globalScale === undefined ? q : { ...q, globalScale };
}

/** A matrix's parameters for each column. */
interface Columns {
  parameters: Options;
  /** Whether they may be no more than the stand-ins that `quantize` gives a matrix that is empty or all zeros. */
  areDefaults: boolean;
  /** The columns that held one value, and so have the stand-in scale 1 in place of a range. */
  flat: [column: number, value: number][];
}

function flatColumns(engine: LibraryEngine, q: Quantized): Columns['flat'] {
  const { scales, offsets } = q;
  if (!scales?.includes(1) || fixedScales.has(scales) || q.data.length === 0) return [];
  const { data } = dequantize(engine, q);
  const values = Array.from(scales, (scale, column) => (scale === 1 ? (offsets?.[column] ?? 0) : Number.NaN));
  data.forEach((value, at) => {
    if (value !== values[at % values.length]) values[at % values.length] = Number.NaN;
  });
  return [...values.entries()].filter(([, value]) => !Number.isNaN(value));
}

/** Refuses `append(...rows)`, which would lose all but the first. The index and the array of `forEach` may follow. */
function checkOneArgument(rest: unknown[]): void {
  if (rest.length > 0 && !(typeof rest[0] === 'number' && typeof rest[1] === 'object'))
    throw new QuantscopeError('INVALID_ARGUMENT', 'Give several rows or indices as one list, not as several arguments');
}

function columnsOf(engine: LibraryEngine, q: Quantized): Columns {
  const { scales, zeroPoints, offsets } = q;
  const blank = quantize(engine, { data: [], shape: [0, q.shape.at(-1) ?? 0] }, q.scheme);
  const isDefault = (key: 'scales' | 'zeroPoints' | 'offsets') =>
    q[key]?.every((value, column) => value === blank[key]?.[column]) ?? true;
  return {
    flat: flatColumns(engine, q),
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
  #ranges: Columns | undefined;
  readonly #integers: boolean;
  /** The last matrix without values that set the weights' parameters, which no row could give back. */
  #empty: Quantized | undefined;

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
      this.#put(encoded, () => {});
      this.#rows = encoded.shape[0] ?? 0;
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
  #put(encoded: Quantized, pack: () => void): void {
    const columns = this.#perColumn && !this.#ranges ? columnsOf(this.#engine, encoded) : undefined;
    const empty = encoded.data.length === 0 && (columns || !this.#empty) ? copyOf(encoded) : this.#empty;
    this.#engine.call(pack);
    this.#empty = empty;
    if (!columns || columns.flat.length === this.#columns) return;
    if (!(columns.areDefaults && this.#norms().every((norm) => norm <= 0))) this.#ranges = columns;
  }

  /** A view of wasm memory. A removed row's is negative. */
  #norms(): Float32Array {
    return this.#engine.call(() => this.#live().norms());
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

  get removed(): Int32Array {
    const removed: number[] = [];
    this.#norms().forEach((norm, row) => {
      if (norm < 0) removed.push(row);
    });
    return Int32Array.from(removed);
  }

  append(rows: unknown, ...rest: unknown[]): { clipped: number } {
    checkOneArgument(rest);
    return this.#write(rows);
  }

  replace(indices: unknown, rows: unknown): { clipped: number } {
    const places = toIndices(indices, this.shape[0], 'indices');
    const twice = places
      .slice()
      .sort()
      .find((index, i, sorted) => index === sorted[i + 1]);
    if (twice !== undefined) throw new QuantscopeError('INVALID_ARGUMENT', `indices has ${twice} twice`);
    return this.#write(rows, places);
  }

  remove(indices: unknown, ...rest: unknown[]): void {
    checkOneArgument(rest);
    this.#engine.call(() => this.#live().put(toIndices(indices, this.shape[0], 'indices'), undefined));
  }

  read(indices?: unknown): Tensor {
    return this.#engine.call(() => {
      const [rows, columns] = this.shape;
      const list =
        indices === undefined ? new Int32Array(rows).map((_, row) => row) : toIndices(indices, rows, 'indices');
      const data = new Float32Array(list.length * columns);
      this.#live().read(list, data);
      return { data, shape: typeof indices === 'number' ? [columns] : [list.length, columns] };
    });
  }

  toQuantized(): Quantized {
    return this.#engine.call(() => {
      const { shape, removed } = this;
      const join = (scheme: string) => {
        const layout = layoutOf(this.#engine, scheme, shape);
        const assembly = new Assembly(layout, new Uint8Array(layout.data));
        return this.#live().join(scheme, assembly) ? { scheme, shape, ...assembly.finish() } : undefined;
      };
      let q: Quantized;
      if (shape[0] * shape[1] > 0) q = join(this.#scheme) ?? (join(this.#live().rowScheme()) as Quantized);
      else if (this.#empty?.shape[0] === shape[0]) q = { ...copyOf(this.#empty), scheme: this.#scheme };
      else q = quantize(this.#engine, { data: [], shape }, this.#scheme);
      return removed.length > 0 ? { ...q, removed } : q;
    });
  }

  /** Without `places`, after the last row. */
  #write(rows: unknown, places?: Int32Array): { clipped: number } {
    this.#live();
    const tally = { clipped: 0 };
    let encoded: Quantized | undefined;
    if (!Array.isArray(rows) || rows.length > 0) {
      if (isIntMatrix(rows) && !isQuantized(rows) ? !this.#integers : this.#integers) {
        const expected = this.#integers ? 'an integer matrix' : `floats or a Quantized in ${this.#scheme}`;
        throw wrongArgument('rows', `${expected}, as these weights are`, rows);
      }
      encoded =
        this.#integers || isQuantized(rows) ? toEncoded(this.#engine, rows, 'rows') : this.#quantize(rows, tally);
    }
    const count = encoded?.shape[0] ?? 0;
    if (places && places.length !== count) {
      throw new QuantscopeError(
        'INVALID_SHAPE',
        `There are ${places.length} indices, but the rows are [${encoded?.shape.join(', ') ?? 0}]`,
      );
    }
    if (encoded) this.#put(encoded, () => this.#live().put(places, encoded));
    if (!places) this.#rows += count;
    return tally;
  }

  #quantize(rows: unknown, tally: { clipped: number }): Quantized {
    const { data, shape } = this.#engine.call(() => toTensor(rows, 'rows'));
    checkColumns(shape, this.shape, 'the matrix of new rows');
    const matrix = { data, shape: shape.length === 1 ? [1, ...shape] : shape };
    if (this.#perColumn && !this.#ranges && data.length > 0) {
      throw new QuantscopeError(
        'INVALID_ARGUMENT',
        `Cannot append floats: ${this.#scheme} needs a range for each column, and these weights began with neither a range nor values that differ. Give quantize a range before prepare, or first append a quantized sample of rows`,
      );
    }
    const { parameters, flat = [] } = this.#ranges ?? {};
    const encode = (values: typeof data, count?: typeof tally) =>
      quantize(this.#engine, { ...matrix, data: values }, this.#scheme, parameters, count);
    if (flat.length === 0) return encode(data, tally);
    // Any other value is beyond such a column's range, though the stand-in scale has levels around it.
    const [within, others] = [data.slice(), { clipped: 0 }];
    for (const [column, value] of flat) {
      for (let at = column; at < data.length; at += this.#columns) {
        if (within[at] !== value) tally.clipped++;
        within[at] = value;
      }
    }
    encode(within, others);
    tally.clipped += others.clipped;
    return encode(data);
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
