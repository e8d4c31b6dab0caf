// The installed package in Chromium: as it is, and through each bundler with no configuration.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { bundlers } from '../../scripts/setup/consumers.mjs';
import { writeFiles } from '../support/folders.js';
import { expect, expectChecked, expectCheckedInPage, project, root, sh, test, withApp } from './support.js';

const VITE = join(root, 'node_modules/.bin/vite');
const MOST_BYTES = 135_000;

function workersOf(page) {
  const urls = [];
  page.on('worker', (worker) => urls.push(worker.url()));
  return urls;
}

/** The page and the model, beside a bundle in dist/. */
function addPage(folder) {
  cpSync(join(folder, 'index.html'), join(folder, 'dist/index.html'));
  cpSync(join(folder, 'public'), join(folder, 'dist'), { recursive: true });
  return join(folder, 'dist');
}

test('a plain <script type="module">', async ({ page, serve }) => {
  const folder = withApp(project());
  const { exports } = JSON.parse(readFileSync(join(folder, 'node_modules/quantscope/package.json')));
  const imports = Object.fromEntries(
    ['', '/models', '/element'].map((path) => [
      `quantscope${path}`,
      `./node_modules/quantscope/${exports[`.${path}`].default}`,
    ]),
  );
  const map = `<script type="importmap">${JSON.stringify({ imports })}</script>`;
  writeFiles(folder, { 'index.html': readFileSync(join(folder, 'index.html'), 'utf8').replace('<script', `${map}$&`) });
  cpSync(join(folder, 'public'), folder, { recursive: true });
  const workers = workersOf(page);
  await expectCheckedInPage(page, `${(await serve({ '/app/': folder })).origin}/app/`);
  expect(workers).toEqual([expect.stringContaining('quantscope-worker')]);
});

test('a worker', async ({ page, serve }) => {
  const server = await serve({ '/app/': withApp(project()) });
  server.files.set('/app/index.html', '<!doctype html>');
  await page.goto(`${server.origin}/app/`);
  const found = await page.evaluate(
    () =>
      new Promise((resolve, reject) => {
        const worker = new Worker('in-worker.js', { type: 'module' });
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message ?? 'The worker did not load'));
      }),
  );
  expectChecked(found);
});

test("Vite's dev server", async ({ page }) => {
  const folder = withApp(project());
  writeFiles(folder, { 'package.json': '{ "type": "module", "dependencies": { "quantscope": "*" } }' });
  const vite = spawn(VITE, ['--host', '127.0.0.1', '--port', '0'], { cwd: folder, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(vite, 'exit');
  try {
    let printed = '';
    vite.stdout.on('data', (chunk) => {
      printed += stripVTControlCharacters(String(chunk));
    });
    const address = () => /http:\/\/127\.0\.0\.1:\d+\//.exec(printed)?.[0];
    await expect.poll(address, { timeout: 90_000 }).toBeDefined();
    await expectCheckedInPage(page, address());
  } finally {
    vite.kill();
    await exited;
  }
});

test('a Vite build under a sub-path', async ({ page, serve }) => {
  const folder = withApp(project());
  await sh(folder, VITE, ['build', '--base', '/some/path/']);
  const server = await serve({ '/some/path/': join(folder, 'dist') });
  await expectCheckedInPage(page, `${server.origin}/some/path/`);
  expect(server.sent.map(({ path }) => path)).toContainEqual(expect.stringContaining('quantscope-worker'));
});

test('webpack', async ({ page, serve }) => {
  const folder = withApp(project(await bundlers()));
  // Minifying takes most of webpack's time, and the Docusaurus site is minified by the same plugin.
  const settings = { mode: 'production', entry: './main.js', optimization: { minimize: false }, performance: false };
  const script = `require('webpack')(${JSON.stringify(settings)},
    (error, stats) => console.log(error ?? stats.toString('errors-warnings')))`;
  const printed = await sh(folder, process.execPath, ['--input-type=commonjs', '--eval', script]);
  expect(printed.trim()).toBe('webpack compiled successfully');
  writeFiles(folder, {
    'index.html': readFileSync(join(folder, 'index.html'), 'utf8').replace('type="module"', 'defer'),
  });
  const workers = workersOf(page);
  await expectCheckedInPage(page, `${(await serve({ '/app/': addPage(folder) })).origin}/app/`);
  expect(workers).toHaveLength(1);
});

test('esbuild', async ({ page, serve }) => {
  const tools = await bundlers();
  const folder = withApp(project(tools));
  await sh(folder, join(tools, '.bin/esbuild'), ['main.js', '--bundle', '--outdir=dist']);
  await expectCheckedInPage(page, `${(await serve({ '/app/': addPage(folder) })).origin}/app/`);
});

test("importing 'quantscope' loads no Chart.js, no DOM code and at most 135 KB gzipped", async ({ page, serve }) => {
  const folder = project();
  writeFiles(folder, {
    'index.html': '<!doctype html><script type="module" src="main.js"></script>',
    'main.js': "import * as all from 'quantscope'; globalThis.all = all;",
    // Vite's own preloading is DOM code, and a library build has none.
    'vite.config.mjs': `export default { build: { lib: { entry: 'main.js', formats: ['es'] },
      rolldownOptions: { output: { minify: true, entryFileNames: '[name].js', chunkFileNames: '[name].js' } } } };`,
  });
  await sh(folder, VITE, ['build']);
  cpSync(join(folder, 'index.html'), join(folder, 'dist/index.html'));
  const server = await serve({ '/': join(folder, 'dist') });
  for (const kernels of ['relaxed', 'simd']) {
    await page.goto(server.origin);
    const codes = await page.evaluate(async (path) => {
      const qs = await globalThis.all.load({ kernels: path });
      return [...qs.codes(qs.quantize([-1, 1], 'int4'))];
    }, kernels);
    expect(codes).toEqual([-7, 7]);
    const scripts = server.sent.splice(0).filter(({ path }) => path.endsWith('.js'));
    const code = scripts.map(({ path }) => readFileSync(join(folder, 'dist', path), 'utf8')).join();
    // Without the wasm's base64, in which any word may occur.
    const words = code.replace(/[\w+/]{500,}/g, '');
    expect(words.match(/chart\.?js|\bdocument\b|customElements|HTML\w*Element/gi)).toBeNull();
    const size = scripts.reduce((sum, { gzipped }) => sum + gzipped(), 0);
    console.log(`import 'quantscope' with ${kernels} kernels: ${size} bytes gzipped`);
    expect(size).toBeLessThanOrEqual(MOST_BYTES);
  }
});
