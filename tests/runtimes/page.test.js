// The page, from a dropped folder to a file that llama.cpp runs by the command that the page gives.
import { chromium } from '@playwright/test';
import { expect, test } from 'vitest';
import { chromiumPath, QUIET_FLAGS } from '../../scripts/setup/browser.mjs';
import { logged } from '../support/llama-log.js';
import { dropPaths, spikyLlama, writeFolder } from '../support/playwright/model-folder.js';
import { button, saveButton, withoutPicker } from '../support/playwright/model-view.js';
import { hostSite, settled } from '../support/playwright/page.js';
import { llama, logits } from './llama-cpp.js';
import { quantscope, relativeError, scratchPath } from './support.js';

/** Gives the saved file's path, and the command on show. */
async function calibrateAndSave(page, url, folder) {
  page.setDefaultTimeout(90_000);
  await withoutPicker(page);
  await page.goto(`${url}#v=1&view=model&lang=en`);
  await settled(page);
  await dropPaths(page, folder);
  await page.getByRole('radio', { name: 'Calibrated' }).check();
  await page.locator('[data-figure="predicted"]').waitFor();
  await button(page, /^Check \(/).click();
  await page.locator('.verdict').waitFor();
  const [file] = await Promise.all([page.waitForEvent('download'), saveButton(page).click()]);
  const path = scratchPath(file.suggestedFilename());
  await file.saveAs(path);
  return { path, name: file.suggestedFilename(), command: await page.locator('.saved code').textContent() };
}

test('llama.cpp runs the file that the page calibrates, checks and saves', async () => {
  const folder = writeFolder(scratchPath('spiky'), spikyLlama());
  const browser = await chromium.launch({ executablePath: await chromiumPath(), args: QUIET_FLAGS });
  const site = await hostSite();
  const { path, name, command } = await calibrateAndSave(await browser.newPage(), site.url, folder).finally(() =>
    Promise.all([browser.close(), site.close()]),
  );

  const [program, ...args] = command
    .match(/'[^']*'|\S+/g)
    .map((word) => (word === name ? path : word.replaceAll("'", '')));
  const { input: stdout } = await logged(/time/, async () => (await llama(program, [...args, '-t', 1])).stdout);
  expect(stdout).toContain('Once upon a time');

  const original = scratchPath('original.gguf');
  await quantscope('quantize', folder, '-s', 'fp32', '-o', original);
  const error = relativeError(await logits(path), await logits(original));
  expect(error).toBeGreaterThan(0);
  expect(error).toBeLessThan(0.1);
});
