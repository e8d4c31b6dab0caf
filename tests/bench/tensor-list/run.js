// npm run bench -- tensor-list: what the Model view's list costs the main thread, at 10,000 tensors and at 11.
import { cpus } from 'node:os';
import { chromium } from '@playwright/test';
import { build } from '../../../scripts/build/steps.mjs';
import { chromiumPath, QUIET_FLAGS } from '../../../scripts/setup/browser.mjs';
import { main } from '../../../scripts/setup/process.mjs';
import { tenThousandTensors, tinyGguf } from '../../support/playwright/model-view.js';
import { hostSite, openFiles, settled } from '../../support/playwright/page.js';

/** In the page: the median milliseconds from each act to the end of its layout. */
async function timeActs() {
  const list = document.querySelector('.listing');
  const [scroller, search] = [list.querySelector('.scroller'), list.querySelector('input')];
  list.scrollIntoView();
  const scrollBy = (pixels) => {
    scroller.scrollTop = (scroller.scrollTop + pixels) % (scroller.scrollHeight - scroller.clientHeight || 1);
    scroller.dispatchEvent(new Event('scroll'));
  };
  const acts = {
    'Scroll by three rows': () => scrollBy(96),
    'Jump to other rows': () => scrollBy(7777),
    'Sort by SQNR': () => list.querySelector('th[data-column="sqnrDb"] button').click(),
    'Type in the search box': (turn) => {
      search.value = 'weight'.slice(0, 1 + (turn % 6));
      search.dispatchEvent(new Event('input'));
    },
  };
  const medians = {};
  for (const [name, act] of Object.entries(acts)) {
    const times = [];
    for (let turn = 0; turn < 31; turn++) {
      await new Promise(requestAnimationFrame);
      const started = performance.now();
      act(turn);
      // The view, the list within it and the charts each draw in a microtask.
      for (let depth = 0; depth < 5; depth++) await undefined;
      list.getBoundingClientRect();
      times.push(performance.now() - started);
    }
    medians[name] = times.sort((a, b) => a - b)[15];
  }
  return medians;
}

await main(async () => {
  await build(['site']);
  const site = await hostSite();
  const browser = await chromium.launch({ executablePath: await chromiumPath(), args: QUIET_FLAGS });
  try {
    const results = [];
    for (const file of [tenThousandTensors(), tinyGguf()]) {
      const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
      page.setDefaultTimeout(150_000);
      await page.goto(`${site.url}#v=1&view=model&schemes=q4_0+q8_0`);
      await openFiles(page, file);
      await page.locator('.plan').waitFor();
      await settled(page);
      results.push(await page.evaluate(timeActs));
      await page.close();
    }
    console.log(`\n${cpus()[0]?.model}; Chromium ${browser.version()}.\n`);
    console.log('| Action | 10,000 tensors | 11 tensors |\n|---|---|---|');
    for (const name of Object.keys(results[0])) {
      console.log(`| ${name} | ${results.map((medians) => `${medians[name].toFixed(1)} ms`).join(' | ')} |`);
    }
  } finally {
    await browser.close();
    await site.close();
  }
});
