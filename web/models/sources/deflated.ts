// A compressed member of a zip file, inflated as it is read.
import { Inflate } from 'fflate';
import { QuantscopeError } from '../../core/errors.js';
import { damaged } from '../limits.js';
import type { ByteRange, Location } from './location.js';

type Deflated = Extract<Location, { kind: 'deflated' }>;
type ReadRanges = (location: Location, ranges: ByteRange[], pieceBytes: number) => AsyncIterable<Uint8Array>;

/** Deflate expands at most 1032 times, so one step gives at most 17 MB. */
const STEP_BYTES = 2 ** 14;

// fflate keeps its CRC-32 private, and does not check it.
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function updateCrc(before: number, bytes: Uint8Array): number {
  let crc = ~before;
  for (let i = 0; i < bytes.length; i++) crc = (CRC_TABLE[(crc ^ (bytes[i] as number)) & 255] as number) ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** The member from its start. Its last bytes come only once its length and checksum are known to be right. */
async function* inflate({ name, size, compressed, crc }: Deflated, read: ReadRanges): AsyncGenerator<Uint8Array> {
  const output: Uint8Array[] = [];
  const inflater = new Inflate((bytes) => output.push(bytes));
  let [produced, sum] = [0, 0];
  // The first request is small, because `open` wants only the array's header.
  const first = Math.min(compressed.length, STEP_BYTES);
  for (const range of [[0, first] as const, [first, compressed.length - first] as const]) {
    for await (const input of read(compressed.location, [[compressed.offset + range[0], range[1]]], 64 * STEP_BYTES)) {
      for (let done = 0; done < input.length; done += STEP_BYTES) {
        try {
          inflater.push(new Uint8Array(input.subarray(done, done + STEP_BYTES)));
        } catch (error) {
          if (error instanceof QuantscopeError) throw error;
          throw damaged(name, `the compressed data is damaged (${(error as Error).message})`);
        }
        for (const bytes of output.splice(0)) {
          produced += bytes.length;
          sum = updateCrc(sum, bytes);
          if (produced > size) throw damaged(name, `it unzips to more than the ${size} bytes that the archive states`);
          if (produced === size && sum !== crc) throw damaged(name, 'the compressed data is damaged (wrong checksum)');
          yield bytes;
        }
      }
    }
  }
}

/** A piece that lies before the last one starts the inflating again. */
export async function* readDeflated(
  location: Deflated,
  pieces: Iterable<ByteRange>,
  read: ReadRanges,
): AsyncGenerator<Uint8Array> {
  let stream = inflate(location, read);
  let held: Uint8Array = new Uint8Array(0);
  let heldAt = 0;
  try {
    for (const [offset, length] of pieces) {
      if (offset < heldAt) {
        await stream.return(undefined);
        [stream, held, heldAt] = [inflate(location, read), new Uint8Array(0), 0];
      }
      const piece = new Uint8Array(length);
      for (let filled = 0; ; ) {
        const wanted = held.subarray(offset + filled - heldAt, offset + length - heldAt);
        piece.set(wanted, filled);
        filled += wanted.length;
        if (filled === length) break;
        heldAt += held.length;
        const { done, value } = await stream.next();
        if (done) throw damaged(location.name, `truncated: it unzips to ${heldAt} bytes, not ${location.size}`);
        held = value;
      }
      yield piece;
    }
  } finally {
    await stream.return(undefined);
  }
}
