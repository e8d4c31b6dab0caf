// The page's main paths in WebKit, the engine of Safari.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../../dist/lib/cli/serve.js';
import { webkitPaths } from '../../scripts/setup/webkit.mjs';
import { fromRoot } from '../support/folders.js';
import { calibratedFile, spikyLlama, writeFolder } from '../support/playwright/model-folder.js';
import { scratchPath } from './support.js';
import { withWebKit } from './webkit.js';

const SHOWN = '[data-view]:not([hidden])';
/** WebDriver's code for that key. */
const END = '\uE010';

const soon = (page, run, ...args) => expect.poll(() => page.evaluate(run, ...args), { timeout: 90_000 });
const textIn = (page) => (selector) =>
  soon(page, (found) => document.querySelector(found)?.textContent ?? '', `${SHOWN} ${selector}`);

async function tensorPaths(page, url) {
  const text = textIn(page);
  const cell = (scheme, column) => text(`[data-scheme="${scheme}"] [data-column="${column}"]`);
  const redPixels = (selector) => {
    const canvas = document.querySelector(selector);
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, i) => i % 4 === 0 && red === 213 && data[i + 1] === 94).length;
  };

  await page.goto(`${url}#v=1&lang=en&theme=light`);
  await cell('int4', 'rmse').toBe('0.114516');
  await soon(page, redPixels, `${SHOWN} [data-figure="sorted"] canvas`).toBeGreaterThan(20);
  await page.type('[data-lesson="outlier"] [type="range"]', END);
  await cell('int4', 'scale').toBe('0.7143');

  await page.click('nav a[href*="view=tensor"]');
  await page.click('.tensor .segmented button:nth-child(4)');
  await page.type('.tensor [type="file"]', fromRoot('web/app/example/minilm.safetensors'));
  await text('.summary .note').toBe('minilm.safetensors');
  await cell('int4', 'rmse').toBe('0.036524');
  await page.click('.tensor button[title~="q4_k"]');
  await cell('q4_k', 'bitsPerValue').toBe('5.50');
  await page.click('.tensor .segmented button:nth-child(2)');
  await cell('q4_k', 'bitsPerValue').toBe('4.50');
  await page.click('.code button');
  await text('.code [role="status"]').toBe('Copied');

  await page.click('nav a[href*="view=matmul"]');
  await cell('q8_0', 'sqnrDb').toMatch(/^4\d\.\d dB$/);
}

async function modelPath(page) {
  const text = textIn(page);
  const files = spikyLlama();
  const folder = writeFolder(scratchPath('spiky'), files);
  await page.click('nav a[href*="view=model"]');
  await page.type(
    '.sources [multiple]',
    Object.keys(files)
      .map((name) => join(folder, name))
      .join('\n'),
  );
  await page.click('.methods label:last-child input:enabled');
  await text('.plan dl').toMatch(/Predicted KL/);
  await page.click('.finishing button:first-child:enabled');
  await text('.verdict .finding').toMatch(/expects the same next token \d/);
  // WebKit has no picker, so the file is the blob that the page offers for download.
  await page.evaluate(() => {
    URL.createObjectURL = (blob) => {
      blob.arrayBuffer().then((bytes) => Object.assign(window, { offered: [...new Uint8Array(bytes)] }));
      return '';
    };
    HTMLAnchorElement.prototype.click = () => {};
  });
  await page.click('.finishing .primary:enabled');
  await text('.saved code').toMatch(/^llama-completion -m /);
  const { bytes } = await calibratedFile(files);
  await soon(page, () => window.offered?.length).toBe(bytes.length);
  expect(Buffer.from(await page.evaluate(() => window.offered)).equals(bytes)).toBe(true);
}

test('the page’s main paths work in WebKit', { timeout: 300_000 }, async ({ skip }) => {
  const programs = await webkitPaths().catch((error) => {
    // A run that is meant to have WebKit must not pass without it.
    if (process.env.CI) throw error;
    skip(error.message);
  });
  const site = await serve(fromRoot('dist/site'), { port: 0 });
  try {
    await withWebKit(programs, async (page) => {
      await tensorPaths(page, site.url);
      await modelPath(page);
    });
  } finally {
    await site.close();
  }
});
