// Finds or installs a stock Firefox, which the tests drive through WebDriver BiDi.
import { isExecutable } from './process.mjs';
import { aptInstall, firstRoute, onPath } from './routes.mjs';

const MAC_FIREFOX = '/Applications/Firefox.app/Contents/MacOS/firefox';

/** @returns {Promise<string>} */
export async function firefoxPath() {
  const setting = process.env.FIREFOX_PATH;
  if (setting && !isExecutable(setting)) throw new Error(`FIREFOX_PATH is ${setting}, which is not a program.`);
  return (
    setting ||
    firstRoute(
      'Firefox',
      {
        PATH: async () => (isExecutable(MAC_FIREFOX) ? MAC_FIREFOX : onPath('firefox-esr', 'firefox')),
        async Debian() {
          await aptInstall(['firefox-esr']);
          return onPath('firefox-esr');
        },
      },
      'Install Firefox, or set FIREFOX_PATH to it, and run this again.',
    )
  );
}
