// The safetensors header, both ways. A file is an 8-byte length, that much JSON, then the tensors' bytes with no gaps.
import { isRecord, sizeOf } from '../arguments.js';
import { inWords, QuantscopeError } from '../errors.js';
import { elementBits } from '../format-table.js';

export const MAX_HEADER_BYTES = 100_000_000;
export const MAX_TENSORS = 1_000_000;
export const MAX_NESTING = 32;

export interface EntrySpec {
  name: string;
  dtype: string;
  shape: readonly number[];
}

export interface Entry extends EntrySpec {
  /** From the start of the file. */
  offset: number;
  byteLength: number;
}

export interface Header {
  /** In the order of their bytes. An entry of an unknown dtype has an unchecked length. */
  entries: Entry[];
  /** Their names as the header lists them, but for whole numbers, which come first. */
  listed: string[];
  metadata: Map<string, string>;
  /** How many bytes follow the last tensor. */
  trailing: number;
}

/** Gives the error for a fault in the file. */
type Fault = (message: string, code?: 'LIMIT_EXCEEDED') => QuantscopeError;
const faultIn =
  (file: string): Fault =>
  (message, code) =>
    new QuantscopeError(code ?? 'INVALID_FILE', `${file}: ${message}`);

/** Where the tensors' bytes begin, from the file's first 8 bytes. `parseHeader` needs the file up to there. */
export function headerEnd(start: Uint8Array, fileSize: number, file = 'The safetensors data'): number {
  const fault = faultIn(file);
  if (start.length < 8) throw fault(`truncated: ${start.length} bytes cannot hold a safetensors header`);
  const length = new DataView(start.buffer, start.byteOffset, 8).getBigUint64(0, true);
  if (length > MAX_HEADER_BYTES) {
    throw fault(`the header claims ${length} bytes, over the limit of ${MAX_HEADER_BYTES}`, 'LIMIT_EXCEEDED');
  }
  const end = 8 + Number(length);
  if (end > fileSize) throw fault(`truncated: the header claims ${length} bytes, but the whole file has ${fileSize}`);
  return end;
}

/** Refuses JSON that would cost much memory to parse, before it is parsed. */
export function checkJsonSize(json: string, file: string): void {
  const fault = faultIn(file);
  let [depth, objects, quoted] = [0, 0, false];
  for (let i = 0; i < json.length; i++) {
    const char = json[i];
    if (char === '"') quoted = !quoted;
    else if (quoted) i += char === '\\' ? 1 : 0;
    else if (char === '}' || char === ']') depth--;
    else if (char === '{' || char === '[') {
      if (++depth > MAX_NESTING) throw fault(`nesting is over the limit of ${MAX_NESTING} levels`, 'LIMIT_EXCEEDED');
      // A tensor takes an object and two arrays.
      if (++objects > 3 * MAX_TENSORS + 2) throw fault(`over the limit of ${MAX_TENSORS} tensors`, 'LIMIT_EXCEEDED');
    }
  }
}

const isSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);

function toEntry(name: string, value: unknown, dataStart: number, fault: Fault): Entry {
  const bad = (message: string, code?: 'LIMIT_EXCEEDED') => fault(`tensor ${JSON.stringify(name)} ${message}`, code);
  if (!isRecord(value)) throw bad(`must be an object, but is ${inWords(value)}`);
  const { dtype, shape, data_offsets: offsets } = value;
  if (typeof dtype !== 'string') throw bad('has no dtype');
  if (!isSizes(shape)) throw bad('has no shape of whole numbers from 0');
  if (shape.length > MAX_NESTING) throw bad(`has over the limit of ${MAX_NESTING} axes`, 'LIMIT_EXCEEDED');
  const [begin = 1, end = 0] = isSizes(offsets) && offsets.length === 2 ? offsets : [];
  if (begin > end) throw bad('has no data_offsets of the form [begin, end]');
  const bits = elementBits(dtype);
  if (bits && (sizeOf(shape) * bits) / 8 !== end - begin) {
    throw bad(
      `is ${dtype} [${shape.join(', ')}], which takes ${(sizeOf(shape) * bits) / 8} bytes, but its range holds ${end - begin}`,
    );
  }
  return { name, dtype, shape, offset: dataStart + begin, byteLength: end - begin };
}

