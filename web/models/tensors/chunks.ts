// A tensor's values or stored bytes, a bounded piece at a time.
import { sizeOf } from '../../core/arguments.js';
import { bytesOf, type Chunk, valuesIn } from '../../core/engine/jobs.js';
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { storedType } from '../../core/format-table.js';
import { quantize } from '../../core/quantize.js';
import { throwIfAborted } from '../../core/signals.js';
import { quoted } from '../limits.js';
import type { ByteRange } from '../sources/location.js';
import { readArranged } from './byte-order.js';
import { readSaved } from './own-format.js';
import { matrixOf, type Span, type StoredTensor } from './tensor.js';
import { readView, type SourceReader } from './views.js';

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

/** From the last decoding that ran to its end. A new buffer for each slice of a model keeps the collector busy. */
let spare = new Float32Array();

async function* readElements(tensor: StoredTensor, spans: Span[], signal?: AbortSignal): AsyncGenerator<Chunk> {
  const { dtype } = tensor;
  const { blockValues = 1, blockBytes = 1 } = storedType(dtype) ?? {};
  const ranges = spans.map(([start, end]): ByteRange => {
    const firstBlock = Math.floor(start / blockValues);
    return [firstBlock * blockBytes, (Math.ceil(end / blockValues) - firstBlock) * blockBytes];
  });
  const pieces = readArranged(tensor, ranges, (CHUNK_VALUES / blockValues) * blockBytes, signal);
  if (dtype === 'F32' || dtype === 'F16' || dtype === 'BF16') {
    for await (const bytes of pieces) yield { bytes, dtype };
    return;
  }
  const engine = await loadModelsEngine();
  let buffer = spare;
  spare = new Float32Array();
  let [span, done] = [0, 0];
  for await (const bytes of pieces) {
    const [start, end] = spans[span] as Span;
    const first = start - (start % blockValues) + done;
    const count = (bytes.length / blockBytes) * blockValues;
    if (buffer.length < count) buffer = new Float32Array(count);
    const values = buffer.subarray(0, count);
    engine.call((wasm) => wasm.decodeElements(dtype, bytes, first, values));
    yield { bytes: bytesOf(values.subarray(Math.max(start - first, 0), end - first)), dtype: 'F32' };
    [span, done] = first + count < end ? [span, done + count] : [span + 1, 0];
  }
  spare = buffer;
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

/** Gives the start of `into`, with the chunk's values in it. */
async function widen(chunk: Chunk, into: Float32Array): Promise<Float32Array> {
  const values = into.subarray(0, valuesIn(chunk));
  if (chunk.dtype === 'F32') bytesOf(values).set(chunk.bytes);
  else (await loadModelsEngine()).call((wasm) => wasm.decodeElements(chunk.dtype, chunk.bytes, 0, values));
  return values;
}

const sourceReader = (signal?: AbortSignal): SourceReader => ({
  pieceValues: CHUNK_VALUES,
  signal,
  values: (tensor, span) => readValues(tensor, { values: span && [span], signal }),
  async *pieces(tensor, ...spans) {
    let buffer = new Float32Array();
    for await (const chunk of readChunks(tensor, { values: spans, signal })) {
      if (buffer.length < valuesIn(chunk)) buffer = new Float32Array(valuesIn(chunk));
      yield widen(chunk, buffer);
    }
  },
});

/** The values in order. No chunk is empty, and none spans two ranges. Other dtypes are decoded to F32. */
export async function* readChunks(tensor: StoredTensor, options: ChunkOptions = {}): AsyncGenerator<Chunk> {
  const { signal } = options;
  try {
    throwIfAborted(signal);
    checkReadable(tensor);
    const spans = spansOf(tensor, options);
    const { view, saved } = tensor;
    const computed = view ? readView(view, spans, sourceReader(signal)) : saved && readSaved(saved, spans, signal);
    if (!computed) return yield* readElements(tensor, spans, signal);
    for await (const values of computed) {
      throwIfAborted(signal);
      yield { bytes: bytesOf(values), dtype: 'F32' };
    }
  } catch (error) {
    throw inTensor(tensor.name, error);
  }
}

/** The same values in one array. */
export async function readValues(tensor: StoredTensor, options: ChunkOptions = {}): Promise<Float32Array> {
  checkReadable(tensor);
  const values = new Float32Array(spansOf(tensor, options).reduce((sum, [start, end]) => sum + end - start, 0));
  let filled = 0;
  for await (const chunk of readChunks(tensor, options)) filled += (await widen(chunk, values.subarray(filled))).length;
  return values;
}

/** A converted tensor has no bytes of its own. Its values all fit its dtype, which is a float type, so none changes. */
async function* narrowed(tensor: StoredTensor, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  const engine = await loadModelsEngine();
  const { format } = storedType(tensor.dtype) ?? {};
  for await (const values of sourceReader(signal).pieces(tensor, [0, sizeOf(tensor.shape)])) {
    yield tensor.dtype === 'F32' ? bytesOf(values.slice()) : quantize(engine, values, format).data;
  }
}

/**
 * The `byteLength` stored bytes, little-endian and row-major, in pieces that the caller may keep or transfer. To
 * copy a tensor, read each of `entriesOf(tensor)`.
 */
export async function* readStored(
  tensor: StoredTensor,
  { signal }: { signal?: AbortSignal } = {},
): AsyncGenerator<Uint8Array> {
  try {
    if (tensor.view && !tensor.entry) return yield* narrowed(tensor, signal);
    if (tensor.byteLength === 0 && sizeOf(tensor.shape) > 0) checkReadable(tensor);
    const pieces = readArranged(
      tensor,
      [[0, tensor.strides ? tensor.byteLength : tensor.data.length]],
      COPY_BYTES,
      signal,
    );
    for await (const piece of pieces) yield new Uint8Array(piece);
  } catch (error) {
    throw inTensor(tensor.name, error);
  }
}
