// Parses the header of one GGUF file. It is not left to @huggingface/gguf, because writing a model back needs each
// entry's bytes as stored, and every count has to be checked against the file's size before anything is allocated.
import {
  checkLimit,
  damaged,
  MAX_HEADER_BYTES,
  MAX_METADATA_VALUES,
  MAX_NESTING,
  MAX_TENSORS,
  quoted,
  unsupported,
} from '../../limits.js';
import type { Input, Location } from '../../sources/location.js';
import { readBytes } from '../../sources/read.js';
import type { GgufEntry } from '../../tensors/contents.js';
import type { MetadataValue } from '../../types/model.js';

export interface GgufTensor {
  name: string;
  /** Outermost axis first. */
  shape: number[];
  type: number;
  /** From the start of the data. */
  offset: number;
}

export interface GgufHeader {
  version: number;
  entries: GgufEntry[];
  tensors: GgufTensor[];
  /** Before the padding. */
  end: number;
}

const STRING = 8;
const ARRAY = 9;

const exactly = (value: bigint): number | string => (Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`);

/** By value type. */
const SCALARS: Record<number, [bytes: number, get: (view: DataView, at: number) => MetadataValue]> = {
  0: [1, (view, at) => view.getUint8(at)],
  1: [1, (view, at) => view.getInt8(at)],
  2: [2, (view, at) => view.getUint16(at, true)],
  3: [2, (view, at) => view.getInt16(at, true)],
  4: [4, (view, at) => view.getUint32(at, true)],
  5: [4, (view, at) => view.getInt32(at, true)],
  6: [4, (view, at) => view.getFloat32(at, true)],
  7: [1, (view, at) => view.getUint8(at) !== 0],
  10: [8, (view, at) => exactly(view.getBigUint64(at, true))],
  11: [8, (view, at) => exactly(view.getBigInt64(at, true))],
  12: [8, (view, at) => view.getFloat64(at, true)],
};

// A token may start with U+FEFF, which is then no byte order mark.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** Reads forward through a header whose length is not stated, fetching little beyond its end. */
class Cursor {
  position = 0;
  /** What is being read, for messages. */
  place = 'the header';
  bytes: Uint8Array;
  view: DataView;
  #loaded: number;
  readonly #location: Location;
  readonly #signal?: AbortSignal;

  constructor({ location, head }: Input, signal?: AbortSignal) {
    this.bytes = head;
    this.view = new DataView(head.buffer, head.byteOffset, head.length);
    this.#loaded = head.length;
    this.#location = location;
    this.#signal = signal;
  }

  has(count: number): boolean {
    return this.position + count <= this.#loaded;
  }

  /** Makes sure that `count` more bytes are here. */
  async need(count: number): Promise<void> {
    if (this.has(count)) return;
    const { name, size } = this.#location;
    const end = this.position + count;
    if (end > size)
      throw damaged(name, `truncated or damaged: ${this.place} needs ${end} bytes, but there are ${size}`);
    checkLimit(name, end, MAX_HEADER_BYTES, `bytes of header, at ${this.place},`);
    const target = Math.min(size, end + Math.min(Math.max(end >> 1, 2 ** 12), 2 ** 20));
    if (target > this.bytes.length) {
      const grown = new Uint8Array(Math.max(target, 2 * this.bytes.length));
      grown.set(this.bytes);
      [this.bytes, this.view] = [grown, new DataView(grown.buffer)];
    }
    this.bytes.set(await readBytes(this.#location, this.#loaded, target - this.#loaded, this.#signal), this.#loaded);
    this.#loaded = target;
  }

  /** Moves on, and returns where it was. */
  skip(count: number): number {
    this.position += count;
    return this.position - count;
  }

  u32(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  u64(): number {
    return this.u32() + this.u32() * 2 ** 32;
  }

  /** Waits only where it must, since a vocabulary has hundreds of thousands. */
  async strings(count: number): Promise<string[]> {
    const strings: string[] = [];
    while (strings.length < count) {
      if (!this.has(8)) await this.need(8 * (count - strings.length));
      const length = this.u64();
      if (!this.has(length)) await this.need(length + 8 * (count - strings.length - 1));
      strings.push(decoder.decode(this.bytes.subarray(this.skip(length), this.position)));
    }
    return strings;
  }
}

export async function readGgufHeader(input: Input, signal?: AbortSignal): Promise<GgufHeader> {
  const file = input.location.name;
  const cursor = new Cursor(input, signal);
  let valueCount = 0;

  async function readValues(type: number, count: number, depth: number): Promise<MetadataValue[]> {
    const scalar = SCALARS[type];
    if (!scalar && type !== STRING && type !== ARRAY) throw damaged(file, `${cursor.place} has unknown type ${type}`);
    valueCount += count;
    checkLimit(file, valueCount, MAX_METADATA_VALUES, `metadata values, at ${cursor.place},`);
    checkLimit(file, depth, MAX_NESTING, `levels of nesting, at ${cursor.place},`);
    await cursor.need(count * (scalar?.[0] ?? 8));
    if (scalar) return Array.from({ length: count }, () => scalar[1](cursor.view, cursor.skip(scalar[0])));
    if (type === STRING) return cursor.strings(count);
    const arrays: MetadataValue[] = [];
    while (arrays.length < count) {
      await cursor.need(12);
      arrays.push(await readValues(cursor.u32(), cursor.u64(), depth + 1));
    }
    return arrays;
  }

  await cursor.need(24);
  cursor.skip(4);
  const version = cursor.u32();
  if (version > 0 && version % 2 ** 24 === 0) {
    throw unsupported(file, "this GGUF is big-endian. Convert it with llama.cpp's gguf_convert_endian.py");
  }
  if (version !== 2 && version !== 3) throw unsupported(file, `this is GGUF version ${version}; 2 and 3 can be read`);
  const [tensorCount, entryCount] = [cursor.u64(), cursor.u64()];
  checkLimit(file, tensorCount, MAX_TENSORS, 'tensors');
  checkLimit(file, entryCount, MAX_TENSORS, 'metadata keys');

  const entries: (Omit<GgufEntry, 'bytes'> & { start: number; end: number })[] = [];
  while (entries.length < entryCount) {
    const start = cursor.position;
    cursor.place = `metadata key ${entries.length + 1} of ${entryCount}`;
    const [key = ''] = await cursor.strings(1);
    cursor.place = `metadata ${quoted(key)}`;
    await cursor.need(4);
    const type = cursor.u32();
    const [value = ''] = await readValues(type, 1, 0);
    entries.push({ key, type, value, start, end: cursor.position });
  }

  const tensors: GgufTensor[] = [];
  while (tensors.length < tensorCount) {
    cursor.place = `the name of tensor ${tensors.length + 1} of ${tensorCount}`;
    const [name = ''] = await cursor.strings(1);
    cursor.place = `tensor ${quoted(name)}`;
    await cursor.need(4);
    const rank = cursor.u32();
    checkLimit(file, rank, MAX_NESTING, `axes, in ${cursor.place},`);
    await cursor.need(8 * rank + 12);
    const shape = Array.from({ length: rank }, () => cursor.u64()).reverse();
    tensors.push({ name, shape, type: cursor.u32(), offset: cursor.u64() });
  }
  return {
    version,
    entries: entries.map(({ start, end, ...entry }) => ({ ...entry, bytes: cursor.bytes.slice(start, end) })),
    tensors,
    end: cursor.position,
  };
}
