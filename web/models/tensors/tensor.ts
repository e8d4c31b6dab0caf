// One tensor as files store it.
import { sizeOf } from '../../core/arguments.js';
import type { SavedTensor } from '../../core/storage/entries.js';
import type { Extent } from '../sources/location.js';
import type { TensorInfo } from '../types/model.js';

/** Rows or flat positions from `start` up to, but not including, `end`. */
export type Span = readonly [start: number, end: number];

/** One tensor, and all that reading it takes. It survives structuredClone; send `forWorker(tensor)`. */
export interface StoredTensor extends TensorInfo {
  /** The stored bytes. For a tensor that quantscope saved, only its codes. */
  readonly data: Extent;
  /** Why its values cannot be read, as a sentence. Its bytes can still be copied, unless `byteLength` is unknown (0). */
  readonly unreadable?: string;
  /** `readStored` gives little-endian, row-major bytes all the same. */
  readonly bigEndian?: boolean;
  /** Where `data` is not row-major and dense: for each axis, how many elements apart its neighbours are. */
  readonly strides?: readonly number[];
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
