// Tables for spreadsheets. Papa Parse could write them, but it guards against formulas only at the start of a cell.

export type Cell = string | number | boolean | null | undefined;

/** Where a formula could start: at the start of the text, or after anything that a spreadsheet may be set to split at. */
const FORMULA = /(^|[,;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])/g;

const toField = (cell: Cell): string =>
  typeof cell === 'string' ? `"${cell.replace(FORMULA, "$1'").replaceAll('"', '""')}"` : String(cell ?? '');

const toHeading = (cell: Cell): string => (/^\w+$/.test(String(cell)) ? String(cell) : toField(cell));

/** RFC 4180 text, from a row of headings and the other rows. An apostrophe goes before whatever could start a formula. */
export const toCsv = (rows: readonly (readonly Cell[])[]): string =>
  rows.map((row, index) => `${row.map(index === 0 ? toHeading : toField).join(',')}\r\n`).join('');
