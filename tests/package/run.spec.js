// quantscope/run from the installed package, in Chromium with workers. Node gives the figures to expect.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/folders.js';
import { HF_MODELS, hfFiles } from '../support/hf-models.js';
import { expect, project, root, sh, test } from './support.js';

const FILES = hfFiles(HF_MODELS.llama);
const MAIN = `import { open } from 'quantscope/models';

const files = ${JSON.stringify(Object.entries(FILES).map(([name, content]) => [name, [...Buffer.from(content)]]))};
const model = await open(files.map(([name, bytes]) => new File([Uint8Array.from(bytes)], name)));

globalThis.measure = async () => {
  const { calibrate, evaluate } = await import('quantscope/run');
  const options = { context: 32, windows: 4, workers: 2 };
  const calibration = await calibrate(model, options);
  return evaluate(model, 'q4_0', { ...options, calibration });
};`;

async function expectEvaluated(page, server, folder) {
  await page.goto(`${server.origin}/app/`);
  await page.waitForFunction(() => globalThis.measure);
  const fetched = () =>
    server.sent
      .map(({ path }) => path)
      .filter((path) => /\/run[/.]|\/run-(?!command)|run-worker|evaluation/.test(path));
  expect(fetched()).toEqual([]);
  const workers = [];
  page.on('worker', (worker) => workers.push(worker.url()));
  const found = await page.evaluate(() => globalThis.measure());
  // Two each to calibrate, to round and to evaluate.
  expect(workers.filter((url) => url.includes('quantscope-run-worker'))).toHaveLength(6);
  expect(fetched().length).toBeGreaterThan(2);

  const script = "await import('./main.mjs'); console.log(JSON.stringify(await measure()))";
  // Engines differ in the last digit of Math.log10 and Math.exp.
  const roughly = (_, value) => (typeof value === 'number' ? expect.closeTo(value, 9) : value);
  const expected = JSON.parse(await sh(folder, process.execPath, ['--input-type=module', '--eval', script]), roughly);
  expect(found.results[0].kl).toBeGreaterThan(0);
  expect(found).toEqual(expected);
}

function appWith(head = () => '') {
  const folder = project();
  const page = `<!doctype html>${head(folder)}<script type="module" src="main.js"></script>`;
  writeFiles(folder, { 'index.html': page, 'main.js': MAIN, 'main.mjs': MAIN });
  return folder;
}

test('an evaluation, with the package as it is', async ({ page, serve }) => {
  const folder = appWith((app) => {
    const { exports } = JSON.parse(readFileSync(join(app, 'node_modules/quantscope/package.json')));
    const entries = ['/models', '/run'].map((path) => [
      `quantscope${path}`,
      `./node_modules/quantscope/${exports[`.${path}`].default}`,
    ]);
    return `<script type="importmap">${JSON.stringify({ imports: Object.fromEntries(entries) })}</script>`;
  });
  await expectEvaluated(page, await serve({ '/app/': folder }), folder);
});

test('an evaluation, through Vite', async ({ page, serve }) => {
  const folder = appWith();
  await sh(folder, join(root, 'node_modules/.bin/vite'), ['build', '--base', '/app/']);
  await expectEvaluated(page, await serve({ '/app/': join(folder, 'dist') }), folder);
});
