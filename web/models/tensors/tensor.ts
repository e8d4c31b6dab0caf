// One tensor as files store it.
import { sizeOf } from '../../core/arguments.js';
import type { SavedTensor } from '../../core/storage/entries.js';
import type { Extent } from '../sources/location.js';
import type { TensorInfo } from '../types/model.js';

/** Rows or flat positions from `start` up to, but not including, `end`. */
export type Span = readonly [start: number, end: number];

/** In the order of C++'s enums. schemes/stored/bit_fields.hpp and patches.hpp have the contracts. */
export const FIELD_ORDERS = ['lowFirst', 'highFirst', 'down', 'downEvenFirst'] as const;
export const OPERATIONS = ['multiply', 'divide', 'add', 'subtract'] as const;

/** Codes in the bytes of one tensor, each of which stands for one of the levels in another. */
export interface FieldsView {
  kind: 'fields';
  sources: readonly [packed: StoredTensor, levels: StoredTensor];
  order: (typeof FIELD_ORDERS)[number];
  bits: number;
  columns: number;
  rowBytes: number;
}

/** One tensor's values, each combined with the operand of its patch. Patches start afresh after `period` rows. */
export interface PatchesView {
  kind: 'patches';
  /** `groups` gives each column's patch, where those of a patch are not neighbours. */
  sources: readonly [values: StoredTensor, operands: StoredTensor, ...groups: StoredTensor[]];
  operation: (typeof OPERATIONS)[number];
  columns: number;
  period: number;
  patch: readonly [rows: number, columns: number];
}

/** Another tensor's values in another order: runs that lie as [any, outer, inner] in it lie as [any, inner, outer] here. */
export interface ReorderedView {
  kind: 'reordered';
  sources: readonly [StoredTensor];
  outer: number;
  inner: number;
  run: number;
}

export type View = FieldsView | PatchesView | ReorderedView;

/** One tensor, and all that reading it takes. It survives structuredClone; send `forWorker(tensor)`. */
export interface StoredTensor extends TensorInfo {
  /** The stored bytes. For a tensor that quantscope saved, only its codes. */
  readonly data: Extent;
  /** Why its values cannot be read, as a sentence. Its bytes can still be copied, unless `byteLength` is unknown (0). */
  readonly unreadable?: string;
  /** Why a copy of its bytes would be of no use, as a sentence. */
  readonly uncopyable?: string;
  /** `readStored` gives little-endian, row-major bytes all the same. */
  readonly bigEndian?: boolean;
  /** Where `data` is not row-major and dense: for each axis, how many elements apart its neighbours are. */
  readonly strides?: readonly number[];
  /** Set if its values are computed from other tensors. `data` is then only the chief of the bytes behind them. */
  readonly view?: View;
  /** On a packed weight: its codes, as the file names and shapes them. They are what is copied if it is kept. */
  readonly entry?: StoredTensor;
  /** On a converted tensor whose source is quantized: the source's `dtype`. */
  readonly quantizedAs?: string;
  /** On a converted tensor: the source's name. */
  readonly convertedFrom?: string;
  /** Set if a matrix is listed with its outputs first, however its architecture usually stores it. */
  readonly outputsFirst?: true;
  /** On codes of 8 bits: set if their quantizer may have used only 7, so that sums of products cannot overflow. */
  readonly maySpareBit?: true;
  /** Set on a graph's own constants, such as shapes and masks. They are not weights. */
  readonly incidental?: true;
  /** On a packed weight's other parts: the weight's name. Keep them if the weight is kept, and drop them otherwise. */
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
export function forWorker(root: StoredTensor): StoredTensor {
  const extents = new Map<Extent, Extent>();
  function lighten(tensor: StoredTensor): StoredTensor {
    const { data, view, entry, saved } = tensor;
    if (!extents.has(data)) extents.set(data, narrowed(data));
    return {
      ...tensor,
      data: extents.get(data) as Extent,
      ...(view && { view: { ...view, sources: view.sources.map(lighten) } as unknown as View }),
      ...(entry && { entry: lighten(entry) }),
      ...(saved && { saved: { ...saved, parts: saved.parts.map(lighten) } }),
    };
  }
  return lighten(root);
}

/** The tensors whose own bytes give this one's values. */
export const leavesOf = (tensor: StoredTensor): StoredTensor[] => tensor.view?.sources.flatMap(leavesOf) ?? [tensor];

/** The entries of a file that are copied if the tensor is kept. */
export const entriesOf = (tensor: StoredTensor): readonly StoredTensor[] =>
  tensor.saved?.parts ?? [tensor.entry ?? tensor];