function toMetadata(value: unknown, fault: Fault): Map<string, string> {
  if (!isRecord(value)) throw fault(`__metadata__ must be an object, but is ${inWords(value)}`);
  const metadata = new Map<string, string>();
  for (const [key, text] of Object.entries(value)) {
    if (typeof text !== 'string') throw fault(`metadata ${inWords(key)} must be a string, but is ${inWords(text)}`);
    metadata.set(key, text);
  }
  return metadata;
}

/** Parses and checks the header of a file of `fileSize` bytes. `bytes` is the file, at least up to `headerEnd`. */
export function parseHeader(
  bytes: Uint8Array,
  fileSize: number,
  file = 'The safetensors data',
  { allowTrailing = false } = {},
): Header {
  const fault = faultIn(file);
  const dataStart = headerEnd(bytes, fileSize, file);
  let root: unknown;
  try {
    // A copy, because browsers do not decode shared memory.
    const json = new TextDecoder('utf-8', { fatal: true }).decode(new Uint8Array(bytes.subarray(8, dataStart)));
    checkJsonSize(json, file);
    root = JSON.parse(json);
  } catch (error) {
    throw error instanceof QuantscopeError ? error : fault(`the header is not valid JSON: ${(error as Error).message}`);
  }
  if (!isRecord(root)) throw fault(`the header must be a JSON object, but is ${inWords(root)}`);

  const listed = Object.keys(root).filter((name) => name !== '__metadata__');
  const entries = listed
    .map((name) => toEntry(name, root[name], dataStart, fault))
    .sort((a, b) => a.offset - b.offset || a.byteLength - b.byteLength);
  let position = dataStart;
  for (const { name, offset, byteLength } of entries) {
    if (offset !== position) {
      const problem = offset < position ? 'overlaps the one before it' : `follows a gap of ${offset - position} bytes`;
      throw fault(`tensor ${JSON.stringify(name)} ${problem}`);
    }
    position += byteLength;
  }
  const cut = entries.find(({ offset, byteLength }) => offset + byteLength > fileSize);
  if (cut) {
    throw fault(
      `truncated inside tensor ${JSON.stringify(cut.name)}: the header describes ${position} bytes, but there are ${fileSize}`,
    );
  }
  const trailing = fileSize - position;
  if (trailing > 0 && !allowTrailing) throw fault(`${trailing} bytes after the last tensor belong to no tensor`);
  return { entries, listed, metadata: toMetadata(root.__metadata__ ?? {}, fault), trailing };
}

/**
 * The start of a file, padded to 8 bytes. The entries' bytes must follow it in the order given, with no gaps. It lists
 * them in the order of `listed`.
 */
export function encodeHeader(
  entries: readonly (EntrySpec & { byteLength?: number })[],
  metadata: Iterable<readonly [string, string]> = [],
  listed: readonly EntrySpec[] = entries,
): Uint8Array {
  const pairs = Object.fromEntries(metadata);
  const members = Object.keys(pairs).length > 0 ? [`"__metadata__":${JSON.stringify(pairs)}`] : [];
  const names = new Set(['__metadata__']);
  const described = new Map<string, string>();
  let position = 0;
  for (const { name, dtype, shape, byteLength } of entries) {
    if (names.has(name)) {
      throw new QuantscopeError('INVALID_ARGUMENT', `The name ${JSON.stringify(name)} is already taken in this file`);
    }
    names.add(name);
    const end = position + (byteLength ?? (sizeOf(shape) * (elementBits(dtype) ?? Number.NaN)) / 8);
    if (!Number.isSafeInteger(end)) {
      throw new QuantscopeError(
        'INVALID_SHAPE',
        `Tensor ${JSON.stringify(name)}: ${dtype} [${shape.join(', ')}] does not fill whole bytes`,
      );
    }
    described.set(name, `${JSON.stringify(name)}:${JSON.stringify({ dtype, shape, data_offsets: [position, end] })}`);
    position = end;
  }
  for (const { name } of listed) members.push(described.get(name) as string);
  const json = new TextEncoder().encode(`{${members.join(',')}}`);
  const length = Math.ceil(json.length / 8) * 8;
  if (length > MAX_HEADER_BYTES) {
    throw new QuantscopeError('LIMIT_EXCEEDED', `A header of ${length} bytes is over the limit of ${MAX_HEADER_BYTES}`);
  }
  const bytes = new Uint8Array(8 + length).fill(0x20);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(length), true);
  bytes.set(json, 8);
  return bytes;
}
