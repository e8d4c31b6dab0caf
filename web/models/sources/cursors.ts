// Lets a read carry on where the last one stopped, for data that is costly to enter in the middle.
import type { Extent, Location } from './location.js';

/** What a read has worked out so far. It holds no open file and no signal, so it may wait for any time. */
export interface Cursor {
  /** Frees what the garbage collector would not. */
  release?(): void;
}

/** Of each model. Inputs and labels are read side by side, and a GPTQ weight is three transposed arrays. */
const MOST_KEPT = 3;

/** A model's waiting cursors, the oldest first. */
interface Shelf {
  cursors: Map<object, Cursor>;
  closed: AbortSignal;
}

const shelves = new WeakMap<Location, Shelf>();

function trim({ cursors, closed }: Shelf): void {
  for (const [key, cursor] of cursors) {
    if (cursors.size <= (closed.aborted ? 0 : MOST_KEPT)) return;
    cursors.delete(key);
    cursor.release?.();
  }
}

/** From now until `closed` aborts, reads of these tensors keep their cursors. Those that already do stay as they are. */
export function keepCursors(tensors: readonly { data: Extent }[], closed: AbortSignal): void {
  const shelf: Shelf = { cursors: new Map(), closed };
  for (const { data } of tensors)
    if (shelves.get(data.location)?.closed.aborted !== false) shelves.set(data.location, shelf);
  closed.addEventListener('abort', () => trim(shelf), { once: true });
}

/**
 * Runs `read` with the cursor that waits under `key`, or else a new one. No other read can have it meanwhile. `read`
 * returns whether it stopped short of the data's end, and only then is the cursor kept: never after a failure.
 */
export async function* withCursor<C extends Cursor, Piece>(
  location: Location,
  key: object,
  begin: () => C | Promise<C>,
  read: (cursor: C) => AsyncGenerator<Piece, boolean> | Generator<Piece, boolean>,
): AsyncGenerator<Piece> {
  const shelf = shelves.get(location);
  const waiting = shelf?.cursors.get(key) as C | undefined;
  shelf?.cursors.delete(key);
  const cursor = waiting ?? (await begin());
  let unfinished = false;
  try {
    unfinished = yield* read(cursor);
  } finally {
    if (unfinished && shelf && !shelf.cursors.has(key)) {
      shelf.cursors.set(key, cursor);
      trim(shelf);
    } else cursor.release?.();
  }
}
