// A static file server for the page, reachable from this machine only.
import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { QuantscopeError } from '../core/index.js';

export const DEFAULT_PORT = 8080;
const PORTS_TO_TRY = 20;
const HOST = '127.0.0.1';

const TEXT = 'text/plain; charset=utf-8';
const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.json', 'application/json'],
  ['.map', 'application/json'],
  ['.webmanifest', 'application/manifest+json'],
  ['.svg', 'image/svg+xml'],
  ['.png', 'image/png'],
  ['.ico', 'image/x-icon'],
  ['.woff2', 'font/woff2'],
  ['.wasm', 'application/wasm'],
  ['.txt', TEXT],
  ['.md', TEXT],
]);

/** What <quant-scope> fetches from a page on another origin. Such pages cannot read any other file of the folder. */
const FOR_ELEMENTS = /\.js$|[/\\]example[/\\][^/\\]+$/;

export interface Server {
  url: string;
  close(): Promise<void>;
}

/** The file that a request names, if it is inside `root` once links are followed. Hidden files are not served. */
async function findFile(root: string, target: string): Promise<{ path: string; size: number } | undefined> {
  try {
    const name = decodeURIComponent(target.replace(/[?#].*/s, ''));
    if (name.split(/[/\\]/).some((part) => part.startsWith('.'))) return undefined;
    const path = await realpath(join(root, name.endsWith('/') ? `${name}index.html` : name));
    const stats = await stat(path);
    return path.startsWith(root + sep) && stats.isFile() ? { path, size: stats.size } : undefined;
  } catch {
    return undefined;
  }
}

async function respond(root: string, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const refuse = (status: number, reason: string) =>
    response.writeHead(status, { 'Content-Type': TEXT }).end(`${reason}\n`);
  response.setHeader('X-Content-Type-Options', 'nosniff');
  // Any site can point its own name at this address, and would then count as the page's origin.
  if (!/^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i.test(request.headers.host ?? '')) {
    return refuse(403, `Open this page as localhost or ${HOST}.`);
  }
  if (request.method !== 'GET' && request.method !== 'HEAD') {
    response.setHeader('Allow', 'GET, HEAD');
    return refuse(405, 'Only GET and HEAD are served.');
  }
  const file = await findFile(root, request.url ?? '/');
  if (!file) return refuse(404, 'Not found.');
  if (FOR_ELEMENTS.test(file.path.slice(root.length))) response.setHeader('Access-Control-Allow-Origin', '*');
  response.writeHead(200, {
    'Content-Type': TYPES.get(extname(file.path)) ?? 'application/octet-stream',
    'Content-Length': file.size,
    'Cache-Control': 'no-cache',
  });
  return request.method === 'HEAD' ? response.end() : pipeline(createReadStream(file.path), response);
}

function listen(root: string, port: number): Promise<Server> {
  const server = createServer((request, response) => respond(root, request, response).catch(() => response.destroy()));
  const close = () =>
    new Promise<void>((closed) => {
      server.close(() => closed());
      server.closeAllConnections();
    });
  return new Promise((resolve, reject) => {
    server.once('error', reject);
    server.listen(port, HOST, () =>
      resolve({ url: `http://${HOST}:${(server.address() as AddressInfo).port}/`, close }),
    );
  });
}

/** Serves a folder. Without a `port`, it takes the first free one from DEFAULT_PORT on; 0 lets the system choose. */
export async function serve(folder: string, { port }: { port?: number } = {}): Promise<Server> {
  const root = await realpath(folder).catch(() => folder);
  if (!(await findFile(root, '/'))) {
    throw new QuantscopeError('NOT_FOUND', `There is no page in ${folder}. Build it with "npm run build"`);
  }
  const last = port ?? DEFAULT_PORT + PORTS_TO_TRY - 1;
  for (let next = port ?? DEFAULT_PORT; ; next++) {
    try {
      return await listen(root, next);
    } catch (cause) {
      const taken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
      if (taken && next < last) continue;
      const reason = taken ? 'it is in use' : (cause as Error).message;
      throw new QuantscopeError('IO', `Cannot listen on port ${next}: ${reason}. Choose another port`, { cause });
    }
  }
}
