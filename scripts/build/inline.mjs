// Builds the libraries that dist/lib imports into the modules that use them. The package then has no dependencies, and
// a browser can load it as it is: a worker has no import map, and Papa Parse is not an ES module.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LIBRARY_IMPORT = /^import .*['"](?!\.|node:)[^'"]+['"];$/m;

/** @param {string} folder */
export async function inlineLibraries(folder) {
  const users = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(
    (name) => name.endsWith('.js') && LIBRARY_IMPORT.test(readFileSync(join(folder, name), 'utf8')),
  );
  const entry = Object.fromEntries(users.map((name) => [name.replace(/\.js$/, ''), join(folder, name)]));
  const { build } = await import('vite');
  await build({
    configFile: false,
    logLevel: 'warn',
    build: {
      outDir: folder,
      emptyOutDir: false,
      target: 'es2022',
      minify: false,
      lib: { entry, formats: ['es'] },
      license: { fileName: 'LICENSES.txt' },
      rolldownOptions: {
        external: (id, importer) => Boolean(importer?.startsWith(folder)) && /^(\.|node:)/.test(id),
        makeAbsoluteExternalsRelative: false,
        output: { entryFileNames: '[name].js', chunkFileNames: 'shared/[name].js' },
      },
    },
  });
}
