import { test } from '@playwright/test';
import { inFirefox } from '../support/playwright/firefox.js';
import { countPixels, expect } from '../support/playwright/page.js';
import { host } from '../support/server.js';

const SLOWLY = { timeout: 60_000 };
/** Each lesson's finding with its slider fully right, as Chromium gives it. */
const FINDINGS = {
  importance: 'outputs are off by 3.9%, against 7.6%',
  smoothing: 'outputs off by 3.9%, against 3.3%',
  rotation: 'outputs are off by 13.0%, against 25.3%',
  feedback: 'outputs off by 3.2%, against 12.4%',
};

test('the cures work in a stock Firefox, in the page and from another origin', () =>
  inFirefox(async (page, url) => {
    const textOf = (selector) => page.$eval(selector, (node) => node.textContent).catch(() => '');
    for (const [name, words] of Object.entries(FINDINGS)) {
      const lesson = `[data-lesson="${name}"]`;
      await page.goto(`${url}#v=1&lesson=${name}&lang=en&theme=light`);
      await expect.poll(() => textOf(`${lesson} .finding`), SLOWLY).toContain('against');
      await page.focus(`${lesson} [type="range"]`);
      await page.keyboard.press('End');
      await expect.poll(() => textOf(`${lesson} .finding`)).toContain(words);
      const curve = () => page.$eval(`[data-figure="${name}-errors"] canvas`, countPixels, 'rgb(213, 94, 0)');
      await expect.poll(curve).toBeGreaterThan(50);
    }

    const other = await host({});
    try {
      const tags = `<script type="module" src="${url}quant-scope.js"></script><quant-scope lesson="rotation" setting="6">`;
      other.files.set('/index.html', `<!doctype html><body style="background: #111; color: #eee">${tags}`);
      await page.goto(other.origin);
      await expect.poll(() => textOf('quant-scope >>> .finding'), SLOWLY).toContain(FINDINGS.rotation);
      expect(await page.$eval('quant-scope >>> h3', (node) => getComputedStyle(node).color)).toBe('rgb(232, 234, 240)');
    } finally {
      await other.close();
    }
  }));
