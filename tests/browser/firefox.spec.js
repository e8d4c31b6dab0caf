import { join } from 'node:path';
import { test } from '@playwright/test';
import { fromRoot } from '../support/folders.js';
import { inFirefox } from '../support/playwright/firefox.js';
import { calibratedFile, spikyLlama, writeFolder } from '../support/playwright/model-folder.js';
import { countPixels, expect } from '../support/playwright/page.js';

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

/** Gives the saved file's bytes. Firefox has no picker, so the file is the blob that the page offers for download. */
async function modelPath(page, url, paths) {
  const shows = (selector, text) =>
    expect
      .poll(() => page.evaluate((found) => document.querySelector(found)?.textContent, selector), { timeout: 90_000 })
      .toMatch(text);
  const press = (selector) => page.locator(`${selector}:enabled`).setTimeout(90_000).click();
  await page.goto('about:blank');
  await page.goto(`${url}#v=1&view=model&lang=en`);
  await (await page.waitForSelector('.sources [multiple]')).uploadFile(...paths);
  await press('.methods label:last-child input');
  await shows('.plan dl', /Predicted KL/);
  await press('.finishing button:first-child');
  await shows('.verdict .finding', /expects the same next token \d/);
  await page.evaluate(() => {
    URL.createObjectURL = (blob) => {
      window.offered = blob;
      return '';
    };
    HTMLAnchorElement.prototype.click = () => {};
  });
  await press('.finishing .primary');
  await shows('.saved code', /^llama-completion -m /);
  return Buffer.from(await page.evaluate(async () => [...new Uint8Array(await window.offered.arrayBuffer())]));
}

test('the main paths work in a stock Firefox', () =>
  inFirefox(async (page, url) => {
    await mainPath(page, url);
    const files = spikyLlama();
    const folder = writeFolder(test.info().outputPath('spiky'), files);
    const paths = Object.keys(files).map((name) => join(folder, name));
    const saved = await modelPath(page, url, paths);
    expect(saved.equals((await calibratedFile(files)).bytes)).toBe(true);
  }));
