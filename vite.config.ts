import { resolve } from 'node:path';
import { defineConfig } from 'vite';

/** The first versions with light-dark(). For older targets it is rewritten into a form that ignores the host page. */
export const CSS_TARGET = ['chrome123', 'firefox120', 'safari17.5'];

const ELEMENT = 'quant-scope';
const fromWeb = (path: string) => resolve(import.meta.dirname, 'web', path);

/** Other sites' elements name the example in `src`, so its address outlives a release. */
const assetFileNames = ({ names }: { names: string[] }) =>
  names.some((name) => /\.(safetensors|txt)$/.test(name)) ? 'example/[name][extname]' : '[name]-[hash][extname]';

export default defineConfig({
  root: 'web/app',
  // Relative, so that the site works from any sub-path.
  base: './',
  worker: { format: 'es', rolldownOptions: { output: { assetFileNames } } },
  build: {
    outDir: '../../dist/site',
    assetsDir: '',
    emptyOutDir: true,
    target: 'es2022',
    cssTarget: CSS_TARGET,
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'LICENSES.txt' },
    reportCompressedSize: false,
    rolldownOptions: {
      input: {
        index: fromWeb('app/index.html'),
        embed: fromWeb('app/embed.html'),
        [ELEMENT]: fromWeb('app/quant-scope.ts'),
      },
      output: {
        entryFileNames: ({ name }) => (name === ELEMENT ? '[name].js' : '[name]-[hash].js'),
        assetFileNames,
      },
    },
  },
});
