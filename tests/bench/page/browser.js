import { chromium } from '@playwright/test';
import { build } from '../../../scripts/build/steps.mjs';
import { chromiumPath, QUIET_FLAGS } from '../../../scripts/setup/browser.mjs';
import { hostSite } from '../../support/playwright/page.js';

/** Builds and serves the site, and gives `use` a Chromium page for it. */
export async function withPage(use, options = {}) {
  await build(['site']);
  const site = await hostSite();
  const browser = await chromium.launch({ executablePath: await chromiumPath(), args: QUIET_FLAGS });
  try {
    const page = await browser.newPage({ baseURL: site.url, viewport: { width: 1400, height: 900 }, ...options });
    await use({ page, site, browser });
  } finally {
    await browser.close();
    await site.close();
  }
}
