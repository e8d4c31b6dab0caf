// A tensor's values or stored bytes, a bounded piece at a time.
import { sizeOf } from '../../core/arguments.js';
import { bytesOf } from '../../core/engine/jobs.js';
import { loadToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { throwIfAborted } from '../../core/signals.js';
import { DTYPE_BITS } from '../../core/storage/header.js';
import { quoted } from '../limits.js';
import { readArranged } from './byte-order.js';
import { ggmlTypeNamed } from './dtypes.js';
import { readSaved } from './own-format.js';
import { type ByteRange, matrixOf, type Span, type StoredTensor } from './tensor.js';

export interface Chunk {
  /** Little-endian, and not always aligned. It must not be changed, and is valid until the next chunk is asked for. */
  bytes: Uint8Array;
  dtype: 'F32' | 'F16' | 'BF16';
}

export interface ChunkOptions {
  /** Only these rows of `matrixOf(shape)`, in the order given. */
  rows?: readonly Span[];
  /** Or only these flat positions. */
  values?: readonly Span[];
  signal?: AbortSignal;
}

/** The most in one chunk: few enough to be still in the cache when they are used, and whole blocks of every type. */
export const CHUNK_VALUES = 2 ** 18;
const COPY_BYTES = 2 ** 22;

/** The fewest values that fill whole bytes. */
function unitOf(dtype: string): { values: number; bytes: number } {
  const bits = DTYPE_BITS.get(dtype);
  if (bits)
    return bits % 8 === 0 ? { values: 1, bytes: bits / 8 } : { values: 8 / (8 - bits), bytes: bits / (8 - bits) };
  const { blockValues = 1, blockBytes = 1 } = ggmlTypeNamed(dtype) ?? {};
  return { values: blockValues, bytes: blockBytes };
}

/** Gives the floats of whole units that start at position `first`. They are valid until its next call. */
async function decoderOf(
  { dtype, shape, scale }: StoredTensor,
  signal?: AbortSignal,
): Promise<(bytes: Uint8Array, first: number, count: number) => Float32Array> {
  const engine = await loadToolsEngine();
  const type = ggmlTypeNamed(dtype);
  const scheme = type && type.blockValues > 1 ? type.scheme : undefined;
  const scales = scale && (await readValues(scale.tensor, { signal }));
  const buffer = new Float32Array(Math.min(CHUNK_VALUES, sizeOf(shape)));
  return (bytes, first, count) => {
    const values = buffer.subarray(0, count);
    engine.call((wasm) => {
      if (scheme) wasm.decode(scheme, [count], { data: bytes }, values, undefined);
      else wasm.decodeElements(dtype, bytes, first, values);
      if (scales) wasm.applyScales([matrixOf(shape)[1], scale.period, ...scale.patch], scales, first, values);
    });
    return values;
  };
}

async function* readElements(tensor: StoredTensor, spans: Span[], signal?: AbortSignal): AsyncGenerator<Chunk> {
  const { dtype } = tensor;
  const unit = unitOf(dtype);
  const ranges = spans.map(([start, end]): ByteRange => {
    const firstUnit = Math.floor(start / unit.values);
    return [firstUnit * unit.bytes, (Math.ceil(end / unit.values) - firstUnit) * unit.bytes];
  });
  const pieces = readArranged(tensor, ranges, (CHUNK_VALUES / unit.values) * unit.bytes, signal);
  if (dtype === 'F32' || dtype === 'F16' || dtype === 'BF16') {
    for await (const bytes of pieces) yield { bytes, dtype };
    return;
  }
  const decode = await decoderOf(tensor, signal);
  let [span, done] = [0, 0];
  for await (const bytes of pieces) {
    const [start, end] = spans[span] as Span;
    const first = start - (start % unit.values) + done;
    const count = (bytes.length / unit.bytes) * unit.values;
    yield {
      bytes: bytesOf(decode(bytes, first, count).subarray(Math.max(start - first, 0), end - first)),
      dtype: 'F32',
    };
    [span, done] = first + count < end ? [span, done + count] : [span + 1, 0];
  }
}

/** The error again, with the tensor's name in front. */
export function inTensor(name: string, error: unknown): QuantscopeError {
  const failure = toQuantscopeError(error);
  const place = `Tensor ${quoted(name)}`;
  if (failure.code === 'ABORTED' || failure.code === 'DISPOSED' || failure.message.startsWith(place)) return failure;
  return new QuantscopeError(failure.code, `${place}: ${failure.message}`, { cause: failure.cause });
}

export function checkReadable({ name, unreadable }: StoredTensor): void {
  if (unreadable) throw new QuantscopeError('UNSUPPORTED', `Tensor ${quoted(name)} cannot be decoded. ${unreadable}`);
}

function spansOf({ shape }: StoredTensor, { rows, values }: ChunkOptions): Span[] {
  const [, columns] = matrixOf(shape);
  const spans = rows?.map(([start, end]): Span => [start * columns, end * columns]) ?? values ?? [[0, sizeOf(shape)]];
  const outside = spans.find(([start, end]) => !(start >= 0 && start <= end && end <= sizeOf(shape)));
  if (outside) throw new QuantscopeError('INVALID_ARGUMENT', `values ${outside.join(' to ')} are out of range`);
  return spans.filter(([start, end]) => end > start);
}

/** The values in order. No chunk is empty, and none spans two ranges. Other dtypes are decoded to F32. */
export async function* readChunks(tensor: StoredTensor, options: ChunkOptions = {}): AsyncGenerator<Chunk> {
  const { signal } = options;
  try {
    throwIfAborted(signal);
    checkReadable(tensor);
    const spans = spansOf(tensor, options);
    if (!tensor.saved) yield* readElements(tensor, spans, signal);
    else
      for await (const values of readSaved(tensor.saved, spans, signal)) yield { bytes: bytesOf(values), dtype: 'F32' };
  } catch (error) {
    throw inTensor(tensor.name, error);
  }
}

/** The same values in one array. */
export async function readValues(tensor: StoredTensor, options: ChunkOptions = {}): Promise<Float32Array> {
  checkReadable(tensor);
  const values = new Float32Array(spansOf(tensor, options).reduce((sum, [start, end]) => sum + end - start, 0));
  let filled = 0;
  for await (const { bytes, dtype } of readChunks(tensor, options)) {
    const part = values.subarray(filled, filled + bytes.length / unitOf(dtype).bytes);
    if (dtype === 'F32') bytesOf(part).set(bytes);
    else (await loadToolsEngine()).call((wasm) => wasm.decodeElements(dtype, bytes, 0, part));
    filled += part.length;
  }
  return values;
}

/**
 * The `byteLength` stored bytes, little-endian and row-major, in pieces that the caller may keep or transfer. For a
 * tensor that quantscope saved, copy each of `saved.parts` instead.
 */
export async function* readStored(
  tensor: StoredTensor,
  { signal }: { signal?: AbortSignal } = {},
): AsyncGenerator<Uint8Array> {
  try {
    if (tensor.byteLength === 0 && sizeOf(tensor.shape) > 0) checkReadable(tensor);
    const pieces = readArranged(tensor, [[0, tensor.data.length]], COPY_BYTES, signal);
    for await (const piece of pieces) yield new Uint8Array(piece);
  } catch (error) {
    throw inTensor(tensor.name, error);
  }
}
