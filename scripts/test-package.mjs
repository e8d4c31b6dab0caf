// npm run test:package: the package's tests that are too slow for `npm test`.
// npm run test:package -- FILE...: any of the package's tests, such as `docs`.
import { build } from './build/steps.mjs';
import { playwright } from './playwright.mjs';
import { main } from './setup/process.mjs';

await main(async () => {
  const args = process.argv.slice(2);
  await build();
  await playwright(['--config', 'tests/package', ...(args.length > 0 ? args : ['--project', 'slow'])]);
});
