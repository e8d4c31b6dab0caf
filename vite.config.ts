import { defineConfig } from 'vite';

export default defineConfig({
  root: 'web/app',
  // Relative, so that the site works from any sub-path.
  base: './',
  worker: { format: 'es' },
  build: {
    outDir: '../../dist/site',
    emptyOutDir: true,
    target: 'es2022',
    // The first versions with light-dark(). For older targets it is rewritten into a form that ignores the host page.
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
});
