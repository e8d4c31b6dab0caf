import { defineConfig } from '@playwright/test';
import { QUIET_FLAGS } from './scripts/setup/browser.mjs';

export default defineConfig({
  testDir: 'tests/browser',
  testMatch: '**/*.spec.js',
  timeout: 60_000,
  expect: { timeout: 15_000 },
  workers: 2,
  reporter: 'list',
  forbidOnly: true,
  use: {
    viewport: { width: 1400, height: 900 },
    locale: 'en-GB',
    // Emulating a GPU takes a seventh of the time.
    launchOptions: {
      executablePath: process.env.CHROME_PATH,
      args: [...QUIET_FLAGS, '--disable-gpu', '--disable-software-rasterizer'],
    },
  },
  projects: [
    { name: 'chromium', testIgnore: '*firefox.spec.js' },
    { name: 'firefox', testMatch: '*firefox.spec.js' },
  ],
});
