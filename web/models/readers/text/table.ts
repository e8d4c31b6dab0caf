// Reads the block of numbers in a table of cells, and says what it passed over.
import { inWords } from '../../../core/errors.js';
import { endsInSummary, readCells } from './cells.js';
import { findColumns } from './columns.js';
import { listed } from './compact.js';
import { SPACES } from './cut.js';
import { type Grid, NUMBER, placeOf } from './grid.js';
import { faultAt, HOW_TO_KEEP, type Reading } from './numbers.js';
import { findRows, type Header, surveyColumns } from './rows.js';
import { type Declared, declaredBlock } from './vocabulary.js';

export interface Table {
  grid: Grid;
  separator?: string;
  /** With one, every row is data. */
  header?: Header;
  declared?: Declared;
}

const SUMMARY_NAME = /^((grand )?totals?|sum|mean|average|avg):?$/i;

/** Or only a rule, as in Markdown. */
const isBlank = (grid: Grid, row: number): boolean => grid.every(row, (cell) => /^([-=+:_|─━┼]{3,})?$/.test(cell));

/** Points at the cell that is most like a number. */
function noNumbers(grid: Grid, rows: Uint32Array): Error {
  const withDigit = (row: number) => grid.find(row, (cell) => /\d/.test(cell));
  const row = rows.findLast((other) => withDigit(other) >= 0) ?? (rows[0] as number);
  const column = Math.max(withDigit(row), 0);
  return faultAt(placeOf(row, column), `${inWords(grid.cell(row, column))} is not a number, and no other cell is`);
}

function findNumbers(
  { grid, separator, header, declared }: Table,
  rows: Uint32Array,
  keepsNumbers: boolean,
  notices: string[],
) {
  if (declared) return declaredBlock(grid, rows, declared, notices);
  const block = header
    ? { grid, body: rows, header, numeric: surveyColumns(grid, rows) }
    : findRows(grid, rows, { spaced: separator === SPACES, keepsNumbers }, notices);
  return { body: block.body, columns: findColumns(block, keepsNumbers, notices) };
}

/** One row or one column gives a vector. With `keepsNumbers`, no numbers are taken for an index or a total. */
export function readTable(name: string, table: Table, keepsNumbers: boolean): Reading {
  const { grid, separator, header, declared } = table;
  const all = grid.rows();
  const rows = all.filter((row) => header || !isBlank(grid, row));
  const notices: string[] = [];
  if (rows.length === 0) return { tensors: [], notices };
  if (!rows.some((row) => grid.count(row, NUMBER) > 0)) throw noNumbers(grid, rows);
  let { body, columns } = findNumbers(table, rows, keepsNumbers, notices);
  const [top, bottom] = [body[0], body.at(-1)];
  if (top === undefined || bottom === undefined || columns.length === 0) return { tensors: [], notices };

  let values = readCells(grid, body, columns, separator, notices);
  if (
    !declared &&
    !keepsNumbers &&
    top !== bottom &&
    SUMMARY_NAME.test(grid.cell(bottom, grid.find(bottom, Boolean)))
  ) {
    if (endsInSummary(values, columns, (column) => grid.cell(bottom, column))) {
      body = body.subarray(0, -1);
      values = values.subarray(0, -columns.length);
      notices.push(HOW_TO_KEEP);
    } else notices.push(`Kept ${grid.describe(bottom)}, which is not the sum or the mean of the rows above it.`);
  }
  const blank = all.subarray(top, bottom).filter((row) => !header && isBlank(grid, row));
  if (blank.length > 0) notices.push(`Skipped the blank row ${listed(blank, (row) => `${row + 1}`)}.`);
  const kept = new Uint8Array(grid.height);
  for (const row of body) kept[row] = 1;
  const skipped = rows.filter((row) => !kept[row] && !declared);
  if (skipped.length > 0) notices.unshift(`Skipped ${listed(skipped, (row) => grid.describe(row))}.`);
  const shape = body.length === 1 || columns.length === 1 ? [values.length] : [body.length, columns.length];
  const said = notices.filter((notice) => notice !== HOW_TO_KEEP);
  return { tensors: [{ name, shape, values }], notices: said.length < notices.length ? [...said, HOW_TO_KEEP] : said };
}
