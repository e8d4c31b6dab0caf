// npm test [-- SUITE...]
import { join } from 'node:path';
import { nativeTree, wasmTree } from './build/cmake.mjs';
import { build, runSteps } from './build/steps.mjs';
import { playwright } from './playwright.mjs';
import { main, run, runLocal } from './setup/process.mjs';

const SUITES = {
  async native() {
    const tree = await nativeTree();
    await tree.build('tests');
    await run(join(tree.folder, 'tests', 'cpp', 'tests'), []);
  },
  async wasm() {
    const tree = await wasmTree({ tests: true });
    await tree.build('tests');
    await run(process.execPath, [join(tree.folder, 'tests', 'cpp', 'tests.cjs')]);
  },
  lib: () => runLocal('vitest', ['run', '--project', 'lib']),
  browser: () => playwright(['--project', 'chromium']),
  package: () => playwright(['--config', 'tests/package', '--project', 'quick']),
};

await main(async () => {
  await build();
  await runSteps('Testing', SUITES, process.argv.slice(2));
});
