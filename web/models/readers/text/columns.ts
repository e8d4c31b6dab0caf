// Finds the columns of numbers in a table, beside its labels, notes and index.
import { inWords } from '../../../core/errors.js';
import { someOf } from '../../limits.js';
import { ELIDED, faultAt, isCounter, isElision, isNumber, isWhole, isWords } from './numbers.js';
import { type Block, placeOf, widthOf } from './rows.js';

const INDEX_NAME = /^(unnamed: ?0|index|idx|id|#|n[or]\.?|row( ?(id|no\.?|number))?|line)$/i;

/** For each column, how many of its cells are filled, and how many of those are numbers or words. */
function countCells({ body, numeric, header }: Block) {
  const width = body.reduce((most, row) => Math.max(most, widthOf(row)), (header?.findLastIndex(Boolean) ?? 0) + 1);
  const [filled, numbers, words] = [new Uint32Array(width), new Uint32Array(width), new Uint32Array(width)];
  const hasFewLongRows = body.filter((row) => widthOf(row) > numeric.length).length * 2 < body.length;
  for (const row of body) {
    for (const [column, cell] of row.cells.entries()) {
      if (cell === '') continue;
      (filled[column] as number)++;
      if (!isNumber(cell)) {
        if (isElision(cell) && (column > 0 || numeric[0])) throw faultAt(placeOf(row, column), ELIDED);
        if (isWords(cell)) (words[column] as number)++;
      } else if (column >= numeric.length && hasFewLongRows) {
        throw faultAt(placeOf(row, column), `this row is longer than the others, which have ${numeric.length} columns`);
      } else (numbers[column] as number)++;
    }
  }
  return { filled, numbers, words };
}

/** Whether a column of numbers only numbers the rows. */
function isIndex({ body, header }: Block, column: number, others: readonly number[], notices: string[]): boolean {
  const cells = body.map((row) => row.cells[column] ?? '');
  const name = header?.[column];
  if (others.length === 0 || !cells.every(isWhole)) return false;
  if (INDEX_NAME.test(name ?? '') || (name === '' && others.every((other) => header?.[other]))) return true;
  if (cells.length < 3 || !isCounter(cells)) return false;
  const isReal = (other: number) => body.some((row) => !isWhole(row.cells[other] ?? ''));
  if (name === undefined && others.every(isReal)) return true;
  notices.push(`Kept column ${column + 1}, though it may only number the rows. Head it "index" to skip it.`);
  return false;
}

/** A column with a fault in it is among those returned, so that reading its cells reports the fault. */
export function findColumns(block: Block, notices: string[]): number[] {
  const { body, header } = block;
  const { filled, numbers, words } = countCells(block);
  const [first, last] = [filled.findIndex(Boolean), numbers.findLastIndex(Boolean)];
  const firstNumber = numbers.findIndex(Boolean);
  const describe = (column: number) => `${column + 1}${header?.[column] ? ` (${inWords(header[column])})` : ''}`;
  const isLine = body.length === 1 && !header;
  const columns: number[] = [];
  const labels: string[] = [];
  const empty: string[] = [];
  for (const [column, count] of numbers.entries()) {
    // Some labels are numbers, as "1990" is in a vocabulary, or start like them, as "7B" does.
    const isLabels =
      column === first && !isLine ? count * 2 < (filled[column] as number) : count === 0 && words[column] !== 0;
    // One line of numbers has no labels or spacing in its middle.
    if (isLine && column > firstNumber && column < last) columns.push(column);
    else if (filled[column] === 0) {
      if (column > first || header?.[column]) empty.push(describe(column));
    } else if (isLabels) labels.push(describe(column));
    else columns.push(column);
  }
  if (labels.length > 0) notices.push(`Skipped the text in column ${someOf(labels)}.`);
  if (empty.length > 0) notices.push(`Skipped the empty column ${someOf(empty)}.`);
  const [index, ...others] = columns;
  if (index === undefined || !isIndex(block, index, others, notices)) return columns;
  notices.push(`Skipped column ${describe(index)}, which numbers the rows.`);
  return others;
}
