// A protocol buffer as a list of parts, of which only the changed ones are in memory. So its size is known before it is made.
import { PbfWriter } from 'pbf';
import type { Extent, Location } from '../../sources/location.js';
import type { Field } from '../../tensors/onnx-graph.js';

/** One array of a weight, which is encoded only when the stream gets to it. */
export interface Pending {
  name: string;
  array: 'codes' | 'scales' | 'zeros';
  length: number;
}

export type Part = Uint8Array | Extent | Pending;

export const lengthOf = (parts: readonly Part[]): number => parts.reduce((sum, { length }) => sum + length, 0);

function encoded(write: (pbf: PbfWriter) => void): Uint8Array {
  const pbf = new PbfWriter();
  write(pbf);
  return pbf.finish();
}

export const integer = (number: number, value: number) => encoded((pbf) => pbf.writeVarintField(number, value));
export const text = (number: number, value: string) => encoded((pbf) => pbf.writeStringField(number, value));

const heading = (number: number, length: number) =>
  encoded((pbf) => {
    pbf.writeTag(number, 2);
    pbf.writeVarint(length);
  });

/** A field that holds a message, or bytes. */
export const message = (number: number, parts: readonly Part[]): Part[] => [heading(number, lengthOf(parts)), ...parts];

interface Edit {
  start: number;
  end: number;
  parts: readonly Part[];
  /** The message that it is in. */
  parent?: Field;
}

/** Messages may end at the same byte. What is added to the inner one, which starts later, comes first. */
const inOrder = (a: Edit, b: Edit) =>
  a.start - b.start || a.end - b.end || (b.parent?.start ?? -1) - (a.parent?.start ?? -1);

/** Changes to a file's fields. All other bytes are copied, but for the lengths of the messages around the changes. */
export class Splice {
  readonly #location: Location;
  readonly #edits: Edit[] = [];
  /** For each message with a change in it, by how much its own fields have grown. */
  readonly #growth = new Map<Field, number>();

  constructor(location: Location) {
    this.#location = location;
  }

  #edit(edit: Edit): void {
    const { parent } = edit;
    this.#edits.push(edit);
    for (let outer = parent; outer && !this.#growth.has(outer); outer = outer.parent) this.#growth.set(outer, 0);
    if (parent) this.#grow(parent, lengthOf(edit.parts) - (edit.end - edit.start));
  }

  #grow(field: Field, bytes: number): void {
    this.#growth.set(field, (this.#growth.get(field) as number) + bytes);
  }

  copy = ({ start, end }: Pick<Field, 'start' | 'end'>): Extent => ({
    location: this.#location,
    offset: start,
    length: end - start,
  });

  /** There must be no other change inside the field. */
  replace({ start, end, parent }: Field, parts: readonly Part[]): void {
    this.#edit({ start, end, parts, parent });
  }

  prepend(field: Field, parts: readonly Part[]): void {
    this.#edit({ start: field.body, end: field.body, parts, parent: field });
  }

  /** To a message, or else to the file. What is added at one place keeps its order. */
  append(field: Field | undefined, parts: readonly Part[]): void {
    const end = field?.end ?? this.#location.size;
    this.#edit({ start: end, end, parts, parent: field });
  }

  finish(): Part[] {
    // A message's growth is whole only after that of those inside it, which start later.
    const headings = [...this.#growth.keys()]
      .sort((a, b) => b.start - a.start)
      .map((field): Edit => {
        const { number, start, body, end, parent } = field;
        const growth = this.#growth.get(field) as number;
        const parts = [heading(number, end - body + growth)];
        if (parent) this.#grow(parent, growth + lengthOf(parts) - (body - start));
        return { start, end: body, parts };
      });
    const parts: Part[] = [];
    let done = 0;
    for (const edit of [...this.#edits, ...headings].sort(inOrder)) {
      parts.push(this.copy({ start: done, end: edit.start }), ...edit.parts);
      done = edit.end;
    }
    return [...parts, this.copy({ start: done, end: this.#location.size })].filter(({ length }) => length > 0);
  }
}
