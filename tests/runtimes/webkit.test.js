// The page's main paths in WebKit, the engine of Safari.
import { expect, test } from 'vitest';
import { serve } from '../../dist/lib/cli/serve.js';
import { webkitPaths } from '../../scripts/setup/webkit.mjs';
import { fromRoot } from '../support/folders.js';
import { withWebKit } from './webkit.js';

const SHOWN = '[data-view]:not([hidden])';
/** WebDriver's code for that key. */
const END = '\uE010';

async function mainPaths(page, url) {
  const soon = (run, ...args) => expect.poll(() => page.evaluate(run, ...args), { timeout: 60_000 });
  const text = (selector) => soon((found) => document.querySelector(found)?.textContent, `${SHOWN} ${selector}`);
  const cell = (scheme, column) => text(`[data-scheme="${scheme}"] [data-column="${column}"]`);
  const redPixels = (selector) => {
    const canvas = document.querySelector(selector);
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, i) => i % 4 === 0 && red === 213 && data[i + 1] === 94).length;
  };

  await page.goto(`${url}#v=1&lang=en&theme=light`);
  await cell('int4', 'rmse').toBe('0.114516');
  await soon(redPixels, `${SHOWN} [data-figure="sorted"] canvas`).toBeGreaterThan(20);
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

test('the page’s main paths work in WebKit', { timeout: 300_000 }, async ({ skip }) => {
  const programs = await webkitPaths().catch((error) => {
    // A run that is meant to have WebKit must not pass without it.
    if (process.env.CI) throw error;
    skip(error.message);
  });
  const site = await serve(fromRoot('dist/site'), { port: 0 });
  try {
    await withWebKit(programs, (page) => mainPaths(page, site.url));
  } finally {
    await site.close();
  }
});
