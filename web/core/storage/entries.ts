// How quantized tensors are kept in a safetensors file. docs/formats.md describes the layout.
import { isRecord, sizeOf, toShape } from '../arguments.js';
import type { Engine } from '../engine/engine.js';
import { inWords, QuantscopeError } from '../errors.js';
import { elementBits, formatOf, typeHolding } from '../format-table.js';
import { type Layout, layoutOf } from '../schemes.js';
import type { Packed, Quantized } from '../types.js';
import type { Entry, EntrySpec, Header } from './header.js';

const VERSION_KEY = 'quantscope.version';
const TENSOR_KEY = 'quantscope.tensor:';
const VERSION = '1';
/** A reader of version 1 would bring removed rows back, so a file that has some says that it is of this version. */
const WITH_REMOVED = '2';
export const REMOVED_METADATA = [VERSION_KEY, WITH_REMOVED] as const;

/** Goes once into the metadata of every file that holds a StoredForm. */
export const VERSION_METADATA = [VERSION_KEY, VERSION] as const;

/** Whether a metadata key is one of ours, which must not be carried over from a source file. */
export const isStorageKey = (key: string): boolean => key === VERSION_KEY || key.startsWith(TENSOR_KEY);

export type Part = keyof Packed;

export interface PartSpec extends EntrySpec {
  part: Part;
  byteLength: number;
}

/** One quantized tensor as a file holds it. */
export interface StoredForm {
  layout: Layout;
  /** `data` first. Their lengths add up to a report's `bytes`. */
  entries: PartSpec[];
  metadata: readonly [key: string, value: string];
}

/** By scale type. NumPy has no bf16, E8M0 or E4M3, so those are stored as their bit patterns. */
const SCALE_DTYPES = ['F32', 'F16', 'U16', 'U8', 'U8'];

/**
 * `scheme` has its inferred keys written in (an EncoderJob's layout() has them once it is no longer surveying).
 * `dataBytes` is needed only where the layout has widths.
 */
export function storedForm(
  engine: Engine,
  name: string,
  scheme: string,
  shape: readonly number[],
  dataBytes?: number,
): StoredForm {
  const layout = layoutOf(engine, scheme, shape);
  const spec = (part: Part, suffix: string, dtype: string, dims: readonly number[]): PartSpec => ({
    part,
    name: name + suffix,
    dtype,
    shape: dims,
    byteLength: (sizeOf(dims) * (elementBits(dtype) ?? 0)) / 8,
  });
  // Casts are ordinary tensors, which any tool can load. `keep` of a tensor in memory is f32.
  const whole = typeHolding(layout.scheme === 'keep' ? 'fp32' : layout.scheme);
  const plain = whole?.family === 'cast' && whole.name;
  const scaleDtype = SCALE_DTYPES[layout.scaleType] ?? 'F32';
  const data = plain
    ? spec('data', '', plain, shape)
    : spec('data', '', 'U8', [layout.widths > 0 ? (dataBytes ?? layout.data) : layout.data]);
  const parameters = [
    spec('scales', ':scales', scaleDtype, [layout.scales]),
    spec('offsets', ':offsets', scaleDtype, [layout.offsets]),
    spec('globalScale', ':global_scale', 'F32', [Number(layout.globalScale)]),
    spec('zeroPoints', ':zero_points', 'U8', [Math.ceil((layout.zeroPoints * layout.bits) / 8)]),
    spec('widths', ':widths', 'U8', [layout.widths]),
  ];
  return {
    layout,
    entries: [data, ...parameters.filter(({ byteLength }) => byteLength > 0)],
    metadata: [TENSOR_KEY + name, JSON.stringify({ scheme: layout.scheme, shape })],
  };
}

/** Converts an array through wasm in steps, so that wasm memory does not grow with it. Extra results are dropped. */
function inSteps<In extends Uint8Array | Int32Array | Float32Array, Out extends Uint8Array | Int32Array | Float32Array>(
  items: In,
  step: number,
  out: Out,
  convert: (some: In) => Out,
): Out {
  for (let [first, filled] = [0, 0]; first < items.length; first += step) {
    const converted = convert(items.subarray(first, first + step) as In).subarray(0, out.length - filled);
    out.set(converted, filled);
    filled += converted.length;
  }
  return out;
}
const STEP = 1 << 16;

