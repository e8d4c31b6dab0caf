// The steps of a build, in order.
import { appendFileSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { dependencies } from '../setup/dependencies.mjs';
import { announce, root, runLocal } from '../setup/process.mjs';
import { inlineLibraries, inlineWorkers } from './inline.mjs';
import { buildWasm } from './wasm.mjs';

/**
 * Adds the licence of the data inside the `models` binary to those of the libraries, which Vite lists.
 * @param {string} folder
 */
function creditCodebooks(folder) {
  const licence = readFileSync(join(root, 'cpp/quantscope/schemes/stored/ggml/LICENSE.txt'), 'utf8');
  appendFileSync(join(root, 'dist', folder, 'LICENSES.txt'), `\n## ggml's codebooks (MIT)\n\n${licence}`);
}

/** @param {string} folder */
function creditTexts(folder) {
  const credits = readFileSync(join(root, 'web/run/text/bundled/CREDITS.md'), 'utf8');
  appendFileSync(join(root, 'dist', folder, 'LICENSES.txt'), `\n${credits}`);
}

/** @type {Record<string, () => Promise<unknown>>} */
const STEPS = {
  wasm: buildWasm,
  async lib() {
    rmSync(join(root, 'dist', 'lib'), { recursive: true, force: true });
    await runLocal('tsc', ['--project', 'tsconfig.lib.json']);
    await inlineLibraries(join(root, 'dist', 'lib'));
    cpSync(join(root, 'web', 'core', 'wasm'), join(root, 'dist', 'lib', 'core', 'wasm'), { recursive: true });
    await inlineWorkers(join(root, 'dist', 'lib'));
    creditCodebooks('lib');
    creditTexts('lib');
  },
  async element() {
    await runLocal('vite', ['build', '--config', 'vite.element.config.ts']);
    await runLocal('tsc', ['--project', 'web/element/tsconfig.types.json']);
  },
  async site() {
    await runLocal('vite', ['build']);
    creditCodebooks('site');
    creditTexts('site');
  },
};

/** @param {string[]} names the steps to take; all of them if empty */
export async function build(names = []) {
  await dependencies();
  await runSteps('Building', STEPS, names);
}

/**
 * @param {string} verb
 * @param {Record<string, () => Promise<unknown>>} steps
 * @param {string[]} names the steps to take; all of them if empty
 */
export async function runSteps(verb, steps, names) {
  const unknown = names.find((name) => !Object.hasOwn(steps, name));
  if (unknown) throw new Error(`There is no step "${unknown}". Choose from: ${Object.keys(steps).join(', ')}.`);
  for (const [name, step] of Object.entries(steps)) {
    if (names.length > 0 && !names.includes(name)) continue;
    announce(`${verb}: ${name}`);
    await step();
  }
}
