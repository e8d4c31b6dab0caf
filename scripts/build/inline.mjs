// Joins parts of dist/lib, as tsc wrote it, where a browser or a bundler could not take them apart.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LIBRARY_IMPORT = /^import .*['"](?!\.|node:)[^'"]+['"];$/m;

/**
 * Replaces these modules of the folder with bundles.
 * @param {string} folder
 * @param {string[]} names
 * @param {import('vite').BuildOptions} options
 */
async function bundleInPlace(folder, names, options) {
  const entry = Object.fromEntries(names.map((name) => [name.replace(/\.js$/, ''), join(folder, name)]));
  const { build } = await import('vite');
  const lib = { entry, formats: [/** @type {const} */ ('es')], fileName: '[name]' };
  await build({
    configFile: false,
    logLevel: 'warn',
    build: { outDir: folder, emptyOutDir: false, target: 'es2022', minify: false, lib, ...options },
  });
}

/**
 * Builds each library into the module that imports it. The package then has no dependencies, and a browser can load it
 * as it is: a worker has no import map.
 * @param {string} folder
 */
export function inlineLibraries(folder) {
  const users = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(
    (name) => name.endsWith('.js') && LIBRARY_IMPORT.test(readFileSync(join(folder, name), 'utf8')),
  );
  return bundleInPlace(folder, users, {
    license: { fileName: 'LICENSES.txt' },
    rolldownOptions: {
      external: (id, importer) => Boolean(importer?.startsWith(folder)) && /^(\.|node:)/.test(id),
      makeAbsoluteExternalsRelative: false,
    },
  });
}

/**
 * Makes each pool's worker one file. Vite 5, as in VitePress 1, fails an app's build if a worker has a lazy import.
 * @param {string} folder
 */
export async function inlineWorkers(folder) {
  for (const name of ['models/quantscope-worker.js', 'run/quantscope-run-worker.js']) {
    await bundleInPlace(folder, [name], { rolldownOptions: { output: { codeSplitting: false } } });
  }
}
