// Handing files to the user.
import { type Cell, toCsv } from '../core/csv.js';

export type { Cell };

/** Offers a blob as a download. Characters that a file name cannot hold are replaced. */
export function saveBlob(blob: Blob, name: string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(blob);
  link.download = name.replace(/[^\p{L}\p{N}._-]+/gu, '-');
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const QUOTED_FIELD = /"((?:[^"]|"")*)"/g;
/** A separator, a quote, the apostrophe that guards a formula, or a space that a reader would trim. */
const NEEDS_QUOTES = /[,;\t\r\n"']|^\s|\s$/;

/** The first row is the headings. Text is quoted only where it must be. The byte-order mark tells Excel that this is UTF-8. */
export function saveCsv(rows: Cell[][], name: string): void {
  const text = toCsv(rows).replace(QUOTED_FIELD, (field, inside) => (NEEDS_QUOTES.test(inside) ? field : inside));
  saveBlob(new Blob([`\uFEFF${text}`], { type: 'text/csv' }), `${name}.csv`);
}
