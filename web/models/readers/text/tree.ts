// Parsed lists and objects, in two typed arrays. As JavaScript values they would take many times the text's memory.
import { MAX_TEXT_CELLS, MAX_TEXT_ROWS } from '../../limits.js';
import { tooManyCells } from './compact.js';

export const [NULL, BOOLEAN, NUMBER, WORD, STRING, LIST, OBJECT] = [0, 1, 2, 3, 4, 5, 6] as const;

/** A word that is neither a number nor a constant is a string. */
export type Scalar = number | string | boolean | null;

/** The node that stands for a member that is not there. */
export const ABSENT = 0;

/** Each value may have a name, and each line one value more than it has separators. */
const MAX_NODES = 2 * (MAX_TEXT_CELLS + 2 * MAX_TEXT_ROWS);

/**
 * A node is an index. A list is followed by its items, and an object by each member's name and then its value.
 * A node has 8 bytes: a number, a string's start and end in the text, or a container's length and count of nodes.
 */
export class Tree {
  /** The next node to be added. */
  end = ABSENT + 1;
  readonly #text: string;
  #kinds = new Uint8Array(64);
  #numbers = new Float64Array(64);
  #pairs = new Uint32Array(this.#numbers.buffer);

  constructor(text: string) {
    this.#text = text;
  }

  add(kind: number, number = 0): number {
    if (this.end === this.#kinds.length) {
      if (this.end === MAX_NODES) throw tooManyCells();
      const capacity = Math.min(2 * this.end, MAX_NODES);
      const [kinds, pairs] = [new Uint8Array(capacity), new Uint32Array(2 * capacity)];
      kinds.set(this.#kinds);
      pairs.set(this.#pairs);
      [this.#kinds, this.#pairs, this.#numbers] = [kinds, pairs, new Float64Array(pairs.buffer)];
    }
    this.#kinds[this.end] = kind;
    this.#numbers[this.end] = number;
    return this.end++;
  }

  addText(kind: number, start: number, end: number): number {
    const node = this.add(kind);
    this.#pairs[2 * node] = start;
    this.#pairs[2 * node + 1] = end;
    return node;
  }

  /** Ends a container, which holds every node after it. */
  close(node: number, length: number): void {
    this.#pairs[2 * node] = length;
    this.#pairs[2 * node + 1] = this.end - node;
  }

  /** Makes a list of the `length` items from `node` to the end. */
  wrap(node: number, length: number): void {
    const last = this.add(LIST);
    this.#kinds.copyWithin(node + 1, node, last);
    this.#pairs.copyWithin(2 * node + 2, 2 * node, 2 * last);
    this.#kinds[node] = LIST;
    this.close(node, length);
  }

  kind(node: number): number {
    return this.#kinds[node] as number;
  }

  length(container: number): number {
    return this.#pairs[2 * container] as number;
  }

  /** The node after this one and all that it holds. */
  next(node: number): number {
    return node + (this.kind(node) >= LIST ? (this.#pairs[2 * node + 1] as number) : 1);
  }

  /** A list's items, or the values of an object's members. */
  items(container: number): Uint32Array {
    const names = Number(this.kind(container) === OBJECT);
    const items = new Uint32Array(this.length(container));
    for (let i = 0, node = container + 1; i < items.length; i++) {
      items[i] = node + names;
      node = this.next(node + names);
    }
    return items;
  }

  nameOf(member: number): string {
    return this.scalar(member - 1) as string;
  }

  /** Undefined for a list or an object. */
  scalar(node: number): Scalar | undefined {
    const kind = this.kind(node);
    if (kind === NUMBER) return this.#numbers[node];
    if (kind === BOOLEAN) return this.#numbers[node] === 1;
    if (kind !== WORD && kind !== STRING) return kind === NULL ? null : undefined;
    const text = this.#text.slice(this.#pairs[2 * node], this.#pairs[2 * node + 1]);
    if (kind === WORD || !text.includes('\\')) return text;
    try {
      return JSON.parse(`"${text}"`);
    } catch {
      return text;
    }
  }
}
