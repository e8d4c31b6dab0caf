// Puts a tensor's stored bytes into little-endian, row-major order.
import { sizeOf } from '../../core/arguments.js';
import { elementBits } from '../../core/format-table.js';
import type { ByteRange } from '../sources/location.js';
import { inMemory } from '../sources/location.js';
import { readBytes, readRanges } from '../sources/read.js';
import type { StoredTensor } from './tensor.js';

function swapped(bytes: Uint8Array, width: number): Uint8Array {
  const out = new Uint8Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) out[i] = bytes[i ^ (width - 1)] as number;
  return out;
}

function toRowMajor(
  bytes: Uint8Array,
  shape: readonly number[],
  strides: readonly number[],
  width: number,
): Uint8Array {
  const out = new Uint8Array(sizeOf(shape) * width);
  let to = 0;
  function copy(axis: number, from: number): void {
    const [size, step] = [shape[axis] as number, (strides[axis] as number) * width];
    for (let i = 0, at = from; i < size; i++, at += step) {
      if (axis + 1 < shape.length) copy(axis + 1, at);
      else for (let byte = 0; byte < width; byte++) out[to++] = bytes[at + byte] as number;
    }
  }
  if (out.length > 0) copy(0, 0);
  return out;
}

/** As `readRanges`, with offsets from the tensor's start. A strided tensor is held whole meanwhile. */
export async function* readArranged(
  { data, dtype, shape, bigEndian, strides }: StoredTensor,
  ranges: readonly ByteRange[],
  pieceBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const width = (elementBits(dtype) ?? 8) / 8;
  let { location, offset } = data;
  if (strides) {
    const stored = await readBytes(location, offset, data.length, signal);
    [location, offset] = [inMemory(location.name, toRowMajor(stored, shape, strides, width)), 0];
  }
  const placed = ranges.map(([start, length]): ByteRange => [offset + start, length]);
  for await (const piece of readRanges(location, placed, pieceBytes, signal)) {
    yield bigEndian ? swapped(piece, dtype === 'C64' ? width / 2 : width) : piece;
  }
}
