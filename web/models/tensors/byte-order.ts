// Puts a tensor's stored bytes into little-endian, row-major order.
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { elementBits } from '../../core/format-table.js';
import { throwIfAborted } from '../../core/signals.js';
import { checkLimit, MAX_STRIDED_BYTES } from '../limits.js';
import { type Cursor, withCursor } from '../sources/cursors.js';
import type { ByteRange, Extent } from '../sources/location.js';
import { readBytes, readRanges } from '../sources/read.js';
import type { StoredTensor } from './tensor.js';

const widthOf = (dtype: string): number => (elementBits(dtype) ?? 8) / 8;

/** A transposed matrix that is larger than this is held a band of rows at a time. */
const WHOLE_BYTES = 2 ** 26;
const BAND_BYTES = 2 ** 25;
const PASSING_BYTES = 2 ** 22;

/** Stored bytes, laid out by `shape` and `strides`, that give the row-major bytes from `start` to `end`. */
interface Held {
  stored: Uint8Array;
  shape: readonly number[];
  strides: readonly number[];
  start: number;
  end: number;
}

/** Fills `into` with `count` runs of equal length, which start `step` bytes apart. */
async function readRuns(
  { location, offset }: Extent,
  count: number,
  step: number,
  into: Uint8Array,
  signal?: AbortSignal,
) {
  const run = into.length / count;
  // Only on a disk is a request for each run cheaper than passing over the bytes between them.
  const together = location.kind === 'path' ? 1 : Math.ceil(PASSING_BYTES / step);
  const ranges: ByteRange[] = [];
  for (let first = 0; first < count; first += together)
    ranges.push([offset + first * step, (Math.min(together, count - first) - 1) * step + run]);
  let filled = 0;
  for await (const bytes of readRanges(location, ranges, together * step, signal)) {
    for (let at = 0; at < bytes.length; at += step, filled += run) into.set(bytes.subarray(at, at + run), filled);
  }
}

/** What the row-major byte at `position` needs, and as many of those after it as may be held. It overwrites `last`. */
async function hold(tensor: StoredTensor, position: number, last?: Held, signal?: AbortSignal): Promise<Held> {
  const { data, dtype, shape, strides = [], byteLength } = tensor;
  const [rows = 0, columns = 0] = shape;
  const [down, across = 0] = strides;
  if (data.length <= WHOLE_BYTES || shape.length !== 2 || down !== 1 || across < rows) {
    const stored = await readBytes(data.location, data.offset, data.length, signal);
    return { stored, shape, strides, start: 0, end: byteLength };
  }
  const width = widthOf(dtype);
  const rowBytes = columns * width;
  const most = Math.min(Math.ceil(BAND_BYTES / rowBytes), rows);
  const first = Math.floor(position / rowBytes);
  const count = Math.min(most, rows - first);
  const stored = new Uint8Array(last?.stored.buffer ?? new ArrayBuffer(most * rowBytes), 0, count * rowBytes);
  await readRuns({ ...data, offset: data.offset + first * width }, columns, across * width, stored, signal);
  const start = first * rowBytes;
  return { stored, shape: [count, columns], strides: [1, count], start, end: start + stored.length };
}

/** Any row may draw on all the stored bytes, so they are held until a read reaches the end or the cursor is released. */
async function* readStrided(
  tensor: StoredTensor,
  ranges: readonly ByteRange[],
  pieceBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  if (ranges.every(([, length]) => length === 0)) return;
  const { data, dtype, byteLength } = tensor;
  const { location } = data;
  checkLimit(location.name, data.length, MAX_STRIDED_BYTES, 'bytes that are not in row-major order');
  const engine = await loadModelsEngine();
  const width = widthOf(dtype);
  const begin = (): Cursor & { held?: Held } => ({});
  yield* withCursor(location, data, begin, async function* (cursor) {
    async function fill(piece: Uint8Array, at: number): Promise<void> {
      if (!cursor.held || at < cursor.held.start || at >= cursor.held.end)
        cursor.held = await hold(tensor, at, cursor.held, signal);
      const { stored, shape, strides, start, end } = cursor.held;
      const part = piece.subarray(0, end - at);
      engine.call((wasm) => wasm.gatherStrided(shape, strides, width, stored, (at - start) / width, part));
      if (part.length < piece.length) await fill(piece.subarray(part.length), end);
    }
    let end = 0;
    for (const [start, length] of ranges) {
      end = start + length;
      for (let at = start; at < end; at += pieceBytes) {
        throwIfAborted(signal);
        const piece = new Uint8Array(Math.min(pieceBytes, end - at));
        await fill(piece, at);
        yield piece;
      }
    }
    return end < byteLength;
  });
}

/** As `readRanges`, with offsets from the tensor's start. Ranges and pieces are of whole elements. */
export async function* readArranged(
  tensor: StoredTensor,
  ranges: readonly ByteRange[],
  pieceBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const { data, dtype, bigEndian, strides } = tensor;
  const placed = ranges.map(([start, length]): ByteRange => [data.offset + start, length]);
  const pieces = strides
    ? readStrided(tensor, ranges, pieceBytes, signal)
    : readRanges(data.location, placed, pieceBytes, signal);
  // The two parts of a complex number are swapped each by itself.
  const width = widthOf(dtype) / (dtype === 'C64' ? 2 : 1);
  if (!bigEndian || width <= 1) return yield* pieces;
  const engine = await loadModelsEngine();
  for await (const piece of pieces) yield engine.call((wasm) => wasm.swapBytes(width, piece));
}
