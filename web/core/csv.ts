// Tables for spreadsheets. Papa Parse could write them, but it guards against formulas only at the start of a cell.

export type Cell = string | number | boolean | null | undefined;

/** Where a formula could start: at the start of the text, or after anything that a spreadsheet may be set to split at. */
const FORMULA = /(^|[,;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])/g;

const toField = (cell: Cell): string =>
  typeof cell === 'string' ? `"${cell.replace(FORMULA, "$1'").replaceAll('"', '""')}"` : String(cell ?? '');

const toHeading = (cell: Cell): string => (/^\w+$/.test(String(cell)) ? String(cell) : toField(cell));

/** The lines of RFC 4180 text. An apostrophe goes before whatever could start a formula. */
export function* toCsvLines(headings: readonly Cell[], rows: Iterable<readonly Cell[]>): Generator<string> {
  yield `${headings.map(toHeading).join(',')}\r\n`;
  for (const row of rows) yield `${row.map(toField).join(',')}\r\n`;
}

/** The same as one string, from a row of headings and the other rows. */
export const toCsv = ([headings, ...rows]: readonly (readonly Cell[])[]): string =>
  headings ? [...toCsvLines(headings, rows)].join('') : '';
