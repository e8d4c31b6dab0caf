// Serves the built library and the benchmark's modules on loopback, under an empty page with an import map. The
// library's own server cannot: it sends no isolation headers, without which a page's clock is too coarse.
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { root } from '../../../scripts/setup/process.mjs';

const IMPORTS = {
  quantscope: '/dist/lib/core/index.js',
  'onnxruntime-web/wasm': '/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs',
  '@litertjs/core': '/node_modules/@litertjs/core/dist/index.js',
  '@litertjs/wasm-utils': '/node_modules/@litertjs/wasm-utils/dist/index.js',
  flatbuffers: '/node_modules/flatbuffers/mjs/flatbuffers.js',
};
const PAGE = `<!doctype html><title>quantscope</title><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
const TYPES = { '.js': 'text/javascript', '.mjs': 'text/javascript', '.wasm': 'application/wasm' };
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

async function respond(request, response) {
  const { pathname } = new URL(request.url, 'http://127.0.0.1');
  const type = pathname === '/' ? 'text/html' : TYPES[extname(pathname)];
  const body = pathname === '/' ? PAGE : type && (await readFile(join(root, pathname)));
  response.writeHead(body ? 200 : 404, { ...ISOLATION, 'Content-Type': type ?? 'text/plain' }).end(body);
}

export async function serveLibrary() {
  const server = createServer((request, response) =>
    respond(request, response).catch(() => response.writeHead(404).end()),
  );
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
