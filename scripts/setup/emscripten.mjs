// Finds or installs Emscripten.

import { createHash } from 'node:crypto';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached } from './cache.mjs';
import { output, run, withPath } from './process.mjs';
import { Absent, condaPrefix, firstRoute, onPath } from './routes.mjs';

const VERSION = '4.0.9';
const OLDEST_MAJOR = 4;

/** @returns {Promise<import('./process.mjs').Env>} an environment with a working em++ on its PATH */
export const emscripten = () =>
  firstRoute(
    'Emscripten',
    { PATH: fromPath, 'conda-forge': fromConda, emsdk: fromEmsdk },
    `Install micromamba (https://mamba.readthedocs.io), or put Emscripten ${OLDEST_MAJOR} or later on PATH ` +
      '(https://emscripten.org/docs/getting_started/downloads.html), and run this again.',
  );

async function fromPath() {
  const emcc = onPath('emcc');
  const version = output(emcc, ['-dumpversion'])?.trim();
  if (!version) throw new Error(`${emcc} does not run`);
  if (Number.parseInt(version, 10) < OLDEST_MAJOR) throw new Absent(`${emcc} is version ${version}, which is too old`);
  // Some packages of a good version pair it with a Binaryen that fails only in an optimized link.
  const id = createHash('sha256').update(realpathSync(emcc)).digest('hex').slice(0, 8);
  await cached(`emcc-check-${version}-${id}`, async (folder) => {
    mkdirSync(folder);
    writeFileSync(join(folder, 'check.c'), 'int main(void) { return 0; }\n');
    await run(emcc, ['-O3', '-msimd128', '-Wno-version-check', 'check.c', '-o', 'check.js'], { cwd: folder });
  });
  return process.env;
}

async function fromConda() {
  const prefix = await condaPrefix(`emscripten-${VERSION}`, [`emscripten=${VERSION}`]);
  // conda-forge pins that Emscripten to Binaryen 117, which lacks an option that its optimized link passes.
  const binaryen = await condaPrefix('binaryen-121', ['binaryen=121']);
  return { ...withPath(process.env, join(prefix, 'bin')), EM_BINARYEN_ROOT: binaryen };
}

async function fromEmsdk() {
  const emsdk = await cached(`emsdk-${VERSION}`, async (folder) => {
    await run(onPath('git'), [
      'clone',
      '--depth=1',
      `--branch=${VERSION}`,
      'https://github.com/emscripten-core/emsdk.git',
      folder,
    ]);
    for (const step of ['install', 'activate']) await run(join(folder, 'emsdk'), [step, VERSION], { cwd: folder });
  });
  return { ...withPath(process.env, join(emsdk, 'upstream', 'emscripten')), EM_CONFIG: join(emsdk, '.emscripten') };
}
