// Finds or installs the browser that tests and benchmarks drive.
import { isExecutable, runLocal } from './process.mjs';
import { Absent, aptInstall, firstRoute, onPath } from './routes.mjs';

/** It has no windows to set up for each test, so it comes first. */
const SHELL = 'chromium-headless-shell';
const NAMES = [SHELL, 'chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'chrome'];
const MAC_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

/** Flags that keep Chromium from contacting any host of its own accord. */
export const QUIET_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

/** @returns {Promise<string>} the path of a Chrome or Chromium */
export async function chromiumPath() {
  const setting = process.env.CHROME_PATH;
  if (setting && !isExecutable(setting)) throw new Error(`CHROME_PATH is ${setting}, which is not a program.`);
  return (
    setting ||
    firstRoute(
      'Chromium',
      {
        PATH: async () => (isExecutable(MAC_CHROME) ? MAC_CHROME : onPath(...NAMES)),
        async Debian() {
          await aptInstall([SHELL]);
          return onPath(SHELL);
        },
        async Playwright() {
          const path = (await import('@playwright/test')).chromium.executablePath();
          if (!isExecutable(path)) await runLocal('playwright', ['install', '--no-shell', 'chromium']);
          if (!isExecutable(path)) throw new Absent(`no ${path}`);
          return path;
        },
      },
      'Install Chrome or Chromium, or set CHROME_PATH to one, and run this again.',
    )
  );
}
