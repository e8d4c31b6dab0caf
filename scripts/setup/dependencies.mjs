// Installs the npm dependencies when they are missing or the lock file has changed.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { announce, root, run } from './process.mjs';

/** @typedef {Record<string, { version?: string; optional?: boolean }>} Packages */

/** @param {string} path @returns {Packages} */
const packagesIn = (path) => JSON.parse(readFileSync(path, 'utf8')).packages;

export async function dependencies() {
  // npm writes this record last, so an interrupted install has none.
  const record = join(root, 'node_modules', '.package-lock.json');
  const installed = existsSync(record) ? packagesIn(record) : {};
  const wanted = Object.entries(packagesIn(join(root, 'package-lock.json'))).filter(
    ([path, { optional }]) => path && !optional,
  );
  if (wanted.every(([path, { version }]) => installed[path]?.version === version)) return;
  announce('Installing npm dependencies');
  await run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
}
