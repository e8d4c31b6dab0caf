// Finds the columns of numbers in a table, beside its labels, notes and index.
import { inWords } from '../../../core/errors.js';
import { IndexList, listed } from './compact.js';
import { EMPTY, NUMBER, placeOf, WORDS } from './grid.js';
import { ELIDED, faultAt, HOW_TO_KEEP, isCounter, isElision, isMissing, isWhole } from './numbers.js';
import type { Block } from './rows.js';

const ENDS_IN_VALUE = /[\s:=,;|][-+]?\d{0,20}\.\d{1,40}(e[-+]?\d+)?$|[,;|][-+]?\d+$/i;
const INDEX_NAME = /^(unnamed: ?0|index|idx|id|#|n[or]\.?|row( ?(id|no\.?|number))?|line)$/i;

/** For each column, the kinds of cell that it holds, as a bit for each. */
function findKinds({ grid, body, numeric, header }: Block): Uint8Array {
  const kinds = new Uint8Array(body.reduce((most, row) => Math.max(most, grid.width(row)), header?.width ?? 0));
  const hasFewLongRows = body.filter((row) => grid.width(row) > numeric.length).length * 2 < body.length;
  for (const row of body) {
    for (let column = 0; column < grid.length(row); column++) {
      const kind = grid.kind(row, column);
      if (kind === EMPTY) continue;
      (kinds[column] as number) |= 1 << kind;
      if (kind !== NUMBER) {
        if ((column > 0 || numeric[0]) && isElision(grid.cell(row, column)))
          throw faultAt(placeOf(row, column), ELIDED);
      } else if (column >= numeric.length && hasFewLongRows) {
        throw faultAt(placeOf(row, column), `this row is longer than the others, which have ${numeric.length} columns`);
      }
    }
  }
  return kinds;
}

/** Whether a column of numbers only numbers the rows. */
function isIndex({ grid, body, header }: Block, column: number, others: Uint32Array, notices: string[]): boolean {
  const cell = (row: number) => grid.cell(row, column);
  const name = header?.name(column);
  if (others.length === 0 || !body.every((row) => isWhole(cell(row)))) return false;
  if (INDEX_NAME.test(name ?? '') || (name === '' && others.every((other) => header?.name(other)))) return true;
  if (body.length < 3 || !isCounter(body, cell)) return false;
  const isReal = (other: number) => body.some((row) => !isWhole(grid.cell(row, other)));
  if (name === undefined && others.every(isReal)) return true;
  notices.push(`Kept column ${column + 1}, though it may only number the rows. Head it "index" to skip it.`);
  return false;
}

/** A column with a fault in it is among those returned, so that reading its cells reports the fault. */
export function findColumns(block: Block, keepsNumbers: boolean, notices: string[]): Uint32Array {
  const { grid, body, header } = block;
  const kinds = findKinds(block);
  const hasNumbers = (bits: number) => (bits & (1 << NUMBER)) !== 0;
  const [first, firstNumber, last] = [
    kinds.findIndex(Boolean),
    kinds.findIndex(hasNumbers),
    kinds.findLastIndex(hasNumbers),
  ];
  const describe = (column: number) =>
    `${column + 1}${header?.name(column) ? ` (${inWords(header.name(column))})` : ''}`;
  const count = (kind: number) => body.filter((row) => grid.kind(row, first) === kind).length;
  const isNamed = (row: number) =>
    ![EMPTY, NUMBER].some((kind) => kind === grid.kind(row, first)) && !isMissing(grid.cell(row, first));
  const isLine = body.length === 1 && !header;
  const [columns, labels, empty] = [new IndexList(), new IndexList(), new IndexList()];
  for (let column = 0; column < kinds.length; column++) {
    const bits = kinds[column] as number;
    // Some labels are numbers, as "1990" is in a vocabulary, or start like them, as "7B" does.
    const isLabels =
      column === first && !isLine
        ? count(NUMBER) * 2 < body.length - count(EMPTY) && body.some(isNamed)
        : !hasNumbers(bits) && (bits & (1 << WORDS)) !== 0;
    // One line of numbers has no labels or spacing in its middle.
    if (isLine && column > firstNumber && column < last) columns.push(column);
    else if (bits === 0) {
      if (column > first || header?.name(column)) empty.push(column);
    } else (isLabels ? labels : columns).push(column);
  }
  if (labels.length > 0) notices.push(`Skipped the text in column ${listed(labels.view(), describe)}.`);
  const beside = (columns.view()[0] ?? 0) - 1;
  if (labels.view().includes(beside) && body.every((row) => ENDS_IN_VALUE.test(grid.cell(row, beside)))) {
    notices.push(
      `Every label ends in a number, as ${inWords(grid.cell(body[0] as number, beside))} does. If that is the row's ` +
        'first value, it was lost: put the same separator after the label as between the numbers.',
    );
  }
  if (empty.length > 0) notices.push(`Skipped the empty column ${listed(empty.view(), describe)}.`);
  const [index, others] = [columns.view()[0], columns.view().subarray(1)];
  if (index === undefined || keepsNumbers || !isIndex(block, index, others, notices)) return columns.view();
  notices.push(`Skipped column ${describe(index)}, which numbers the rows.`, HOW_TO_KEEP);
  return others;
}
