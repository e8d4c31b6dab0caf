// Builds 'quantscope/element': the views and their libraries in one piece, on top of the package's own core and models.
import { dirname, relative, resolve } from 'node:path';
import { defineConfig, type Plugin } from 'vite';
import { CSS_TARGET } from './vite.config.js';

const WEB = resolve(import.meta.dirname, 'web');
/** What only the hosted page can reach. It would add megabytes to every app's build. */
const PAGE_ONLY = /^views\/(example|model|matmul)\//;
const LEFT_OUT = '\0left-out';

const forBundlers: Plugin = {
  name: 'for-bundlers',
  enforce: 'pre',
  resolveId(id, importer) {
    if (!importer?.startsWith(WEB) || !id.startsWith('.')) return null;
    const path = relative(WEB, resolve(dirname(importer), id));
    if (PAGE_ONLY.test(path)) return id.includes('?url') ? `${LEFT_OUT}-asset` : LEFT_OUT;
    if (path === 'views/compute/client.js') return resolve(WEB, 'element/same-thread.ts');
    // Left in dist/lib, so that an app that also imports 'quantscope' loads them once.
    return /^(core|models)\//.test(path) ? { id: `../${path}`, external: true } : null;
  },
  load: (id) => (id.startsWith(LEFT_OUT) ? "export default ''" : null),
};

export default defineConfig({
  plugins: [forBundlers],
  // Only the example's address uses it, and bundlers take `new URL(…, import.meta.url)` for a file to copy.
  define: { 'import.meta.url': 'document.baseURI' },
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
