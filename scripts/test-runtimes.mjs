// npm run test:runtimes [-- FILE...]: other programs load and run the files that quantscope writes.
import { build } from './build/steps.mjs';
import { playwright } from './playwright.mjs';
import { oldestOnnxRuntime, transformersJs } from './setup/consumers.mjs';
import { main, runLocal } from './setup/process.mjs';
import { llamaCpp, python } from './setup/references.mjs';

await main(async () => {
  const files = process.argv.slice(2);
  await build(['wasm', 'lib', 'element', 'site']);
  // Installed here, so that no test spends its time limit on a download.
  await llamaCpp();
  await python(['onnx']);
  await transformersJs();
  await oldestOnnxRuntime();
  await runLocal('vitest', ['run', '--project', 'runtimes', ...files]);
  if (files.length === 0) await playwright(['--project', 'firefox']);
});
