// What an open model is made of, for the code that analyses and writes it. Not exported from the package.
import { sizeOf } from '../../core/arguments.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import type { SavedTensor } from '../../core/storage/entries.js';
import type { MetadataValue, Model, TensorInfo } from '../types/model.js';

/** Where a file's bytes are. Plain data: nothing is held open between reads. */
export type Location = { name: string; size: number } & (
  | { kind: 'bytes'; bytes: Uint8Array }
  | { kind: 'blob'; blob: Blob }
  | { kind: 'path'; path: string; modified: number }
  | { kind: 'url'; url: string; redirected?: string; etag?: string }
  | { kind: 'deflated'; compressed: Extent; crc: number }
);

export type ByteRange = readonly [offset: number, length: number];

/** Rows or flat positions from `start` up to, but not including, `end`. */
export type Span = readonly [start: number, end: number];

export interface Extent {
  location: Location;
  offset: number;
  length: number;
}

/** One tensor, and all that reading it takes. It survives structuredClone; send `forWorker(tensor)`. */
export interface StoredTensor extends TensorInfo {
  /** The stored bytes. For a tensor that quantscope saved, only its codes. */
  readonly data: Extent;
  /** Why its values cannot be read, as a sentence. Its bytes can still be copied, unless `byteLength` is unknown (0). */
  readonly unreadable?: string;
  /** Only in NumPy files. `readStored` gives little-endian, row-major bytes all the same. */
  readonly bigEndian?: boolean;
  readonly columnMajor?: boolean;
  /**
   * On an FP8 weight: the companion that multiplies it, with one value for each patch of rows and columns. Patches
   * start afresh after every `period` rows.
   */
  readonly scale?: { tensor: StoredTensor; patch: readonly [rows: number, columns: number]; period: number };
  /** On such a companion: the weight's name. Keep it as it is if the weight is kept, and drop it otherwise. */
  readonly scaleOf?: string;
  /** On a tensor that quantscope saved, but for a cast: its entries, and its metadata with the version. `dtype` is its scheme. */
  readonly saved?: {
    form: SavedTensor;
    parts: readonly StoredTensor[];
    metadata: readonly (readonly [string, string])[];
  };
}

export interface GgufEntry {
  key: string;
  /** GGUF's value type: 4 is u32, 8 a string, 9 an array, and so on. */
  type: number;
  value: MetadataValue;
  /** The key, the type and the value exactly as stored. */
  bytes: Uint8Array;
}

export interface Contents {
  /** `mixed` is files of several kinds, opened together. */
  container: 'safetensors' | 'gguf' | 'numpy' | 'text' | 'mixed';
  tensors: StoredTensor[];
  /** Without the keys that describe saved tensors. */
  metadata: Map<string, MetadataValue>;
  notices: string[];
  /** In file order. For a split model these are the first file's, `split.*` keys included. */
  gguf?: { version: number; alignment: number; entries: GgufEntry[] };
}

export interface OpenContents extends Contents {
  /** Every file that was opened, shards found beside an index included. */
  files: Location[];
  /** Aborted by `close`. */
  closed: AbortSignal;
}

/** A model has no entry before `open` and null after `close`. */
export const openModels = new WeakMap<Model, OpenContents | null>();

/** `tensors` is in the order of `model.tensors`. Refuses a closed model, and anything that `open` did not give. */
export function contentsOf(model: Model): OpenContents {
  const contents = openModels.get(model);
  if (contents === null) throw new QuantscopeError('DISPOSED', 'The model has been closed');
  if (!contents) throw wrongArgument('model', 'what open() gave', model);
  return contents;
}

/** A tensor as a matrix whose rows run along the last axis. A scalar is 1 × 1. */
export const matrixOf = (shape: readonly number[]): [rows: number, columns: number] => [
  sizeOf(shape.slice(0, -1)),
  shape.at(-1) ?? 1,
];

function narrowed(extent: Extent): Extent {
  const { location, offset, length } = extent;
  if (location.kind === 'deflated') {
    return { ...extent, location: { ...location, compressed: narrowed(location.compressed) } };
  }
  if (location.kind !== 'bytes') return extent;
  const bytes = new Uint8Array(location.bytes.subarray(offset, offset + length));
  return { location: { ...location, bytes, size: length }, offset: 0, length };
}

/** The same tensor, cheap to post: cloning a view of a file in memory would copy the whole file. */
export function forWorker(tensor: StoredTensor): StoredTensor {
  const { scale, saved } = tensor;
  return {
    ...tensor,
    data: narrowed(tensor.data),
    ...(scale && { scale: { ...scale, tensor: forWorker(scale.tensor) } }),
    ...(saved && { saved: { ...saved, parts: saved.parts.map(forWorker) } }),
  };
}
