// Finds the rows of numbers in a table: below its titles and header, and above its footnotes.
import { indicesWhere } from './compact.js';
import { EMPTY, type Grid, NUMBER, WORDS } from './grid.js';
import { HOW_TO_KEEP, isCounter, isHashes, isSheetError, isWhole } from './numbers.js';

export interface Block {
  grid: Grid;
  body: Uint32Array;
  /** The names of the columns, where they are known. */
  header?: Header;
  /** 1 for each column that holds numbers in most rows. Its length is the usual width of a row. */
  numeric: Uint8Array;
}

export interface Header {
  width: number;
  name(column: number): string | undefined;
}

export interface RowSettings {
  /** Whether a title's words are each a cell. */
  spaced: boolean;
  keepsNumbers: boolean;
}

const SURVEYED_ROWS = 1000;
/** How many of the rows above a table are looked for again within it. */
const REPEATED_ROWS = 100;

function isComment(grid: Grid, row: number): boolean {
  const first = grid.cell(row, 0);
  return /^(#|%|\/\/)/.test(first) && !isSheetError(first);
}

/** Some row must hold a number. */
export function surveyColumns(grid: Grid, all: Uint32Array): Uint8Array {
  const withNumbers = all.filter((row) => grid.count(row, NUMBER) > 0);
  const uncommented = withNumbers.filter((row) => !isComment(grid, row));
  const rows = uncommented.length > 0 ? uncommented : withNumbers;
  const step = Math.ceil(rows.length / SURVEYED_ROWS);
  const sample = rows.filter((_, i) => (rows.length - 1 - i) % step === 0);
  const weights = new Map<number, number>();
  for (const row of sample) {
    weights.set(grid.width(row), (weights.get(grid.width(row)) ?? 0) + 1 + grid.count(row, NUMBER));
  }
  const [width] = [...weights].reduce((best, next) => (next[1] > best[1] ? next : best));
  const full = Array.from(sample).filter((row) => grid.width(row) === width);
  return new Uint8Array(width).map((_, column) => {
    let [numbers, words] = [0, 0];
    for (const row of full) {
      if (grid.kind(row, column) === NUMBER) numbers++;
      else if (grid.kind(row, column) === WORDS) words++;
    }
    return Number(numbers > 0 && numbers >= words);
  });
}

class RowFinder {
  readonly #grid: Grid;
  readonly #numeric: Uint8Array;
  readonly #width: number;
  readonly #spaced: boolean;
  readonly #keepsNumbers: boolean;
  readonly #notices: string[];

  constructor(grid: Grid, numeric: Uint8Array, { spaced, keepsNumbers }: RowSettings, notices: string[]) {
    this.#grid = grid;
    this.#numeric = numeric;
    this.#width = numeric.length;
    this.#spaced = spaced;
    this.#keepsNumbers = keepsNumbers;
    this.#notices = notices;
  }

  #startsWithWords = (row: number): boolean => this.#grid.kind(row, 0) === WORDS;

  #areNumbered = (rows: Uint32Array): boolean => isCounter(rows, (row) => this.#grid.cell(row, 0));

  /** Whether a row above or below the numbers is words, rather than a row of numbers with a fault in it. */
  #isProse(row: number): boolean {
    const grid = this.#grid;
    if (grid.count(row, WORDS) === 0) return false;
    let [cells, words, hasLongWord] = [0, 0, false];
    for (let column = 0; column < grid.length(row); column++) {
      if (grid.kind(row, column) === EMPTY || this.#numeric[column] === 0) continue;
      cells++;
      if (grid.kind(row, column) !== WORDS) continue;
      words++;
      hasLongWord ||= /\p{L}{3}/u.test(grid.cell(row, column));
    }
    if (cells === 0 || words > cells / 2) return true;
    if (this.#spaced) return this.#startsWithWords(row) && hasLongWord;
    return grid.width(row) !== this.#width && this.#numeric[0] === 1 && this.#startsWithWords(row);
  }

  /** Whether the first row only numbers the columns, as pandas does for a table with no names. */
  #isCounting(row: number, rest: Uint32Array): boolean {
    const [grid, numeric] = [this.#grid, this.#numeric];
    if (!rest.some((other) => grid.count(other, NUMBER) > 0)) return false;
    const cell = (column: number) => grid.cell(row, column);
    const named = !numeric[0] || this.#areNumbered(rest);
    if (cell(0) === '' && grid.width(row) === this.#width && rest.every((other) => grid.kind(other, 0) !== EMPTY)) {
      const columns = indicesWhere(this.#width, (column) => column > 0);
      return isCounter(columns, cell) && (named || (cell(1) === '0' && this.#width > 2));
    }
    if (this.#spaced && grid.width(row) === this.#width - 1) {
      return named && grid.every(row, (text, column) => text === `${column}`);
    }
    if (this.#keepsNumbers || cell(numeric.indexOf(1)) !== '0') return false;
    const columns = indicesWhere(this.#width, (column) => numeric[column]);
    if (!isCounter(columns, cell)) return false;
    if (rest.some((other) => grid.find(other, (text, column) => numeric[column] && isWhole(text)) >= 0)) return false;
    const isSure = columns.length >= 3;
    this.#notices.push(isSure ? HOW_TO_KEEP : `Kept ${grid.describe(row)}, though it may only number the columns.`);
    return isSure;
  }

  #isDashes = (row: number): boolean => this.#grid.every(row, (cell) => cell === '' || cell === '-');

  #findStart(rows: Uint32Array, end: number): number {
    let start = 0;
    for (const [i, row] of rows.subarray(0, end - 1).entries()) {
      const isFull = this.#grid.width(row) >= this.#width;
      // Below a header, dashes are the units of columns that have none.
      const isUnits = i > 0 && i === start && this.#isDashes(row);
      // "Version,3" is a title if a header follows, and otherwise a row that lacks values.
      const mayBeTitle = this.#startsWithWords(row) && !isFull;
      if (isUnits || (this.#isProse(row) && (i === start || isFull))) start = i + 1;
      else if (!mayBeTitle) break;
    }
    return this.#isCounting(rows[start] as number, rows.subarray(start + 1, end)) ? start + 1 : start;
  }

  #findEnd(rows: Uint32Array): number {
    const grid = this.#grid;
    const end = rows.findLastIndex((row) => !this.#isProse(row)) + 1 || rows.length;
    // One word and then empty cells, straight below the others, is a label whose values are missing.
    const next = rows[end];
    if (next === undefined || next !== (rows[end - 1] as number) + 1) return end;
    const isBare = !this.#numeric[0] && grid.width(next) === 1 && grid.length(next) >= this.#width;
    return isBare && !/[\s:]/.test(grid.cell(next, 0)) ? end + 1 : end;
  }

  #findHeader(above: Uint32Array, body: Uint32Array): Header | undefined {
    const grid = this.#grid;
    const headings = above.filter((row) => !this.#isDashes(row));
    const last = headings.at(-1);
    // R and pandas print no name above the column of row names.
    const lacksCorner = this.#spaced && last !== undefined && grid.width(last) === this.#width - 1 && body.length > 1;
    if (lacksCorner && this.#areNumbered(body)) {
      return { width: this.#width, name: (column) => (column === 0 ? '' : grid.cell(last, column - 1)) };
    }
    const full = headings.findLast((row) => grid.width(row) >= this.#width);
    if (full === undefined) return undefined;
    return { width: grid.width(full), name: (column) => grid.cell(full, column) };
  }

  /** Whether the hashes that start this row stand for a number, and are not a comment's mark or a banner's edge. */
  #hidesNumber(row: number): boolean {
    const grid = this.#grid;
    if (!isHashes(grid.cell(row, 0))) return false;
    if (grid.width(row) > 1) {
      const holdsWords = (_: string, column: number) => this.#numeric[column] && grid.kind(row, column) === WORDS;
      return grid.count(row, WORDS) < grid.width(row) - 1 && grid.find(row, holdsWords) < 0;
    }
    const isRemark = (near: number) =>
      near >= 0 && near < grid.height && isComment(grid, near) && !grid.every(near, isHashes);
    return this.#width === 1 && !isRemark(row - 1) && !isRemark(row + 1);
  }

  find(all: Uint32Array): Block {
    const [grid, numeric] = [this.#grid, this.#numeric];
    // A label may start with "#", as the word pieces of a vocabulary do.
    const isLabelled = (row: number) =>
      !numeric[0] && grid.width(row) === this.#width && !grid.cell(row, 0).startsWith('# ');
    const rows = all.filter((row) => !isComment(grid, row) || isLabelled(row) || this.#hidesNumber(row));
    if (rows.length === 0) return { grid, body: rows, numeric };
    const end = this.#findEnd(rows);
    const start = this.#findStart(rows, end);
    const above = rows.subarray(0, start);
    // Joined files and printed pages repeat their header.
    const headings = above.subarray(-REPEATED_ROWS);
    const firsts = new Set(Array.from(headings, (row) => grid.cell(row, 0)));
    const isSame = (row: number, other: number) =>
      grid.length(row) === grid.length(other) && grid.every(row, (cell, column) => cell === grid.cell(other, column));
    const isRepeat = (row: number) =>
      firsts.has(grid.cell(row, 0)) && grid.count(row, WORDS) > 0 && headings.some((other) => isSame(row, other));
    const body = rows.subarray(start, end).filter((row) => !isRepeat(row));
    return { grid, body, header: this.#findHeader(above, body), numeric };
  }
}

/** No row is blank, and some row holds a number. */
export const findRows = (grid: Grid, rows: Uint32Array, settings: RowSettings, notices: string[]): Block =>
  new RowFinder(grid, surveyColumns(grid, rows), settings, notices).find(rows);
