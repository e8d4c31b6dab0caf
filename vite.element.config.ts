// Builds 'quantscope/element': the views and their libraries in one piece, on top of the package's own core and models.
import { dirname, relative, resolve } from 'node:path';
import { defineConfig, type Plugin } from 'vite';
import { CSS_TARGET } from './vite.config.js';

const WEB = resolve(import.meta.dirname, 'web');

/** Core and models are left in dist/lib, so that an app that also imports 'quantscope' loads them once. */
const shareLibrary: Plugin = {
  name: 'share-library',
  enforce: 'pre',
  resolveId(id, importer) {
    if (!importer?.startsWith(WEB) || !id.startsWith('.')) return null;
    const path = relative(WEB, resolve(dirname(importer), id));
    return /^(core|models)\//.test(path) ? { id: `../${path}`, external: true } : null;
  },
};

export default defineConfig({
  plugins: [shareLibrary],
  build: {
    outDir: 'dist/lib/element',
    emptyOutDir: true,
    target: 'es2022',
    cssTarget: CSS_TARGET,
    // Apps minify it themselves, and the esbuild in VitePress 1 miscompiles the `||=` that minifying puts in Chart.js.
    minify: false,
    cssMinify: true,
    lib: { entry: 'web/element/index.ts', formats: ['es'], fileName: 'index' },
    license: { fileName: 'LICENSES.txt' },
    reportCompressedSize: false,
    rolldownOptions: { makeAbsoluteExternalsRelative: false, output: { chunkFileNames: '[name].js' } },
  },
});
