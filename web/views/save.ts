// Handing files to the user.
import { type Cell, toCsv } from '../core/csv.js';

export type { Cell };

/** Offers a blob as a download. Characters that a file name cannot hold are replaced. */
export function saveBlob(blob: Blob, name: string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(blob);
  link.download = name.replace(/[^\p{L}\p{N}._]+/gu, '-');
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The name of a saved chart or table, without its extension. */
export const exportName = (what: string, tensor?: string): string =>
  ['quantscope', tensor?.slice(-120), what].filter(Boolean).join('-');

const QUOTED_FIELD = /"((?:[^"]|"")*)"/g;
/** A separator, a quote, the apostrophe that guards a formula, or a space that a reader would trim. */
const NEEDS_QUOTES = /[,;\t\r\n"']|^\s|\s$/;

/** The first row is the headings. Text is quoted only where it must be. The byte-order mark tells Excel that this is UTF-8. */
export function saveCsv(rows: Cell[][], name: string): void {
  const text = toCsv(rows).replace(QUOTED_FIELD, (field, inside) => (NEEDS_QUOTES.test(inside) ? field : inside));
  saveBlob(new Blob([`\uFEFF${text}`], { type: 'text/csv' }), `${name}.csv`);
}

/** Saves a table about one tensor. Its name, if it has one, goes into the file's name and into a last column. */
export function saveTable(rows: Cell[][], what: string, tensor?: string): void {
  const named = tensor === undefined ? rows : rows.map((row, index) => [...row, index === 0 ? 'tensor' : tensor]);
  saveCsv(named, exportName(what, tensor));
}
