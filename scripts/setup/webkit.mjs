// Finds or installs WebKitGTK's WebDriver server, and the X server that its browser needs in place of a screen.
import { aptInstall, firstRoute, onPath } from './routes.mjs';

const programs = () => ({ driver: onPath('WebKitWebDriver'), xvfb: onPath('Xvfb') });

/** @returns {Promise<{ driver: string, xvfb: string }>} */
export const webkitPaths = () =>
  firstRoute(
    'WebKit',
    {
      PATH: async () => programs(),
      async Debian() {
        await aptInstall(['webkit2gtk-driver', 'xvfb']);
        return programs();
      },
    },
    'Install WebKitGTK’s WebDriver server and Xvfb, and run this again.',
  );
