// Orders the entries of a safetensors file so that each starts at a multiple of its element's size, which loaders that
// map the file need. The format allows no gaps, so the entries of awkward lengths go last, and wait in memory till then.
import { elementBits } from '../../core/format-table.js';

interface Entry {
  dtype: string;
  byteLength: number;
}

/** An entry that would make more than this wait is made a second time instead. */
const MOST_WAITING_BYTES = 2 ** 26;

/** One encoding or copying of a tensor, which gives all its entries in turn. */
export interface Pass<Slot> {
  slot: Slot;
  /** Its entries that are next in the file. */
  streamed: Entry[];
  /** Its entries to hold for later. */
  held: Entry[];
  /** The held entries, of any tensor, that follow those that were streamed. */
  released: Entry[];
}

/** The entries in the file's order, and the passes that give them so. */
export function arrange<Slot extends { entries: readonly Entry[] }>(slots: readonly Slot[]) {
  const placed = slots.flatMap((slot) =>
    slot.entries.map((entry: Slot['entries'][number], index) => ({ slot, entry, index })),
  );
  const widest = placed.reduce((most, { entry }) => Math.max(most, (elementBits(entry.dtype) ?? 8) / 8), 1);
  /** The alignment that an entry leaves for the next, which is never less than it needs itself. */
  const leaves = ({ byteLength }: Entry) => [8, 4, 2].find((size) => size <= widest && byteLength % size === 0) ?? 1;
  placed.sort((a, b) => leaves(b.entry) - leaves(a.entry));

  const passes: Pass<Slot>[] = [];
  const passOf = new Map<Slot, Pass<Slot>>();
  let [waiting, lastStreamed] = [0, 0];
  for (const { slot, entry, index } of placed) {
    const [current, earlier] = [passes.at(-1), passOf.get(slot)];
    if (current?.slot === slot && current.released.length === 0 && index > lastStreamed) {
      current.streamed.push(entry);
    } else if (current && earlier && waiting + entry.byteLength <= MOST_WAITING_BYTES) {
      earlier.held.push(entry);
      current.released.push(entry);
      waiting += entry.byteLength;
    } else {
      const pass = { slot, streamed: [entry], held: [], released: [] };
      passes.push(pass);
      passOf.set(slot, pass);
    }
    lastStreamed = index;
  }
  return { entries: placed.map(({ entry }) => entry), passes };
}

/** Takes the bytes of each pass in turn, and gives those that are next in the file. */
export class Arranger {
  readonly #waiting = new Map<Entry, Uint8Array[]>();

  /** `bytes` are those from `start` in the tensor's entries, taken together. */
  *take(pass: Pass<{ entries: readonly Entry[] }>, start: number, bytes: Uint8Array): Generator<Uint8Array> {
    let from = -start;
    for (const entry of pass.slot.entries) {
      const part = bytes.subarray(Math.max(from, 0), Math.max(from + entry.byteLength, 0));
      from += entry.byteLength;
      if (part.length === 0) continue;
      // The reader may transfer what it is given, so a part must not share its buffer with another.
      const own = () => (part.length === bytes.length ? part : part.slice());
      if (pass.streamed.includes(entry)) yield own();
      else if (pass.held.includes(entry)) this.#waiting.set(entry, [...(this.#waiting.get(entry) ?? []), own()]);
    }
  }

  *finish({ released }: Pass<unknown>): Generator<Uint8Array> {
    for (const entry of released) {
      yield* this.#waiting.get(entry) ?? [];
      this.#waiting.delete(entry);
    }
  }
}
