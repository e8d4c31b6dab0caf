// A compressed member of a zip file, inflated as it is read.
import { Inflate } from 'fflate';
import { throwIfAborted } from '../../core/signals.js';
import { damaged } from '../limits.js';
import { type Cursor, withCursor } from './cursors.js';
import type { ByteRange, Location } from './location.js';

type Deflated = Extract<Location, { kind: 'deflated' }>;
type ReadBytes = (location: Location, offset: number, length: number) => Promise<Uint8Array>;

/** Deflate expands at most 1032 times, so one step gives at most 17 MB. */
const STEP_BYTES = 2 ** 14;
const MOST_INPUT_BYTES = 2 ** 24;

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
class Inflation {
  /** The latest output, and its place in the member. */
  held: Uint8Array = new Uint8Array(0);
  heldAt = 0;
  private readonly member: Deflated;
  private readonly output: Uint8Array[] = [];
  private readonly inflater = new Inflate((bytes) => this.output.push(bytes));
  private input: Uint8Array = new Uint8Array(0);
  private fetched = 0;
  private sum = 0;

  constructor(member: Deflated) {
    this.member = member;
  }

  private async step(read: ReadBytes): Promise<void> {
    const { name, size, compressed } = this.member;
    if (this.input.length === 0) {
      // Requests start small and grow, because `open` wants only an array's header.
      const length = Math.min(compressed.length - this.fetched, STEP_BYTES + 3 * this.fetched, MOST_INPUT_BYTES);
      if (length === 0) throw damaged(name, `truncated: it unzips to ${this.heldAt} bytes, not ${size}`);
      this.input = await read(compressed.location, compressed.offset + this.fetched, length);
      this.fetched += length;
    }
    try {
      this.inflater.push(this.input.slice(0, STEP_BYTES));
    } catch (error) {
      throw damaged(name, `the compressed data is damaged (${(error as Error).message})`);
    }
    this.input = this.input.subarray(STEP_BYTES);
  }

  /** Replaces `held` with the bytes that follow it. */
  async advance(read: ReadBytes): Promise<void> {
    const { name, size, crc } = this.member;
    this.heldAt += this.held.length;
    while (this.output.length === 0) await this.step(read);
    this.held = this.output.shift() as Uint8Array;
    this.sum = updateCrc(this.sum, this.held);
    const produced = this.heldAt + this.held.length;
    if (produced > size) throw damaged(name, `it unzips to more than the ${size} bytes that the archive states`);
    if (produced === size && this.sum !== crc) throw damaged(name, 'the compressed data is damaged (wrong checksum)');
  }
}

/** A piece that lies before the last one starts the inflating again. */
export function readDeflated(
  location: Deflated,
  pieces: Iterable<ByteRange>,
  read: ReadBytes,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const begin = (): Cursor & { stream: Inflation } => ({ stream: new Inflation(location) });
  return withCursor(location, location, begin, async function* (cursor) {
    let end = 0;
    for (const [offset, length] of pieces) {
      if (offset < cursor.stream.heldAt) cursor.stream = new Inflation(location);
      const { stream } = cursor;
      const piece = new Uint8Array(length);
      end = offset + length;
      for (let filled = 0; ; await stream.advance(read)) {
        throwIfAborted(signal);
        const wanted = stream.held.subarray(offset + filled - stream.heldAt, end - stream.heldAt);
        piece.set(wanted, filled);
        filled += wanted.length;
        if (filled === length) break;
      }
      yield piece;
    }
    return end < location.size;
  });
}
