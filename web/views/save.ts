// Handing files to the user.

/** Offers a blob as a download. Characters that a file name cannot hold are replaced. */
export function saveBlob(blob: Blob, name: string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(blob);
  link.download = name.replace(/[^\p{L}\p{N}._-]+/gu, '-');
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export type Cell = string | number | null | undefined;

/** Text that a spreadsheet would run as a formula is quoted. The byte-order mark tells Excel that this is UTF-8. */
export async function saveCsv(rows: Cell[][], name: string): Promise<void> {
  const { default: Papa } = await import('papaparse');
  const text = Papa.unparse(rows, { escapeFormulae: /^[=+\-@\t\r]/ });
  saveBlob(new Blob([`\uFEFF${text}\r\n`], { type: 'text/csv' }), `${name}.csv`);
}
