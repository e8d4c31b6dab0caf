// Reads the block of numbers in a table of cells, and says what it passed over.
import { inWords } from '../../../core/errors.js';
import { someOf } from '../../limits.js';
import { endsInSummary, readCells } from './cells.js';
import { findColumns } from './columns.js';
import { faultAt, isNumber, type Reading } from './numbers.js';
import { type Block, findRows, placeOf, type Row, surveyColumns, textOf } from './rows.js';

const SUMMARY_NAME = /^((grand )?totals?|sum|mean|average|avg):?$/i;

/** Or only a rule, as in Markdown. */
const isBlank = ({ cells }: Row): boolean => cells.every((cell) => /^([-=+:_|─━┼]{3,})?$/.test(cell));

/** Points at the cell that is most like a number. */
function noNumbers(rows: readonly Row[]): Error {
  const hasDigit = (cell: string) => /\d/.test(cell);
  const row = rows.findLast(({ cells }) => cells.some(hasDigit)) ?? (rows[0] as Row);
  const column = Math.max(row.cells.findIndex(hasDigit), 0);
  return faultAt(placeOf(row, column), `${inWords(row.cells[column] ?? '')} is not a number, and no other cell is`);
}

/** One row or one column gives a vector. With a `header`, every row is data. */
export function readTable(
  name: string,
  all: readonly Row[],
  { separator, header }: { separator?: string; header?: string[] },
): Reading {
  const rows = all.filter((row) => header || !isBlank(row));
  const notices: string[] = [];
  if (rows.length === 0) return { tensors: [], notices };
  if (!rows.some((row) => row.cells.some(isNumber))) throw noNumbers(rows);
  const block: Block = header
    ? { body: rows, skipped: [], header, numeric: surveyColumns(rows) }
    : findRows(rows, separator === ' ', notices);
  const { body, skipped } = block;
  const columns = findColumns(block, notices);
  const [top, bottom] = [body[0], body.at(-1)];
  if (!top || !bottom || columns.length === 0) return { tensors: [], notices };

  let values = readCells(body, columns, separator, notices);
  if (top !== bottom && SUMMARY_NAME.test(bottom.cells.find(Boolean) ?? '')) {
    const stated = columns.map((column) => bottom.cells[column] as string);
    if (endsInSummary(values, stated)) {
      skipped.push(body.pop() as Row);
      values = values.subarray(0, -columns.length);
    } else notices.push(`Kept ${textOf(bottom)}, which is not the sum or the mean of the rows above it.`);
  }
  const blank = header
    ? []
    : all.filter((row) => row.number > top.number && row.number < bottom.number && isBlank(row));
  if (blank.length > 0) notices.push(`Skipped the blank row ${someOf(blank.map(({ number }) => `${number}`))}.`);
  if (skipped.length > 0) notices.unshift(`Skipped ${someOf(skipped.map(textOf))}.`);
  const shape = body.length === 1 || columns.length === 1 ? [values.length] : [body.length, columns.length];
  return { tensors: [{ name, shape, values }], notices };
}
