// File servers on loopback.
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { gzipSync } from 'node:zlib';

const TYPES = { '.html': 'text/html; charset=utf-8', '.js': 'text/javascript', '.css': 'text/css' };

/** A file's bytes, or undefined if there is no such file. */
export const fileAt = (path) => (statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path) : undefined);

/** The status, headers and body that answer a request for `whole`, with this Range header or none. */
export function replyWith(whole, range) {
  if (!whole) return { status: 404, headers: {}, body: Buffer.from('Not found') };
  const [, start, end] = /bytes=(\d+)-(\d+)/.exec(range) ?? [];
  if (!start) return { status: 200, headers: {}, body: whole };
  const body = whole.subarray(Number(start), Number(end) + 1);
  const headers = { 'Content-Range': `bytes ${start}-${Number(start) + body.length - 1}/${whole.length}` };
  return { status: body.length > 0 ? 206 : 416, headers, body };
}

/**
 * Serves what `find` gives for a URL's path, or 404. `intercept` may change the reply, or answer by itself and return
 * true. `log` counts the requests, and the bytes of the bodies sent.
 */
export async function serveFiles(find, { intercept = () => false, ranges = true } = {}) {
  const log = { requests: 0, bytes: 0 };
  const server = createServer((request, response) => {
    const { pathname: path, search } = new URL(request.url, 'http://localhost');
    const found = find(path);
    const whole = found === undefined ? undefined : Buffer.from(found);
    const reply = replyWith(whole, ranges ? request.headers.range : undefined);
    log.requests++;
    if (intercept(reply, { request, response, path, search, whole, count: log.requests }) === true) return;
    log.bytes += request.method === 'HEAD' ? 0 : reply.body.length;
    response.writeHead(reply.status, { 'Content-Length': reply.body.length, ...reply.headers }).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, log, close };
}

/**
 * Serves folders under the paths that are their keys, longest first. `files` adds bodies by path, and `headers` go
 * with every answer. Like the plainest of hosts, it ignores ranges. `sent` lists what it has served.
 */
export async function host(folders, { headers = {} } = {}) {
  const files = new Map();
  const sent = [];
  const mounts = Object.keys(folders).sort((a, b) => b.length - a.length);
  const named = (path) => path.replace(/\/$/, '/index.html');
  function find(path) {
    const mount = mounts.find((prefix) => path.startsWith(prefix));
    return files.get(path) ?? (mount && fileAt(join(folders[mount], path.slice(mount.length))));
  }
  function intercept(reply, { path, whole }) {
    Object.assign(reply.headers, headers);
    if (!whole) return;
    sent.push({ path: named(path), gzipped: () => gzipSync(whole).length });
    reply.headers['Content-Type'] = TYPES[extname(named(path))] ?? 'application/octet-stream';
  }
  const { origin, close } = await serveFiles((path) => find(named(path)), { intercept, ranges: false });
  return { origin, files, sent, close };
}
