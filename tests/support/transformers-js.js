// Runs the manual's recipe for Transformers.js in Chromium.
import { basename, join } from 'node:path';
import { chromium } from '@playwright/test';
import { chromiumPath, QUIET_FLAGS } from '../../scripts/setup/browser.mjs';
import { transformersJs } from '../../scripts/setup/consumers.mjs';
import { blocksOf } from '../package/samples.js';
import { host } from './server.js';

const [LAYOUT, RECIPE] = blocksOf('docs/onnx.md').filter(({ heading }) => heading === 'Transformers.js');
const IMPORTS = { '@huggingface/transformers': '/modules/@huggingface/transformers/dist/transformers.min.js' };
const PAGE = `<!doctype html><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
<script type="module">${RECIPE.code}\nObject.assign(globalThis, { embed, data });</script>`;

/**
 * `use` gets `open`, which gives a tab where the recipe has run, and left its `embed` and `data` as globals. `open` takes
 * a function that gives the contents of each file that the manual lists, by its name.
 */
export async function withTransformersJs(use) {
  const modules = await transformersJs();
  const browser = await chromium.launch({ executablePath: await chromiumPath(), args: QUIET_FLAGS });
  const servers = [];
  async function open(contentsOf) {
    const server = await host({ '/modules/': modules });
    servers.push(server);
    server.files.set('/index.html', PAGE);
    for (const path of LAYOUT.code.trim().split('\n')) server.files.set(`/${path}`, contentsOf(basename(path)));
    const page = await browser.newPage();
    // Transformers.js would fetch ONNX Runtime's binary from a CDN. It gets the one that was installed with it.
    await page.route('**/ort-wasm*', (route) =>
      route.fulfill({ path: join(modules, 'onnxruntime-web/dist', basename(route.request().url())) }),
    );
    const failed = new Promise((_, reject) => page.on('pageerror', ({ message }) => reject(new Error(message))));
    const ran = page
      .goto(server.origin)
      .then(() => page.waitForFunction(() => globalThis.data, null, { timeout: 100_000 }));
    await Promise.race([failed, ran]);
    return page;
  }
  try {
    return await use(open);
  } finally {
    await browser.close();
    await Promise.all(servers.map(({ close }) => close()));
  }
}
