// Bytes from a location of any kind.
import { QuantscopeError } from '../../core/errors.js';
import { linkSignals, throwIfAborted } from '../../core/signals.js';
import { damaged } from '../limits.js';
import type { ByteRange, Location } from './location.js';
import { fileSystem, readPath } from './path.js';
import { readUrl } from './url.js';

/** A request to another thread, process or machine is slow to start, so each is large. */
const REQUEST_BYTES = 2 ** 22;
/** In flight at once, to a server or for a Blob. */
const REQUESTS = 4;

function* split(ranges: Iterable<ByteRange>, most: number): Generator<ByteRange> {
  for (const [offset, length] of ranges) {
    for (let done = 0; done < length; done += most) yield [offset + done, Math.min(most, length - done)];
  }
}

async function readBlob(blob: Blob, name: string, offset: number, length: number): Promise<Uint8Array> {
  try {
    const bytes = new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer());
    if (bytes.length === length) return bytes;
    throw new Error('it ended early');
  } catch (error) {
    const problem = 'It may be a folder, or have changed or moved since it was chosen';
    throw new QuantscopeError('IO', `${name} could not be read. ${problem} (${(error as Error).message})`, {
      cause: error,
    });
  }
}

async function* readAhead(
  location: Extract<Location, { kind: 'blob' | 'url' }>,
  requests: Iterator<ByteRange, void>,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const pending: Promise<Uint8Array>[] = [];
  const link = linkSignals(signal);
  function startNext(): void {
    const { done, value } = requests.next();
    if (done) return;
    const read =
      location.kind === 'url'
        ? readUrl(location, ...value, link.signal)
        : readBlob(location.blob, location.name, ...value);
    read.catch(() => {}); // It is awaited in its turn, unless an earlier one fails.
    pending.push(read);
  }
  try {
    for (let i = 0; i < REQUESTS; i++) startNext();
    for (let bytes = await pending.shift(); bytes; bytes = await pending.shift()) {
      startNext();
      yield bytes;
    }
  } finally {
    link.release();
  }
}

async function* readRequests(
  location: Location,
  ranges: readonly ByteRange[],
  pieceBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const large = split(ranges, Math.ceil(REQUEST_BYTES / pieceBytes) * pieceBytes);
  switch (location.kind) {
    case 'path':
      return yield* readPath(location, fileSystem().isMainThread ? large : split(ranges, pieceBytes));
    case 'deflated': {
      const { readDeflated } = await import('./deflated.js');
      return yield* readDeflated(
        location,
        split(ranges, pieceBytes),
        (...range) => readBytes(...range, signal),
        signal,
      );
    }
    case 'bytes':
      for (const [offset, length] of split(ranges, pieceBytes)) {
        if (location.bytes.length !== location.size) {
          throw new QuantscopeError(
            'IO',
            `${location.name}: the buffer was transferred or resized after it was opened`,
          );
        }
        yield location.bytes.subarray(offset, offset + length);
      }
      return;
    default:
      return yield* readAhead(location, large, signal);
  }
}

/**
 * Each range in turn, in pieces of exactly `pieceBytes` but for a range's last. A piece must not be changed, and is
 * valid only until the next is asked for.
 */
export async function* readRanges(
  location: Location,
  ranges: readonly ByteRange[],
  pieceBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  throwIfAborted(signal);
  for (const [offset, length] of ranges) checkRange(location, offset, length);
  for await (const bytes of readRequests(location, ranges, pieceBytes, signal)) {
    for (let done = 0; done < bytes.length; done += pieceBytes) {
      throwIfAborted(signal);
      yield bytes.subarray(done, done + pieceBytes);
    }
  }
}

function checkRange({ name, size }: Location, offset: number, length: number): void {
  if (offset + length > size)
    throw damaged(name, `truncated: it should reach byte ${offset + length}, but has ${size}`);
}

/** One range, in a new array. */
export async function readBytes(
  location: Location,
  offset: number,
  length: number,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  checkRange(location, offset, length);
  return gather(readRanges(location, [[offset, length]], REQUEST_BYTES, signal), new Uint8Array(length));
}

/** Joins the pieces in `bytes`, which they must fill. */
export async function gather(pieces: AsyncIterable<Uint8Array>, bytes: Uint8Array): Promise<Uint8Array> {
  let filled = 0;
  for await (const piece of pieces) {
    bytes.set(piece, filled);
    filled += piece.length;
  }
  return bytes;
}
