// Packs the package and installs the tarball outside the checkout, once for all tests.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/setup/process.mjs';
import { removeFolder, tempFolder } from '../support/folders.js';
import { sh } from './support.js';

export default async function install() {
  const scratch = tempFolder();
  await sh(root, 'npm', ['pack', '--ignore-scripts', '--pack-destination', scratch]);
  const tarball = join(scratch, readdirSync(scratch)[0]);
  const folder = join(scratch, 'installed');
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  // With `false` as its shell, any script fails the install. Offline and with an empty cache, so does any download.
  const strict = ['--ignore-scripts=false', '--script-shell=false', '--offline', `--cache=${join(scratch, 'cache')}`];
  await sh(folder, 'npm', ['install', '--no-audit', ...strict, tarball]);
  Object.assign(process.env, { PACKAGE_SCRATCH: scratch, PACKAGE_TARBALL: tarball });
  return () => removeFolder(scratch);
}
