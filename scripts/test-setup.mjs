// npm run test:setup: the set-up on a machine without conda, through a stand-in for emsdk.
import { dependencies } from './setup/dependencies.mjs';
import { emscripten } from './setup/emscripten.mjs';
import { main, runLocal } from './setup/process.mjs';

await main(async () => {
  await dependencies();
  // The stand-in is made from this.
  await emscripten();
  await runLocal('vitest', ['run', '--project', 'setup', ...process.argv.slice(2)]);
});
