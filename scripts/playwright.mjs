import { chromiumPath } from './setup/browser.mjs';
import { runLocal } from './setup/process.mjs';

/** Runs Playwright's tests in a Chromium that is found or installed. @param {string[]} args */
export const playwright = async (args) =>
  runLocal('playwright', ['test', ...args], { env: { ...process.env, CHROME_PATH: await chromiumPath() } });
