// Paths in the checkout, and temporary folders.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** A new empty folder, which the caller removes. */
export const tempFolder = (parent = tmpdir()) => realpathSync(mkdtempSync(join(parent, 'quantscope-')));

export const removeFolder = (folder) => rmSync(folder, { recursive: true, force: true });

/** Gives `use` an empty folder, which lasts until it is done. */
export async function withScratch(use) {
  const folder = tempFolder();
  try {
    return await use(folder);
  } finally {
    removeFolder(folder);
  }
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}
