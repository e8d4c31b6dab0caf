// The cells of a table. A string for each would take many times the text's memory, so they are read on demand.
import { inWords } from '../../../core/errors.js';
import { isNumber, isWords } from './numbers.js';

/** What a cell holds. `OTHER` is a failed number, such as "1.2.3" or "N/A". */
export const [EMPTY, NUMBER, WORDS, OTHER] = [0, 1, 2, 3] as const;

const kindOf = (cell: string): number =>
  cell === '' ? EMPTY : isNumber(cell) ? NUMBER : isWords(cell) ? WORDS : OTHER;

const QUOTED_CELLS = 40;

/** Rows and columns count from 0, and in messages from 1. A cell past the end of its row is empty. */
export class Grid {
  readonly height: number;
  readonly #read: (row: number, column: number) => string;
  /** For each row, and for the end, the number of cells before it. */
  readonly #starts: Uint32Array;
  readonly #kinds: Uint8Array;

  constructor(height: number, lengthOf: (row: number) => number, read: (row: number, column: number) => string) {
    this.height = height;
    this.#read = read;
    this.#starts = new Uint32Array(height + 1);
    let count = 0;
    for (let row = 0; row < height; row++) this.#starts[row + 1] = count += lengthOf(row);
    this.#kinds = new Uint8Array(count);
    for (let row = 0, at = 0; row < height; row++) {
      for (let column = 0; column < this.length(row); column++) this.#kinds[at++] = kindOf(read(row, column));
    }
  }

  rows(): Uint32Array {
    return new Uint32Array(this.height).map((_, row) => row);
  }

  length(row: number): number {
    return (this.#starts[row + 1] as number) - (this.#starts[row] as number);
  }

  /** Without the empty cells at its end. */
  width(row: number): number {
    let width = this.length(row);
    while (width > 0 && this.kind(row, width - 1) === EMPTY) width--;
    return width;
  }

  kind(row: number, column: number): number {
    return column < this.length(row) ? (this.#kinds[(this.#starts[row] as number) + column] as number) : EMPTY;
  }

  cell(row: number, column: number): string {
    return this.kind(row, column) === EMPTY ? '' : this.#read(row, column);
  }

  /** The first column of a row that passes, or -1. */
  find(row: number, test: (cell: string, column: number) => unknown): number {
    for (let column = 0; column < this.length(row); column++) if (test(this.cell(row, column), column)) return column;
    return -1;
  }

  every(row: number, test: (cell: string, column: number) => unknown): boolean {
    return this.find(row, (cell, column) => !test(cell, column)) < 0;
  }

  count(row: number, kind: number): number {
    let count = 0;
    for (let column = 0; column < this.length(row); column++) if (this.kind(row, column) === kind) count++;
    return count;
  }

  /** Such as `row 1 ("name a b")`. */
  describe(row: number): string {
    const cells: string[] = [];
    this.find(row, (cell) => cell !== '' && cells.push(cell) > QUOTED_CELLS);
    return `row ${row + 1} (${inWords(cells.join(' '))})`;
  }
}

export const placeOf = (row: number, column: number): string => `row ${row + 1}, column ${column + 1}`;
