// Serves the built library and the benchmark's modules on loopback, under an empty page with an import map. The
// library's own server cannot: it sends no isolation headers, without which a page's clock is too coarse.
import { extname, join } from 'node:path';
import { root } from '../../../scripts/setup/process.mjs';
import { fileAt, serveFiles } from '../../support/server.js';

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

const typeOf = (path) => (path === '/' ? 'text/html' : TYPES[extname(path)]);
const find = (path) => (path === '/' ? PAGE : typeOf(path) && fileAt(join(root, path)));

function intercept(reply, { path }) {
  Object.assign(reply.headers, ISOLATION, { 'Content-Type': typeOf(path) ?? 'text/plain' });
}

export async function serveLibrary() {
  const { origin, close } = await serveFiles(find, { intercept });
  return { url: `${origin}/`, close };
}
