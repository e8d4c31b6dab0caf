// Finds the rows of numbers in a table: below its titles and header, and above its footnotes.
import { inWords } from '../../../core/errors.js';
import { isCounter, isMissing, isNumber, isWhole, isWords } from './numbers.js';

export interface Row {
  /** From 1. */
  number: number;
  cells: string[];
}

export interface Block {
  body: Row[];
  skipped: Row[];
  /** The names of the columns, where they are known. */
  header?: string[];
  /** Whether each column holds numbers in most rows. Its length is the usual width of a row. */
  numeric: boolean[];
}

const SURVEYED_ROWS = 1000;

export const widthOf = ({ cells }: Row): number => cells.findLastIndex(Boolean) + 1;
export const placeOf = (row: Row, column: number): string => `row ${row.number}, column ${column + 1}`;
export const textOf = ({ cells, number }: Row): string => `row ${number} (${inWords(cells.filter(Boolean).join(' '))})`;
const isComment = ({ cells: [first = ''] }: Row): boolean => /^(#|%|\/\/)/.test(first) && !isMissing(first);
const firstCells = (rows: readonly Row[]): string[] => rows.map(({ cells }) => cells[0] as string);

/** Some row must hold a number. */
export function surveyColumns(all: readonly Row[]): boolean[] {
  const withNumbers = all.filter((row) => row.cells.some(isNumber));
  const uncommented = withNumbers.filter((row) => !isComment(row));
  const rows = uncommented.length > 0 ? uncommented : withNumbers;
  const step = Math.ceil(rows.length / SURVEYED_ROWS);
  const sample = rows.filter((_, i) => (rows.length - 1 - i) % step === 0);
  const weights = new Map<number, number>();
  for (const row of sample) {
    weights.set(widthOf(row), (weights.get(widthOf(row)) ?? 0) + 1 + row.cells.filter(isNumber).length);
  }
  const [width] = [...weights].reduce((best, next) => (next[1] > best[1] ? next : best));
  const full = sample.filter((row) => widthOf(row) === width);
  return Array.from({ length: width }, (_, column) => {
    let [numbers, words] = [0, 0];
    for (const { cells } of full) {
      if (isNumber(cells[column] as string)) numbers++;
      else if (isWords(cells[column] as string)) words++;
    }
    return numbers > 0 && numbers >= words;
  });
}

class RowFinder {
  readonly #numeric: boolean[];
  readonly #width: number;
  readonly #spaced: boolean;
  readonly #notices: string[];

  constructor(numeric: boolean[], spaced: boolean, notices: string[]) {
    this.#numeric = numeric;
    this.#width = numeric.length;
    this.#spaced = spaced;
    this.#notices = notices;
  }

  /** Whether a row above or below the numbers is words, rather than a row of numbers with a fault in it. */
  #isProse(row: Row): boolean {
    if (!row.cells.some(isWords)) return false;
    const cells = row.cells.filter((cell, column) => cell !== '' && this.#numeric[column] !== false);
    const words = cells.filter(isWords);
    if (cells.length === 0 || words.length > cells.length / 2) return true;
    if (this.#spaced) return isWords(row.cells[0] as string) && words.some((word) => /\p{L}{3}/u.test(word));
    return widthOf(row) !== this.#width && this.#numeric[0] === true && isWords(row.cells[0] as string);
  }

  /** Whether the first row only numbers the columns, as pandas does for a table with no names. */
  #isCounting(row: Row, rest: readonly Row[]): boolean {
    if (!rest.some(({ cells }) => cells.some(isNumber))) return false;
    const named = !this.#numeric[0] || isCounter(firstCells(rest));
    if (row.cells[0] === '' && widthOf(row) === this.#width && firstCells(rest).every(Boolean)) {
      return isCounter(row.cells.slice(1, this.#width)) && (named || (row.cells[1] === '0' && this.#width > 2));
    }
    if (this.#spaced && widthOf(row) === this.#width - 1) return named && row.cells[0] === '0' && isCounter(row.cells);
    const counts = row.cells.filter((_, column) => this.#numeric[column]);
    if (counts[0] !== '0' || !isCounter(counts) || counts.length < this.#numeric.filter(Boolean).length) return false;
    if (rest.some(({ cells }) => cells.some((cell, column) => this.#numeric[column] && isWhole(cell)))) return false;
    if (counts.length < 3) this.#notices.push(`Kept ${textOf(row)}, though it may only number the columns.`);
    return counts.length >= 3;
  }

  #findStart(rows: readonly Row[], end: number): number {
    let start = 0;
    for (const [i, row] of rows.slice(0, end - 1).entries()) {
      // Below a header, dashes are the units of columns that have none.
      const isUnits = i > 0 && i === start && row.cells.every((cell) => cell === '' || cell === '-');
      // "Version,3" is a title if a header follows, and otherwise a row that lacks values.
      const mayBeTitle = isWords(row.cells[0] as string) && widthOf(row) < this.#width;
      if (isUnits || (this.#isProse(row) && (i === start || widthOf(row) >= this.#width))) start = i + 1;
      else if (!mayBeTitle) break;
    }
    return this.#isCounting(rows[start] as Row, rows.slice(start + 1, end)) ? start + 1 : start;
  }

  #findEnd(rows: readonly Row[]): number {
    const end = rows.findLastIndex((row) => !this.#isProse(row)) + 1 || rows.length;
    // One word and then empty cells, straight below the others, is a label whose values are missing.
    const next = rows[end];
    const isBare = next && !this.#numeric[0] && widthOf(next) === 1 && next.cells.length >= this.#width;
    return isBare && next.number === (rows[end - 1] as Row).number + 1 && !/[\s:]/.test(next.cells[0] as string)
      ? end + 1
      : end;
  }

  #findHeader(above: readonly Row[], body: readonly Row[]): string[] | undefined {
    const headings = above.filter(({ cells }) => !cells.filter(Boolean).every((cell) => cell === '-'));
    const full = headings.findLast((row) => widthOf(row) >= this.#width);
    const last = headings.at(-1);
    // R and pandas print no name above the column of row names.
    const lacksCorner = this.#spaced && last && widthOf(last) === this.#width - 1 && body.length > 1;
    return lacksCorner && isCounter(firstCells(body)) ? ['', ...last.cells] : full?.cells;
  }

  find(all: readonly Row[]): Block {
    // A label may start with "#", as the word pieces of a vocabulary do.
    const isLabelled = (row: Row) =>
      !this.#numeric[0] && widthOf(row) === this.#width && !row.cells[0]?.startsWith('# ');
    const rows = all.filter((row) => !isComment(row) || isLabelled(row));
    if (rows.length === 0) return { body: [], skipped: [], numeric: this.#numeric };
    const end = this.#findEnd(rows);
    const start = this.#findStart(rows, end);
    const above = rows.slice(0, start);
    // Joined files and printed pages repeat their header.
    const headings = new Set(above.map(({ cells }) => cells.join('\n')));
    const firsts = new Set(firstCells(above));
    const isRepeat = ({ cells }: Row) =>
      firsts.has(cells[0] as string) && cells.some(isWords) && headings.has(cells.join('\n'));
    const body = rows.slice(start, end).filter((row) => !isRepeat(row));
    const kept = new Set(body);
    return {
      body,
      skipped: all.filter((row) => !kept.has(row)),
      header: this.#findHeader(above, body),
      numeric: this.#numeric,
    };
  }
}

/** No row is blank, and some row holds a number. `spaced` tells that a title's words are each a cell. */
export const findRows = (rows: readonly Row[], spaced: boolean, notices: string[]): Block =>
  new RowFinder(surveyColumns(rows), spaced, notices).find(rows);
