// node tests/bench/page/screenshot.js: takes the README's pictures. The second calibrates a real model, for some minutes.
// The language button needs a font with Chinese characters.
import { fromRoot } from '../../support/folders.js';
import { dropPaths } from '../../support/playwright/model-folder.js';
import { button } from '../../support/playwright/model-view.js';
import { settled, visit } from '../../support/playwright/page.js';
import { folderOf, SMOLLM2 } from '../run/models.js';
import { withPage } from './browser.js';

const folder = await folderOf(SMOLLM2);

await withPage(
  async ({ page }) => {
    await visit(page);
    await page.screenshot({ path: fromRoot('docs/screenshot.png') });

    page.setDefaultTimeout(1_800_000);
    await visit(page, 'view=model');
    await dropPaths(page, folder);
    await page.getByRole('radio', { name: 'Calibrated' }).check();
    await page.locator('[data-figure="predicted"]').waitFor();
    await button(page, /^Check \(/).click();
    await page.locator('.verdict').waitFor();
    await settled(page);
    const { y, height } = await page.locator('.step').last().boundingBox();
    const bottom = y + height + (await page.evaluate(() => scrollY));
    const clip = { x: 0, y: 0, width: page.viewportSize().width, height: bottom + 16 };
    await page.screenshot({ path: fromRoot('docs/screenshot-model.png'), fullPage: true, clip });
  },
  { viewport: { width: 1200, height: 1400 }, deviceScaleFactor: 1.25 },
);
