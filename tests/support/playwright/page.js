// What the page's tests share. The site is served from a sub-path, as a file host would serve it.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import AxeBuilder from '@axe-core/playwright';
import { test as base, expect } from '@playwright/test';
import { serve } from '../../../dist/lib/cli/serve.js';
import { fromRoot, removeFolder, tempFolder } from '../folders.js';
import { safetensorsFile } from '../models.js';
import { faultsOf } from './element.js';

export { expect };

/** Serves a copy of the built site. A file that is written into `folder` is at `url` plus its name. */
export async function hostSite() {
  const root = tempFolder();
  const folder = join(root, 'some', 'path');
  cpSync(fromRoot('dist/site'), folder, { recursive: true });
  writeFileSync(join(root, 'index.html'), '');
  const server = await serve(root, { port: 0 });
  const close = () => server.close().then(() => removeFolder(root));
  return { url: `${server.url}some/path/`, folder, close };
}

export const test = base.extend({
  site: [
    async ({ browserName: _ }, use) => {
      const site = await hostSite();
      await use(site);
      await site.close();
    },
    { scope: 'worker' },
  ],
  baseURL: ({ site }, use) => use(site.url),
  // Any test fails on an uncaught error, a breach of the content security policy, an upload or a third-party request.
  page: async ({ page, site }, use) => {
    const faults = faultsOf(page);
    page.on('request', (request) => {
      const reads = ['GET', 'HEAD'].includes(request.method());
      if (!reads || new URL(request.url()).origin !== new URL(site.url).origin) faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** The tab that is showing. */
export const view = (page) => page.locator('[data-view]:not([hidden])');

/** Waits until the tab is there and has nothing left to compute. */
export const settled = (page) =>
  page.waitForFunction(() => {
    const shown = document.querySelector('[data-view]:not([hidden])');
    return shown?.querySelector('.qs') && !shown.querySelector('[aria-busy="true"]');
  });

/** Loads the page afresh, with these parameters after the link's version. */
export async function visit(page, parameters = '') {
  if (page.url() !== 'about:blank') await page.goto('about:blank');
  await page.goto(parameters ? `./#v=1&${parameters}` : './');
  await settled(page);
}

/** Every file that the first view fetches, on any thread, with its gzipped size. */
export async function firstViewFiles(page, site) {
  const names = [];
  page.on('request', (request) => names.push(request.url().slice(site.url.length) || 'index.html'));
  await visit(page);
  return names.map((name) => ({ name, size: gzipSync(readFileSync(join(site.folder, name))).length }));
}

export const cell = (page, scheme, column) =>
  view(page).locator(`tr[data-scheme="${scheme}"] [data-column="${column}"]`);

export const chart = (scope, name) => scope.locator(`[data-figure="${name}"] canvas`);

/** Runs in the page. How many pixels of a canvas have this CSS colour, such as `rgb(0, 114, 178)`. */
export function countPixels(canvas, colour) {
  const rgb = colour.match(/\d+/g).map(Number);
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4) {
    if (data[i + 3] > 200 && rgb.every((channel, j) => Math.abs(data[i + j] - channel) < 4)) count++;
  }
  return count;
}

export const pixelsOf = (canvas, colour) => canvas.evaluate(countPixels, colour);

/** Clicks, and gives the file that this saves. */
export async function download(page, button) {
  const [file] = await Promise.all([page.waitForEvent('download'), button.click()]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}

export async function expectAccessible(page) {
  const { violations } = await new AxeBuilder({ page }).analyze();
  expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
}

/** No table in sight is cut off, so each shows its first column beside its main figure. */
export async function expectTablesFit(scope) {
  const cut = (frames) => frames.filter((f) => f.scrollWidth > f.clientWidth).map((f) => f.getAttribute('aria-label'));
  await expect(scope.locator('table .main:visible').first()).toBeVisible();
  await expect.poll(() => scope.locator('.scroller:has(table)').evaluateAll(cut)).toEqual([]);
}

/** A file in the form that setInputFiles takes. */
export const asFile = (name, buffer) => ({ name, mimeType: 'application/octet-stream', buffer });

export const asSafetensors = (tensors, name = 'model.safetensors') => asFile(name, safetensorsFile(tensors));

/** Gives files to the page's “Open a file” button. */
export const openFiles = (page, files) => page.locator('#chooser').setInputFiles(files);

/** Drops one such file on the page. */
export async function dropFile(page, { name, buffer }) {
  const dataTransfer = await page.evaluateHandle(
    ([fileName, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], fileName));
      return transfer;
    },
    [name, [...buffer]],
  );
  await page.dispatchEvent('main', 'dragenter', { dataTransfer });
  await expect(page.locator('.drop')).toBeVisible();
  await page.dispatchEvent('main', 'drop', { dataTransfer });
}
