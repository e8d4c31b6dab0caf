// Puts a tensor's stored bytes into little-endian, row-major order.
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { elementBits } from '../../core/format-table.js';
import { throwIfAborted } from '../../core/signals.js';
import { checkLimit, MAX_STRIDED_BYTES } from '../limits.js';
import { type Cursor, withCursor } from '../sources/cursors.js';
import type { ByteRange } from '../sources/location.js';
import { readBytes, readRanges } from '../sources/read.js';
import type { StoredTensor } from './tensor.js';

const widthOf = (dtype: string): number => (elementBits(dtype) ?? 8) / 8;

/** Any row may draw on all the stored bytes, so they are held until a read reaches the end or the cursor is released. */
async function* readStrided(
  { data, dtype, shape, strides = [], byteLength }: StoredTensor,
  ranges: readonly ByteRange[],
  pieceBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  if (ranges.every(([, length]) => length === 0)) return;
  const { location } = data;
  checkLimit(location.name, data.length, MAX_STRIDED_BYTES, 'bytes that are not in row-major order');
  const engine = await loadModelsEngine();
  const width = widthOf(dtype);
  const begin = async (): Promise<Cursor & { stored: Uint8Array }> => ({
    stored: await readBytes(location, data.offset, data.length, signal),
  });
  yield* withCursor(location, data, begin, function* ({ stored }) {
    let end = 0;
    for (const [start, length] of ranges) {
      end = start + length;
      for (let at = start; at < end; at += pieceBytes) {
        throwIfAborted(signal);
        const piece = new Uint8Array(Math.min(pieceBytes, end - at));
        engine.call((wasm) => wasm.gatherStrided(shape, strides, width, stored, at / width, piece));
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
