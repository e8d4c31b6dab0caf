// Puppeteer drives Firefox: Playwright needs its own build of it, or BiDi commands that the ESR lacks.
import { test } from '@playwright/test';
import { launch } from 'puppeteer-core';
import { firefoxPath } from '../../../scripts/setup/firefox.mjs';
import { expect, hostSite } from './page.js';

/** These keep Firefox from contacting any host of its own accord. */
const QUIET = {
  'network.dns.disabled': true,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'dom.push.connection.enabled': false,
};

/** Gives `use` a page of a stock Firefox and the site's address. An uncaught error in the page fails the test. */
export async function inFirefox(use) {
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
    await use(page, site.url);
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
    await site.close();
  }
}
