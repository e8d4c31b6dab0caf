// npm run bench [-- NAME [ARGUMENT...]]: builds the library, then runs tests/bench/NAME/run.js.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from './build/steps.mjs';
import { main, root, run } from './setup/process.mjs';

const folder = join(root, 'tests', 'bench');
const scriptOf = (/** @type {string} */ name) => join(folder, name, 'run.js');

await main(async () => {
  const args = process.argv.slice(2);
  const name = args[0] && !args[0].startsWith('-') ? String(args.shift()) : 'kernels';
  const names = readdirSync(folder).filter((entry) => existsSync(scriptOf(entry)));
  if (!names.includes(name)) throw new Error(`There is no benchmark "${name}". Choose from: ${names.join(', ')}.`);
  await build(['wasm', 'lib']);
  await run(process.execPath, [scriptOf(name), ...args]);
});
