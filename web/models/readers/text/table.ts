// Finds the block of numbers in a table of cells: below the titles and the header, and beside the labels.
import { inWords } from '../../../core/errors.js';
import { someOf } from '../../limits.js';
import { isCounter, readCells } from './cells.js';
import { ELIDED, faultAt, isElision, isNumber, type Reading } from './numbers.js';

export interface Row {
  /** From 1. */
  number: number;
  cells: string[];
}

interface TableOptions {
  separator?: string;
  /** The names of the columns, where they are known. */
  header?: string[];
}

const DATE_OR_TIME = /^\d{1,4}([-/.])\d{1,2}\1\d{2,4}|^\d{1,2}:\d\d/;
const MISSING = /^(#?n\/?a|<na>|null|none|nil|[-?.]|#[A-Z/0]+[!?])$/i;
const INDEX_NAME = /^(unnamed: ?0|index|idx|id|#|n[or]\.?|row( ?(id|no\.?|number))?|line)$/i;

/** A cell that is no number but stands where one would: "1.2.3", "N/A". It never makes its row a title. */
const isFailedNumber = (cell: string): boolean =>
  MISSING.test(cell) ||
  isElision(cell) ||
  (/^[-+]?[.,]?\d/.test(cell) && !/\p{L}{3}/u.test(cell) && !DATE_OR_TIME.test(cell));
const isWords = (cell: string): boolean => cell !== '' && !isNumber(cell) && !isFailedNumber(cell);
const isComment = ({ cells: [first = ''] }: Row): boolean => /^(#|%|\/\/)/.test(first) && !MISSING.test(first);
const isRule = ({ cells }: Row): boolean => cells.every((cell) => /^([-=+:_|─━┼]{3,})?$/.test(cell));
const widthOf = ({ cells }: Row): number => cells.findLastIndex(Boolean) + 1;
const isWhole = (cell: string): boolean => /^[-+]?\d+$/.test(cell);
const textOf = ({ cells, number }: Row): string => `row ${number} (${inWords(cells.filter(Boolean).join(' '))})`;

/** The usual width of the rows, and which columns hold numbers. The later rows decide, since titles come first. */
function survey(rows: readonly Row[]): { width: number; numeric: boolean[] } {
  const counts = new Map<number, number>();
  for (const row of rows)
    counts.set(widthOf(row), (counts.get(widthOf(row)) ?? 0) + 1 + row.cells.filter(isNumber).length);
  const [width] = [...counts].reduce((best, next) => (next[1] > best[1] ? next : best));
  const full = rows.filter((row) => widthOf(row) === width);
  const sample = full.slice(full.length >> 1).slice(0, 1000);
  const numeric = Array.from({ length: width }, (_, column) => {
    const cells = sample.map((row) => row.cells[column] as string);
    return cells.some(isNumber) && cells.filter(isNumber).length >= cells.filter(isWords).length;
  });
  return { width, numeric };
}

class Table {
  readonly notices: string[] = [];
  readonly skipped: Row[] = [];
  readonly width: number;
  readonly numeric: boolean[];
  readonly spaced: boolean;
  header?: string[];
  body: Row[];

  constructor(rows: Row[], { separator, header }: TableOptions) {
    const withNumbers = rows.filter((row) => row.cells.some(isNumber));
    const uncommented = withNumbers.filter((row) => !isComment(row));
    ({ width: this.width, numeric: this.numeric } = survey(uncommented.length > 0 ? uncommented : withNumbers));
    this.spaced = separator === ' ';
    this.header = header;
    // A label may start with "#", as the word pieces of a vocabulary do.
    const isLabelled = (row: Row) => !this.numeric[0] && widthOf(row) === this.width && !row.cells[0]?.startsWith('# ');
    this.body = rows.filter((row) => !isComment(row) || isLabelled(row));
    this.skipped = rows.filter((row) => isComment(row) && !isLabelled(row));
  }

  /** Whether a row above or below the numbers is words, rather than a row of numbers with a fault in it. */
  #isProse(row: Row): boolean {
    const cells = row.cells.filter((_, column) => this.numeric[column] !== false);
    const words = cells.filter(isWords);
    const others = cells.filter(Boolean).length - words.length;
    if (!row.cells.some(isWords)) return false;
    if (others === 0 || words.length > others) return true;
    if (this.spaced) return words.some((word) => /\p{L}{3}/u.test(word));
    return widthOf(row) !== this.width && this.numeric[0] === true && isWords(row.cells[0] as string);
  }

  /** Whether the first row only numbers the columns, as pandas does for a table with no names. */
  #isCounting(row: Row, rest: readonly Row[]): boolean {
    if (rest.length === 0 || !rest.some(({ cells }) => cells.some(isNumber))) return false;
    const corner = row.cells[0] === '' && rest.every(({ cells }) => cells[0] !== '');
    if (corner && widthOf(row) === this.width) return isCounter(row.cells.slice(1, this.width));
    const counts = row.cells.filter((cell, column) => cell !== '' && this.numeric[column]);
    if (counts[0] !== '0' || !isCounter(counts)) return false;
    if (this.spaced && widthOf(row) === this.width - 1) return true;
    if (counts.length !== this.numeric.filter(Boolean).length) return false;
    const allReal = rest.every(({ cells }) => cells.every((cell, column) => !this.numeric[column] || !isWhole(cell)));
    if (allReal && counts.length < 3) this.notices.push(`Kept ${textOf(row)}, though it may only number the columns.`);
    return allReal && counts.length >= 3;
  }

  trimRows(): void {
    if (this.header) return;
    const { body } = this;
    let start = Math.max(
      body.findIndex((row) => !this.#isProse(row)),
      0,
    );
    const end = body.findLastIndex((row) => !this.#isProse(row)) + 1 || body.length;
    if (start < end && this.#isCounting(body[start] as Row, body.slice(start + 1, end))) start++;
    const above = body.slice(0, start);
    const headings = above.filter((row) => widthOf(row) >= this.width - 1);
    const header = (headings.findLast((row) => widthOf(row) === this.width) ?? headings.at(-1))?.cells;
    const repeated = new Set(above.map(({ cells }) => cells.join('\n')));
    const isRepeat = (row: Row) => row.cells.some(isWords) && repeated.has(row.cells.join('\n'));
    this.body = body.slice(start, end).filter((row) => !isRepeat(row));
    for (const row of [...above, ...body.slice(start, end).filter(isRepeat), ...body.slice(end)])
      this.skipped.push(row);
    this.header = header;
    // R and pandas print no name above the column of row names.
    const first = this.body.map(({ cells }) => cells[0] as string);
    if (header?.length === this.width - 1 && header.length > 1 && first.length > 1 && isCounter(first))
      this.header = ['', ...header];
    else if (header && header.length < this.width) this.header = undefined;
  }

  /** Whether a column of numbers only numbers the rows. */
  #isIndex(column: number, others: readonly number[]): boolean {
    const cells = this.body.map((row) => row.cells[column] ?? '');
    const name = this.header?.[column];
    if (others.length === 0 || !cells.every(isWhole)) return false;
    if (name === '' && others.every((other) => this.header?.[other])) return true;
    if (INDEX_NAME.test(name ?? '')) return true;
    if (cells.length < 3 || !isCounter(cells)) return false;
    const isReal = (other: number) => this.body.some((row) => !isWhole(row.cells[other] ?? ''));
    if (name === undefined && others.every(isReal)) return true;
    this.notices.push(`Kept column ${column + 1}, though it may only number the rows. Head it "index" to skip it.`);
    return false;
  }

  /** The columns to read. */
  chooseColumns(): number[] {
    const width = this.body.reduce((most, row) => Math.max(most, widthOf(row)), 0);
    const numbers = new Array<number>(width).fill(0);
    const filled = new Array<number>(width).fill(0);
    for (const { cells, number } of this.body) {
      for (const [column, cell] of cells.entries()) {
        if (cell === '') continue;
        if (isElision(cell) && (column > 0 || this.numeric[0]))
          throw faultAt(`row ${number}, column ${column + 1}`, ELIDED);
        (filled[column] as number)++;
        if (isNumber(cell)) (numbers[column] as number)++;
        if (
          column >= this.width &&
          isNumber(cell) &&
          this.body.filter((row) => widthOf(row) > column).length * 2 < this.body.length
        ) {
          throw faultAt(
            `row ${number}, column ${column + 1}`,
            `this row is longer than the others, which have ${this.width} columns`,
          );
        }
      }
    }
    const describe = (column: number) =>
      `${column + 1}${this.header?.[column] ? ` (${inWords(this.header[column])})` : ''}`;
    const isFailed = (column: number) => this.body.every(({ cells }) => !isWords(cells[column] ?? ''));
    const firstFilled = filled.findIndex(Boolean);
    const columns: number[] = [];
    const labels: string[] = [];
    const empty: string[] = [];
    for (const [column, count] of numbers.entries()) {
      // Some labels are numbers: a vocabulary has "1990".
      const mostlyWords =
        column === firstFilled && (count * 2 < (filled[column] as number) || this.numeric[column] === false);
      if (filled[column] === 0) {
        if (this.body.length === 1 && column > firstFilled) columns.push(column);
        else if (column > firstFilled || this.header?.[column]) empty.push(describe(column));
      } else if ((count > 0 && !mostlyWords) || (isFailed(column) && (column > firstFilled || this.body.length === 1)))
        columns.push(column);
      else labels.push(describe(column));
    }
    // One line of text has no column of labels in its middle.
    const gap =
      this.body.length === 1 && !this.header
        ? columns.findIndex((column, i) => column !== (columns[0] as number) + i)
        : -1;
    if (gap > 0) columns.splice(gap, 0, (columns[gap - 1] as number) + 1);
    if (labels.length > 0) this.notices.push(`Skipped the text in column ${someOf(labels)}.`);
    if (empty.length > 0) this.notices.push(`Skipped the empty column ${someOf(empty)}.`);
    const [first, ...others] = columns;
    if (first === undefined || !this.#isIndex(first, others)) return columns;
    this.notices.push(`Skipped column ${describe(first)}, which numbers the rows.`);
    return others;
  }
}

/** One row or one column gives a vector. */
export function readTable(name: string, all: readonly Row[], options: TableOptions): Reading {
  const rows = all.filter((row) => options.header || !isRule(row));
  if (!rows.some((row) => row.cells.some(isNumber))) {
    const row = rows.find(({ cells }) => cells.some((cell) => /\d/.test(cell))) ?? rows[0];
    if (!row) return { tensors: [], notices: [] };
    const column = Math.max(
      row.cells.findIndex((cell) => /\d/.test(cell)),
      0,
    );
    throw faultAt(
      `row ${row.number}, column ${column + 1}`,
      `${inWords(row.cells[column] ?? '')} is not a number, and no other cell is`,
    );
  }
  const table = new Table(rows, options);
  table.trimRows();
  const columns = table.chooseColumns();
  const { body, skipped, notices } = table;
  if (body.length === 0 || columns.length === 0) return { tensors: [], notices: [] };
  if (skipped.length > 0)
    notices.unshift(`Skipped ${someOf(skipped.sort((a, b) => a.number - b.number).map(textOf))}.`);
  const [top, bottom] = [body[0]?.number ?? 0, body.at(-1)?.number ?? 0];
  const blank = options.header ? [] : all.filter((row) => row.number > top && row.number < bottom && isRule(row));
  if (blank.length > 0) notices.push(`Skipped the blank row ${someOf(blank.map(({ number }) => `${number}`))}.`);
  const last = body.at(-1) as Row;
  if (/^(totals?|sum|mean|average)$/i.test(last.cells[0] ?? ''))
    notices.push(`Kept ${textOf(last)}, though it may be a summary.`);
  const values = readCells(body, columns, options.separator, notices);
  const shape = body.length === 1 || columns.length === 1 ? [values.length] : [body.length, columns.length];
  return { tensors: [{ name, shape, values }], notices };
}
