// Reads a block of cells as numbers, all with the same decimal mark.
import { inWords } from '../../../core/errors.js';
import { type Grid, placeOf } from './grid.js';
import { checkFits, type DecimalMark, faultAt, isHashes, writtenNumber } from './numbers.js';

interface Cell {
  text: string;
  place: string;
}

/** "1,234" and "1.234" can be read both ways, so the other cells decide. */
function findMark(
  grid: Grid,
  rows: Uint32Array,
  columns: Uint32Array,
  separator: string | undefined,
  notices: string[],
): DecimalMark {
  const first: Partial<Record<DecimalMark | 'either.' | 'either,', Cell>> = {};
  for (const row of rows) {
    for (const column of columns) {
      const text = grid.cell(row, column);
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
  grid: Grid,
  rows: Uint32Array,
  columns: Uint32Array,
  separator: string | undefined,
  notices: string[],
): Float32Array {
  // This also finds a missing value, so the array is no larger than the text.
  const mark = findMark(grid, rows, columns, separator, notices);
  const values = new Float32Array(rows.length * columns.length);
  let filled = 0;
  let percent: string | undefined;
  for (const row of rows) {
    for (const column of columns) {
      const text = grid.cell(row, column);
      const value = writtenNumber(text, mark);
      if (value === undefined) {
        const advice = isHashes(text) ? '. Widen that column in the spreadsheet, and copy it again' : '';
        throw faultAt(placeOf(row, column), `${inWords(text)} is not a number${advice}`);
      }
      if (text.endsWith('%')) percent ??= `Read percentages as fractions: ${text} is ${value}.`;
      values[filled++] = checkFits(value, () => placeOf(row, column));
    }
  }
  if (percent) notices.push(percent);
  return values;
}

/** Whether the last row, as `cellAt` gives it, is each column's sum or mean to the decimals that it shows. */
export function endsInSummary(values: Float32Array, columns: Uint32Array, cellAt: (column: number) => string): boolean {
  const count = values.length / columns.length - 1;
  return columns.every((column, i) => {
    let [sum, size] = [0, 0];
    for (let row = 0; row < count; row++) {
      const value = values[row * columns.length + i] as number;
      [sum, size] = [sum + value, size + Math.abs(value)];
    }
    const stated = values[count * columns.length + i] as number;
    const tolerance = 0.5 * 10 ** -(/[.,](\d*)$/.exec(cellAt(column))?.[1]?.length ?? 0) + 1e-6 * size;
    return [sum, sum / count].some((summary) => Math.abs(summary - stated) <= tolerance);
  });
}
