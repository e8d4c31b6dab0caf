// Reads a block of cells as numbers, all with the same decimal mark.
import { inWords } from '../../../core/errors.js';
import { checkFits, type DecimalMark, faultAt, writtenNumber } from './numbers.js';
import type { Row } from './table.js';

interface Cell {
  text: string;
  place: string;
}

/** 0, 1, 2, … or 1, 2, 3, … */
export const isCounter = (cells: readonly string[]): boolean =>
  (cells[0] === '0' || cells[0] === '1') && cells.every((cell, i) => cell === `${Number(cells[0]) + i}`);

const placeOf = (row: Row, column: number): string => `row ${row.number}, column ${column + 1}`;

/** "1,234" and "1.234" can be read both ways, so the other cells decide. */
function findMark(
  rows: readonly Row[],
  columns: readonly number[],
  separator: string | undefined,
  notices: string[],
): DecimalMark {
  const first: Partial<Record<DecimalMark | 'either.' | 'either,', Cell>> = {};
  for (const row of rows) {
    for (const column of columns) {
      const text = row.cells[column] ?? '';
      if (text === '') throw faultAt(placeOf(row, column), 'the value is missing');
      if (!text.includes(',') && (first['.'] || !text.includes('.'))) continue;
      const [byPoint, byComma] = [writtenNumber(text, '.'), writtenNumber(text, ',')];
      if (Object.is(byPoint, byComma)) continue;
      const kind =
        byComma === undefined ? '.' : byPoint === undefined ? ',' : text.includes(',') ? 'either,' : 'either.';
      first[kind] ??= { text, place: placeOf(row, column) };
    }
  }
  const { '.': point, ',': comma, 'either.': unclearPoint, 'either,': unclearComma } = first;
  if (point && comma) {
    throw faultAt(
      comma.place,
      `${inWords(comma.text)} has a decimal comma, but ${inWords(point.text)} at ${point.place} has a point`,
    );
  }
  if (unclearComma && !point && !comma) {
    const { text, place } = unclearComma;
    const fix = `Write it as ${text}0 if that is a decimal comma, or as ${text}.0 if it marks thousands`;
    throw faultAt(place, `${inWords(text)} is ambiguous. ${fix}`);
  }
  const grouped = comma ? unclearPoint : unclearComma;
  if (grouped)
    notices.push(`Read ${inWords(grouped.text)} at ${grouped.place} as thousands, going by the other cells.`);
  else if (unclearPoint && !point && separator === ';') {
    notices.push(
      `Read ${inWords(unclearPoint.text)} at ${unclearPoint.place} as having a decimal point, not thousands.`,
    );
  }
  return comma ? ',' : '.';
}

export function readCells(
  rows: readonly Row[],
  columns: readonly number[],
  separator: string | undefined,
  notices: string[],
): Float32Array {
  // This also finds a missing value, so the array is no larger than the text.
  const mark = findMark(rows, columns, separator, notices);
  const values = new Float32Array(rows.length * columns.length);
  let filled = 0;
  let percent: string | undefined;
  for (const row of rows) {
    for (const column of columns) {
      const text = row.cells[column] as string;
      const value = writtenNumber(text, mark);
      if (value === undefined) throw faultAt(placeOf(row, column), `${inWords(text)} is not a number`);
      if (text.endsWith('%')) percent ??= `Read percentages as fractions: ${text} is ${value}.`;
      values[filled++] = checkFits(value, () => placeOf(row, column));
    }
  }
  if (percent) notices.push(percent);
  return values;
}
