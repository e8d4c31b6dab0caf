// node tests/bench/page/screenshot.js: takes the README's picture of the first screen. Run `npm run build` first.
import { fromRoot } from '../../support/folders.js';
import { visit } from '../../support/playwright/page.js';
import { withPage } from './browser.js';

await withPage(
  async ({ page }) => {
    await visit(page);
    await page.screenshot({ path: fromRoot('docs/screenshot.png') });
  },
  { viewport: { width: 1200, height: 880 }, deviceScaleFactor: 1.5 },
);
