// Tables that hold a whole vector in one cell: `cat,"[0.1, 0.2]"`, as pandas writes embeddings, or `cat<TAB>0.1,0.2`.
import { inWords } from '../../../core/errors.js';
import { listed } from './compact.js';
import { COMMENT, cut } from './cut.js';
import { SEPARATORS } from './delimited.js';
import { type Grid, NUMBER, placeOf } from './grid.js';
import {
  checkFits,
  ELIDED,
  faultAt,
  isElision,
  isNumber,
  isWhole,
  type Parsed,
  plainNumber,
  type Reading,
} from './numbers.js';

/** Enough for a header and a few rows of the longest embeddings. */
const SURVEYED_CHARS = 2 ** 18;
const SURVEYED_ROWS = 50;
/** Stands for the last cell of each row, so that a label may hold the separator. */
const LAST = -1;

const BRACKETED = /^(?:(?:array|tensor)\()?\[([^[\]]*)\](?:(?:, \w+=[^,]+)*\))?$|^[({](.*)[)}]$/s;
const STARTS_LIST = /^(array\(|tensor\()?[[({]|^[-+.]?\d.*[\s,;|]|^(nan|-?inf)[\s,;|]/is;
/** How NumPy 2 prints a scalar. */
const SCALAR = /^np\.\w+\((.*)\)$/;

function itemsOf(cell: string): string[] {
  const [, square, other] = BRACKETED.exec(cell) ?? [];
  const list = (square ?? other ?? cell).replace(/,\s*$/, '').trim();
  if (list === '') return [];
  // A longer list cannot match those that were surveyed, so it need not be held.
  return list.split(/[,;|]/.exec(list)?.[0] ?? /\s+/, SURVEYED_CHARS).map((item) => item.trim().replace(SCALAR, '$1'));
}

function isList(cell: string): boolean {
  const items = isNumber(cell) ? [] : itemsOf(cell);
  return items.length > 1 && items.every((item) => plainNumber(item) !== undefined || isElision(item));
}

const placeIn = (grid: Grid, row: number, column: number) =>
  column === LAST ? Math.max(grid.width(row) - 1, 1) : column;

/** The columns of lists, if those are the table's data rather than, say, a column of shapes beside it. */
function findLists(grid: Grid, separator: string, isCut: boolean): number[] {
  const filled = grid.rows().filter((row) => grid.width(row) > 0 && !COMMENT.test(grid.cell(row, 0)));
  const all = Array.from(filled.subarray(0, Math.min(SURVEYED_ROWS, filled.length - Number(isCut))));
  // The first may be a header.
  const rows = all.length > 1 ? all.slice(1) : all;
  const mostly = (test: (row: number) => boolean) => rows.filter(test).length * 2 > rows.length;
  const width = Math.min(
    ...rows
      .map((row) => grid.length(row))
      .sort((a, b) => b - a)
      .slice(0, (rows.length + 1) >> 1),
  );
  if (rows.length === 0) return [];
  const columns = Array.from({ length: width }, (_, column) => column);
  const numeric = columns.filter((column) => mostly((row) => grid.kind(row, column) === NUMBER));
  const hasFractions = (cell: string) => !itemsOf(cell).every(isWhole);

  const isData = (cell: string) =>
    BRACKETED.test(cell) &&
    isList(cell) &&
    (numeric.length === 0 || (hasFractions(cell) && itemsOf(cell).length > numeric.length));
  const bracketed = columns.filter((column) => mostly((row) => isData(grid.cell(row, column))));
  if (bracketed.length > 0) return bracketed;

  // Without brackets, a list may also be the sign of a wrong separator, so only labels may come before it.
  const endsInList = (row: number) => {
    const last = placeIn(grid, row, LAST);
    const cell = grid.cell(row, last);
    // Tabs among spaces are just white space, and "0,5 0,7" has decimal commas.
    if (!isList(cell) || !(/[,;|]/.test(cell) || (separator !== '\t' && hasFractions(cell)))) return false;
    // Nor does the comma in "1,234;0.5" end a label.
    if (separator === ',' && isWhole(itemsOf(cell)[0] as string) && !cell.includes(',')) return false;
    return grid.every(row, (other, column) => column >= last || isWhole(other) || !(isNumber(other) || isList(other)));
  };
  return numeric.length <= 1 && mostly(endsInList) ? [LAST] : [];
}

function readColumn(grid: Grid, body: Uint32Array, column: number): Omit<Parsed, 'name'> {
  const itemsAt = (row: number) => itemsOf(grid.cell(row, placeIn(grid, row, column)));
  const place = (row: number) => placeOf(row, placeIn(grid, row, column));
  const top = body[0] as number;
  const size = itemsAt(top).length;
  // Lengths are checked first, so the array is no larger than the text.
  for (const row of body) {
    const { length } = itemsAt(row);
    if (length === 0) throw faultAt(place(row), 'the list of numbers is missing');
    if (length !== size)
      throw faultAt(place(row), `this list has a length of ${length}, but that in row ${top + 1} has ${size}`);
  }
  const values = new Float32Array(body.length * size);
  let filled = 0;
  for (const row of body) {
    for (const item of itemsAt(row)) {
      const value = plainNumber(item);
      if (value === undefined) throw faultAt(place(row), isElision(item) ? ELIDED : `${inWords(item)} is not a number`);
      values[filled++] = checkFits(value, () => place(row));
    }
  }
  return { shape: body.length > 1 ? [body.length, size] : [size], values };
}

function readLists(name: string, grid: Grid, columns: readonly number[], notices: string[]): Reading {
  const first = columns[0] as number;
  const filled = grid.rows().filter((row) => grid.width(row) > 0);
  const cellAt = (row: number, column: number) => grid.cell(row, placeIn(grid, row, column));
  const isComment = (row: number) => COMMENT.test(grid.cell(row, 0));
  const found = filled.findIndex((row) => !isComment(row) && STARTS_LIST.test(cellAt(row, first)));
  const above = filled.subarray(0, Math.max(found, 0));
  const top = above.findLastIndex((row) => !isComment(row) && cellAt(row, first) !== '');
  const hasHeader = top >= 0;
  // Below any header, an empty cell is a missing list rather than the rest of a title.
  const missing = above.findIndex(
    (row, i) => i > top && !isComment(row) && grid.length(row) > placeIn(grid, row, first),
  );
  const start = missing >= 0 ? missing : above.length;
  const body = filled.subarray(start);
  if (start > 0) notices.push(`Skipped ${listed(filled.subarray(0, start), (row) => grid.describe(row))}.`);

  const places = columns.map((column) => placeIn(grid, body[0] as number, column));
  const headings = columns.map((column) => (hasHeader ? cellAt(filled[top] as number, column) : ''));
  const areNames = headings.every(Boolean) && new Set(headings).size === headings.length;
  const tensors = columns.map((column, i) => ({
    name: columns.length === 1 ? name : areNames ? (headings[i] as string) : `column${column + 1}`,
    ...readColumn(grid, body, column),
  }));
  const others = grid.width(body[0] as number) > columns.length ? ', and skipped the other columns' : '';
  notices.push(`Read each list in column ${places.map((place) => place + 1).join(', ')} as a row${others}.`);
  return { tensors, notices };
}

/** A matrix for each column of lists. Undefined if the text is not such a table. */
export function readListTable(name: string, text: string): Reading | undefined {
  const head = text.slice(0, SURVEYED_CHARS);
  for (const separator of SEPARATORS.filter((each) => head.includes(each))) {
    const columns = findLists(cut(head, separator), separator, head.length < text.length);
    if (columns.length === 0) continue;
    const notices: string[] = [];
    return readLists(name, cut(text, separator, notices), columns, notices);
  }
  return undefined;
}
