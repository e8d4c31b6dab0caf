// Puppeteer drives this one: Playwright needs its own build of Firefox, or BiDi commands that the ESR lacks.
import { test } from '@playwright/test';
import { launch } from 'puppeteer-core';
import { firefoxPath } from '../../scripts/setup/firefox.mjs';
import { fromRoot } from '../support/folders.js';
import { countPixels, expect, hostSite } from '../support/playwright/page.js';

/** These keep Firefox from contacting any host of its own accord. */
const QUIET = {
  'network.dns.disabled': true,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'dom.push.connection.enabled': false,
};
const SHOWN = '[data-view]:not([hidden])';

async function mainPath(page, url) {
  const textOf = (selector) => page.evaluate((found) => document.querySelector(found)?.textContent, selector);
  const expectCell = (scheme, column, text) =>
    expect
      .poll(() => textOf(`${SHOWN} [data-scheme="${scheme}"] [data-column="${column}"]`), { timeout: 60_000 })
      .toBe(text);
  const int4Pixels = () => page.$eval(`${SHOWN} [data-figure="sorted"] canvas`, countPixels, 'rgb(213, 94, 0)');

  await page.goto(`${url}#v=1&lang=en&theme=light`);
  await expectCell('int4', 'rmse', '0.114516');
  await expect.poll(int4Pixels).toBeGreaterThan(20);
  await page.focus('[data-lesson="outlier"] [type="range"]');
  await page.keyboard.press('End');
  await expectCell('int4', 'scale', '0.7143');

  await (await page.$('#chooser')).uploadFile(fromRoot('web/app/example/minilm.safetensors'));
  await expectCell('int4', 'rmse', '0.036524');
  await expect.poll(int4Pixels).toBeGreaterThan(20);
  await page.select('.tensor select', 'encoder.layer.5.output.dense.weight[:48]');
  await page.click('.tensor button[title~="q4_k"]');
  await expectCell('q4_k', 'bitsPerValue', '4.50');
  await page.evaluate(() => history.back());
  await expectCell('nf4', 'bitsPerValue', '4.50');
  expect(await textOf('.tensor .summary h2')).toBe('encoder.layer.5.output.dense.weight[:48]');
}

test('the main path works in a stock Firefox', async () => {
  test.setTimeout(300_000);
  const executablePath = await firefoxPath().catch((error) => {
    // A run that is meant to have Firefox must not pass without it.
    if (process.env.CI || process.env.FIREFOX_PATH) throw error;
    test.skip(true, error.message);
  });
  const browser = await launch({ browser: 'firefox', executablePath, extraPrefsFirefox: QUIET, timeout: 120_000 });
  const site = await hostSite();
  try {
    const page = await browser.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    await page.setViewport({ width: 1400, height: 1100 });
    await mainPath(page, site.url);
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
    await site.close();
  }
});
