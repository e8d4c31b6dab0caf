import { defineConfig } from '@playwright/test';
import browserTests from '../../playwright.config.ts';

export default defineConfig({
  globalSetup: './install.js',
  outputDir: '../../test-results/package',
  // A test may have to install its tools first.
  timeout: 900_000,
  expect: { timeout: 30_000 },
  workers: 2,
  fullyParallel: true,
  reporter: 'list',
  forbidOnly: true,
  use: { ...browserTests.use, actionTimeout: 60_000 },
  projects: [
    { name: 'quick', testIgnore: 'slow/**' },
    { name: 'slow', testMatch: 'slow/*.spec.js' },
  ],
});
