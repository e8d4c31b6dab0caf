import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { type Command, toWhole, usageError } from '../arguments.js';
import { print } from '../output.js';
import { DEFAULT_PORT, serve as serveFolder } from '../serve.js';

const flags = {
  port: { value: 'N', short: 'p', help: `The port (default: the first free one from ${DEFAULT_PORT})` },
} as const;

export const serve: Command<typeof flags> = {
  summary: 'Serve the page on this machine',
  usage: ['serve [--port N]'],
  examples: { 'On the first free port': 'serve', 'On a port of your choice': 'serve --port 3000' },
  flags,
  async run(files, values, signal) {
    if (files.length > 0) throw usageError('serve takes no file. Open the file in the page');
    const site = fileURLToPath(new URL('../../../site', import.meta.url));
    const server = await serveFolder(site, { port: toWhole(values.port, '--port', 0, 65535) });
    try {
      await print(`quantscope is at ${server.url} (Ctrl+C stops it)\n`, signal);
      if (!signal.aborted) await once(signal, 'abort');
    } finally {
      await server.close();
    }
  },
};
