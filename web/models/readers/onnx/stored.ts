// One TensorProto, as a stored tensor.
import { sizeOf } from '../../../core/arguments.js';
import { elementBits } from '../../../core/format-table.js';
import { checkLimit, MAX_NESTING, MAX_ONNX_LISTED_BYTES, quoted } from '../../limits.js';
import { type Extent, inMemory, type Location } from '../../sources/location.js';
import type { ExternalTensor } from '../../tensors/onnx-graph.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { fields, levelsOf } from '../packed/packing.js';
import { whyUnreadable } from '../safetensors.js';
import { DTYPES, TENSOR } from './schema.js';
import type { Wire, WireField } from './wire.js';

/** The widths of the types that safetensors lacks. Those under a byte are packed across the ends of rows. */
const OTHER_BITS: Record<string, number> = { U4: 4, I4: 4, U2: 2, I2: 2, C128: 128 };
const LISTS = [TENSOR.floats, TENSOR.int32s, TENSOR.int64s, TENSOR.doubles, TENSOR.uint64s];
/** Such packed codes are unpacked in runs of this many, whatever their rows. */
const RUN = 4096;
const EXTERNAL = 1;

/** A double cannot hold every 64-bit number. */
const exactly = (varint: Uint8Array) => varint.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);

export function toTensor(name: string, dtype: string, shape: number[], data: Extent): StoredTensor {
  const tensor = { name, dtype, shape, byteLength: data.length, data };
  const bits = OTHER_BITS[dtype] ?? 8;
  if (bits >= 8) return { ...tensor, unreadable: whyUnreadable(dtype) };
  const entry = { ...tensor, dtype: 'U8', shape: [data.length] };
  const levels = levelsOf(bits, (code) => (dtype[0] === 'I' && code >= 2 ** (bits - 1) ? code - 2 ** bits : code));
  return { ...fields(entry, shape, bits, { levels, columns: RUN, rowBytes: (RUN * bits) / 8 }), dtype, entry };
}

export class TensorReader {
  readonly external: ExternalTensor[] = [];
  readonly #wire: Wire;
  readonly #locate: (name: string) => Promise<Location>;
  #listedBytes = 0;

  /** `locate` finds a file of external data. */
  constructor(wire: Wire, locate: (name: string) => Promise<Location>) {
    this.#wire = wire;
    this.#locate = locate;
  }

  /** Floats in one packed list are the bytes of an array already. Any other list is decoded into memory. */
  async fromList(list: readonly WireField[], dtype: string, areVarints: boolean): Promise<Extent> {
    const wire = this.#wire;
    if (!areVarints && list.length === 1) return wire.extent(list[0] as WireField);
    const width = areVarints ? Math.min(Math.ceil((elementBits(dtype) ?? 8) / 8), 8) : 1;
    const most = width * list.reduce((sum, { body, end }) => sum + end - body, 0);
    this.#listedBytes += most;
    checkLimit(wire.location.name, this.#listedBytes, MAX_ONNX_LISTED_BYTES, 'bytes of tensors in lists of numbers');
    const bytes = new Uint8Array(most);
    const view = new DataView(bytes.buffer);
    let length = 0;
    function put(value: number, varint: () => Uint8Array): void {
      if (width === 8) view.setBigUint64(length, exactly(varint()), true);
      else for (let byte = 0; byte < width; byte++) bytes[length + byte] = value >> (8 * byte);
      length += width;
    }
    for (const field of list) {
      if (areVarints) await wire.eachVarint(field, put);
      else {
        bytes.set(await wire.bytes(field), length);
        length += field.end - field.body;
      }
    }
    return { location: inMemory(wire.location.name, bytes.slice(0, length)), offset: 0, length };
  }

  async #fromFile(pointers: readonly WireField[], title: string, needed?: number): Promise<Extent> {
    const wire = this.#wire;
    const settings = new Map<string, string>();
    for (const pointer of pointers.filter(({ number }) => number === TENSOR.external)) {
      const [key, value] = await wire.entry(pointer);
      if (value) settings.set(key, await wire.text(value));
    }
    const name = settings.get('location')?.replace(/^(\.\/)+/, '');
    const numbers = ['offset', 'length'].map((key) => settings.get(key) ?? '0');
    if (!name || !numbers.every((text) => /^\d{1,15}$/.test(text)))
      throw wire.fault(`${title} does not say where its external data is`);
    const location = await this.#locate(name);
    const offset = Number(numbers[0]);
    const length = Number(numbers[1]) || (needed ?? location.size - offset);
    if (length < 0 || offset + length > location.size) {
      const problem = `should reach byte ${offset + length} for ${title}, but has ${location.size}`;
      throw wire.fault(`its data file ${quoted(name)} ${problem}. It may be cut short, or be another model's`);
    }
    return { location, offset, length };
  }

  /** Undefined for strings. */
  async read(message: WireField): Promise<StoredTensor | undefined> {
    const wire = this.#wire;
    const [shape, list, pointers]: [number[], WireField[], WireField[]] = [[], [], []];
    let [name, type, isExternal] = ['', 0, false];
    let raw: WireField | undefined;
    const addAxis = (size: number) => checkLimit(wire.location.name, shape.push(size), MAX_NESTING, 'axes');
    for await (const field of wire.fields(message)) {
      if (field.number === TENSOR.dims) await wire.eachVarint(field, addAxis);
      else if (field.number === TENSOR.type) type = field.value;
      else if (field.number === TENSOR.name) name = await wire.text(field);
      else if (field.number === TENSOR.raw) raw = field;
      else if (LISTS.includes(field.number)) list.push(field);
      else if (field.number === TENSOR.external || field.number === TENSOR.location) pointers.push(field);
      if (field.number === TENSOR.location) isExternal = field.value === EXTERNAL;
    }
    const [dtype, title] = [DTYPES[type] || `type ${type}`, name ? `tensor ${quoted(name)}` : 'a constant'];
    if (dtype === 'STRING') return undefined;
    const described = `${dtype} [${shape.join(', ')}]`;
    if (!shape.every((size) => Number.isSafeInteger(size) && size >= 0))
      throw wire.fault(`${title} is ${described}, which is impossible`);
    const bits = elementBits(dtype) ?? OTHER_BITS[dtype];
    const needed = bits && Math.ceil((sizeOf(shape) * bits) / 8);
    let data: Extent;
    if (isExternal) {
      data = await this.#fromFile(pointers, title, needed);
      this.external.push({ field: message, pointers: raw ? [...pointers, raw] : pointers, data });
    } else if (raw) data = wire.extent(raw);
    else {
      const areFloats = list.every(({ number }) => number === TENSOR.floats || number === TENSOR.doubles);
      data = await this.fromList(list, dtype, !areFloats);
    }
    if (needed !== undefined && data.length !== needed)
      throw wire.fault(`${title} is ${described}, which takes ${needed} bytes, but it has ${data.length}`);
    return toTensor(name, dtype, shape, data);
  }
}
