// npm start [-- --port N]
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from './build/steps.mjs';
import { main, root } from './setup/process.mjs';

await main(async () => {
  const { port } = parseArgs({ options: { port: { type: 'string' } } }).values;
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) < 65536)) {
    throw new Error(`--port must be a number from 0 to 65535, but got "${port}".`);
  }
  await build();
  /** @type {typeof import('../web/cli/serve.js')} */
  const { serve } = await import(pathToFileURL(join(root, 'dist', 'lib', 'cli', 'serve.js')).href);
  const { url } = await serve(join(root, 'dist', 'site'), { port: port === undefined ? undefined : Number(port) });
  console.log(`\nquantscope is at ${url}\nPress Ctrl+C to stop.`);
});