/** The bytes of one entry, from the whole of that array. */
export function packPart(
  engine: Engine,
  { layout }: StoredForm,
  { part, byteLength }: PartSpec,
  packed: Partial<Packed>,
): Uint8Array {
  if (part === 'data' || part === 'widths') return packed[part] ?? new Uint8Array();
  const bytes: Uint8Array = new Uint8Array(byteLength);
  return engine.call((wasm) => {
    if (part === 'globalScale') return wasm.packScales(Float32Array.of(packed.globalScale ?? 0), 0);
    if (part === 'zeroPoints')
      return inSteps(packed[part] ?? new Int32Array(), STEP, bytes, (some) => wasm.packCodes(some, layout.bits));
    return inSteps(packed[part] ?? new Float32Array(), STEP, bytes, (some) => wasm.packScales(some, layout.scaleType));
  });
}

/** A quantized tensor that a header describes. Plain data. */
export interface SavedTensor {
  name: string;
  shape: readonly number[];
  layout: Layout;
  /** `data` first. */
  entries: (Entry & { part: Part })[];
}

function savedTensor(engine: Engine, name: string, json: string, entries: ReadonlyMap<string, Entry>): SavedTensor {
  const described: unknown = JSON.parse(json);
  if (!isRecord(described) || typeof described.scheme !== 'string') throw new Error('its metadata has no scheme');
  const shape = toShape(described.shape);
  const form = storedForm(engine, name, described.scheme, shape, entries.get(name)?.byteLength);
  const found = form.entries.map((wanted) => {
    const entry = entries.get(wanted.name);
    const inFull = (spec: EntrySpec) => `${spec.dtype} [${spec.shape.join(', ')}]`;
    if (!entry) throw new Error(`the array ${inWords(wanted.name)} is missing`);
    if (inFull(entry) !== inFull(wanted) || (wanted.part === 'data' && entry.byteLength < form.layout.data)) {
      throw new Error(
        `the array ${inWords(wanted.name)} is ${inFull(entry)}, which does not fit ${form.layout.scheme} with shape [${shape.join(', ')}]`,
      );
    }
    return { ...entry, part: wanted.part };
  });
  return { name, shape, layout: form.layout, entries: found };
}

/** The quantized tensors of a file, checked against its entries. A file that is not ours has none. */
export function savedTensors(
  engine: Engine,
  { entries, metadata }: Header,
  file: string,
  { allowRemoved = false } = {},
): SavedTensor[] {
  const version = metadata.get(VERSION_KEY);
  const described = [...metadata].filter(([key]) => key.startsWith(TENSOR_KEY));
  if (version === undefined && described.length === 0) return [];
  if (version === undefined) throw new QuantscopeError('INVALID_FILE', `${file}: the metadata has no ${VERSION_KEY}`);
  if (version === WITH_REMOVED && !allowRemoved)
    throw new QuantscopeError('UNSUPPORTED', `${file} is an index with removed rows; read it with deserialize()`);
  if (version !== VERSION && version !== WITH_REMOVED) {
    throw new QuantscopeError(
      'UNSUPPORTED',
      `${file} has format version ${inWords(version)}, but this quantscope reads up to version ${WITH_REMOVED}; update quantscope`,
    );
  }
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  return described.map(([key, json]) => {
    const name = key.slice(TENSOR_KEY.length);
    try {
      return savedTensor(engine, name, json, byName);
    } catch (cause) {
      if (cause instanceof QuantscopeError && cause.code === 'OUT_OF_MEMORY') throw cause;
      throw new QuantscopeError(
        'INVALID_FILE',
        `${file}: tensor ${JSON.stringify(name)} is damaged: ${(cause as Error).message}`,
        { cause },
      );
    }
  });
}

/** `bytes` has the bytes of each of the tensor's entries, in their order. `data` and `widths` are not copied. */
export function restore(
  engine: Engine,
  { shape, layout, entries }: SavedTensor,
  bytes: readonly Uint8Array[],
): Quantized {
  const q: Quantized = { scheme: layout.scheme, shape: [...shape], data: new Uint8Array() };
  engine.call((wasm) => {
    for (const [index, { part }] of entries.entries()) {
      const stored = bytes[index] ?? new Uint8Array();
      if (part === 'data' || part === 'widths') q[part] = stored;
      else if (part === 'globalScale') q[part] = wasm.unpackScales(stored, 0)[0];
      else if (part === 'zeroPoints') {
        const signed = formatOf(layout.scheme)?.signed === true;
        q[part] = inSteps<Uint8Array, Int32Array>(stored, STEP * layout.bits, new Int32Array(layout[part]), (some) =>
          wasm.unpackCodes(some, layout.bits, signed),
        );
      } else {
        q[part] = inSteps<Uint8Array, Float32Array>(stored, STEP, new Float32Array(layout[part]), (some) =>
          wasm.unpackScales(some, layout.scaleType),
        );
      }
    }
  });
  return q;
}
