// Tables with a token and its vector on each line, as GloVe, fastText and word2vec write. A token can be any text.
import { indicesWhere, listed } from './compact.js';
import { linesOf } from './cut.js';
import { Grid, NUMBER, placeOf, WORDS } from './grid.js';
import { faultAt } from './numbers.js';

/** What word2vec's first line declares. */
export interface Declared {
  count: number;
  size: number;
}

const SURVEYED_ROWS = 1000;

/** How many numbers end the row. */
function trailingNumbers(grid: Grid, row: number): number {
  const width = grid.width(row);
  let count = 0;
  while (count < width && grid.kind(row, width - 1 - count) === NUMBER) count++;
  return count;
}

function sampleOf(grid: Grid, from: number): Uint32Array {
  const rows = indicesWhere(grid.height, (row) => row >= from && grid.width(row) > 0);
  const step = Math.ceil(rows.length / SURVEYED_ROWS);
  return rows.filter((_, i) => i % step === 0);
}

/** Two whole numbers on the first line are such a header only if the rows below bear it out. */
export function findDeclared(text: string, grid: Grid): Declared | undefined {
  const match = /^ *(\d+)[ \t]+([1-9]\d*)[ \t]*\n/.exec(text);
  if (!match) return undefined;
  const [count, size] = [Number(match[1]), Number(match[2])];
  const sample = sampleOf(grid, 1);
  const full = sample.filter((row) => grid.width(row) === size + 1 && trailingNumbers(grid, row) >= size);
  if (full.length * 2 <= sample.length) return undefined;
  if (full.filter((row) => grid.kind(row, 0) === WORDS).length * 2 >= full.length) return { count, size };
  // The tokens may be numbers, such as a graph's nodes. With one value each, that is just a table of two columns.
  const rows = indicesWhere(grid.height, (row) => row > 0 && grid.width(row) > 0);
  const areNumbers = full.every((row) => grid.kind(row, 0) === NUMBER || grid.kind(row, 0) === WORDS);
  return size > 1 && areNumbers && rows.length === count ? { count, size } : undefined;
}

/** The length of the vectors, if most rows are one word and then that many numbers. */
function usualSize(grid: Grid): number | undefined {
  const sample = sampleOf(grid, 0);
  const sizes = sample.map((row) => (trailingNumbers(grid, row) === grid.width(row) - 1 ? grid.width(row) - 1 : 0));
  const size = sizes.sort()[sizes.length >> 1];
  return size && sizes.filter((other) => other === size).length * 2 > sizes.length ? size : undefined;
}

/** In a table that was cut at white space, puts right the rows whose token is white space, or holds some. */
export function mendTokens(text: string, grid: Grid, declared: Declared | undefined, notices: string[]): Grid {
  const size = declared?.size ?? usualSize(grid) ?? 0;
  if (size === 0) return grid;
  const isUsual = (row: number) => grid.length(row) === size + 1 && trailingNumbers(grid, row) >= size;
  const rows = grid.rows();
  const [first, last] = declared ? [0, grid.height] : [rows.findIndex(isUsual), rows.findLastIndex(isUsual)];

  function isOdd(row: number, line: string): boolean {
    const words = grid.length(row) - size;
    if (words === 1 || (declared && row === 0) || trailingNumbers(grid, row) < size) return false;
    // Above the table, an indented line is a header.
    if (words === 0) return (row > first ? /^\s/ : /^[^\S \t]*[ \t]\S/).test(line);
    // The token ends at the first plain space, whatever odd ones it holds.
    const token = /^[^ \t]*/.exec(line)?.[0] ?? '';
    if (token.trim().split(/\s+/, words + 1).length === words) return true;
    // Several words are a title above the table and a footnote below it. One more number is a fault in the row.
    return (
      row > first && row < last && grid.kind(row, words - 1) !== NUMBER && !/^[-+.]?\d/.test(grid.cell(row, words - 1))
    );
  }
  const lines = linesOf(text);
  const odd = new Uint8Array(grid.height).map((_, row) => Number(isOdd(row, lines.next().value as string)));
  if (!odd.includes(1)) return grid;
  const where = listed(
    indicesWhere(grid.height, (row) => odd[row]),
    (row) => `${row + 1}`,
  );
  notices.push(`Read the label in row ${where} as blank or as holding spaces, going by the length of the other rows.`);
  return new Grid(
    grid.height,
    (row) => (odd[row] ? size + 1 : grid.length(row)),
    (row, column) => {
      if (!odd[row]) return grid.cell(row, column);
      const words = grid.length(row) - size;
      if (column > 0) return grid.cell(row, words - 1 + column);
      return words === 0 ? '' : `${grid.cell(row, 0)} ${grid.cell(row, 1)}`;
    },
  );
}

/** Below word2vec's header every row is a vector, and none is a comment, a total or a footnote. */
export function declaredBlock(
  grid: Grid,
  rows: Uint32Array,
  { count, size }: Declared,
  notices: string[],
): { body: Uint32Array; columns: Uint32Array } {
  const body = rows.subarray(1);
  const long = body.find((row) => grid.width(row) > size + 1);
  if (long !== undefined) {
    throw faultAt(placeOf(long, size + 1), `this row has more than the ${size} values that row 1 declares`);
  }
  notices.push(`Read ${grid.describe(0)} as word2vec's header, and skipped the tokens in column 1.`);
  if (body.length !== count) notices.push(`The header declares ${count} rows, but the text has ${body.length}.`);
  return { body, columns: indicesWhere(size + 1, (column) => column > 0) };
}
