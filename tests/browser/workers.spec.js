import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { analyze, open, write } from 'quantscope/models';
import { build } from 'vite';
import { serve } from '../../dist/lib/cli/serve.js';
import { fromRoot, removeFolder, tempFolder } from '../support/folders.js';
import { safetensorsFile } from '../support/models.js';

const SCHEMES = 'int8 q4_0';
const matrix = (step) => ({ shape: [32, 64], data: Float32Array.from({ length: 2048 }, (_, i) => (i * step) % 101) });
const buffer = safetensorsFile({ a: matrix(3), b: matrix(5), c: matrix(7) });

let folder;
let server;
let expected;

// An app that imports the package, built with Vite's defaults.
test.beforeAll(async () => {
  folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(fromRoot(''), join(folder, 'node_modules', 'quantscope'), 'junction');
  writeFileSync(join(folder, 'index.html'), '<script type="module" src="app.js"></script>');
  writeFileSync(join(folder, 'app.js'), "import * as models from 'quantscope/models'; globalThis.models = models;");
  await build({ root: folder, configFile: false, logLevel: 'error' });
  writeFileSync(join(folder, 'dist', 'model.safetensors'), buffer);
  server = await serve(join(folder, 'dist'), { port: 0 });

  const model = await open(buffer);
  const written = await new Response(write(model, 'q4_0', { format: 'safetensors' })).arrayBuffer();
  expected = { analysis: await analyze(model, SCHEMES), written: [...new Uint8Array(written)] };
});
test.afterAll(async () => {
  await server?.close();
  removeFolder(folder);
});

/** The results, and how many steps came from workers. */
async function work(page) {
  await page.goto(server.url);
  return page.evaluate(async (schemes) => {
    let steps = 0;
    globalThis.Worker = class extends Worker {
      constructor(...args) {
        super(...args);
        this.addEventListener('message', ({ data }) => data.kind === 'step' && steps++);
      }
    };
    const { models } = globalThis;
    const model = await models.open(await (await fetch('model.safetensors')).blob());
    const analysis = await models.analyze(model, schemes, { workers: 2 });
    const stream = models.write(model, 'q4_0', { format: 'safetensors', workers: 2 });
    const written = [...new Uint8Array(await new Response(stream).arrayBuffer())];
    return { steps, analysis, written };
  }, SCHEMES);
}

test('Web Workers give what Node gives, and end with the call', async ({ page }) => {
  const { steps, ...results } = await work(page);
  expect(results).toEqual(expected);
  expect(steps).toBeGreaterThanOrEqual(6);
  await expect.poll(() => page.workers().length).toBe(0);
});

test('the calling thread takes over where a policy forbids workers', async ({ page }) => {
  await page.route(server.url, async (route) =>
    route.fulfill({
      response: await route.fetch(),
      headers: { 'Content-Type': 'text/html', 'Content-Security-Policy': "worker-src 'none'" },
    }),
  );
  expect(await work(page)).toEqual({ steps: 0, ...expected });
});

test("the calling thread takes over where the worker's script is missing", async ({ page }) => {
  const assets = join(folder, 'dist', 'assets');
  const script = readdirSync(assets).find((name) => name.startsWith('quantscope-worker'));
  await page.context().route(`**/${script}`, (route) => route.fulfill({ status: 404 }));
  expect(await work(page)).toEqual({ steps: 0, ...expected });
});
