// Builds the wasm binaries and wraps each, with its glue, as one ES module in web/core/wasm.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { deflateSync } from 'node:zlib';
import { root } from '../setup/process.mjs';
import { wasmTree } from './cmake.mjs';

/** Each binary, and the one whose types it has. */
const BINARIES = { simd: 'simd', relaxed: 'simd', tools: 'tools', models: 'models', run: 'run', cures: 'cures' };

// Bundlers resolve this expression at build time, and there is no such file: the bytes are in the module.
const WASM_URL = /new URL\(["']\w+\.wasm["'],\s*import\.meta\.url\)\.href/g;

/**
 * Zopfli saves 5% and takes seconds, so only the binaries of `import 'quantscope'` get it.
 * @param {Buffer} bytes
 * @param {boolean} isCore
 */
async function deflated(bytes, isCore) {
  if (!isCore) return deflateSync(bytes, { level: 9 });
  const { zlibAsync } = await import('@gfx/zopfli');
  return Buffer.from(await zlibAsync(bytes, { numiterations: 1 }));
}

export async function buildWasm() {
  const { folder, build } = await wasmTree();
  await build(...Object.keys(BINARIES));
  const out = join(root, 'web', 'core', 'wasm');
  mkdirSync(out, { recursive: true });
  const built = (/** @type {string} */ name) => readFileSync(join(folder, 'cpp', 'bindings', name));
  for (const [name, typed] of Object.entries(BINARIES)) {
    const types = `${built(`${typed}.d.ts`)}\n/** The binary, deflated, in base64. */\nexport const binary: string;\n`;
    const glue = String(built(`${name}.mjs`)).replace(WASM_URL, '""');
    const binary = (await deflated(built(`${name}.wasm`), typed === 'simd')).toString('base64');
    writeFileSync(join(out, `${name}.js`), `${glue}\nexport const binary = '${binary}';\n`);
    writeFileSync(join(out, `${name}.d.ts`), types);
  }
  await exportFormatTable(folder, out);
}

/**
 * Writes C++'s format table as a module, so that TypeScript can ask it without waiting for a binary.
 * @param {string} tree
 * @param {string} out
 */
async function exportFormatTable(tree, out) {
  const stem = join(tree, 'cpp', 'bindings', 'models');
  const { default: start } = await import(pathToFileURL(`${stem}.mjs`).href);
  const { formats, storedTypes } = (await start({ wasmBinary: readFileSync(`${stem}.wasm`) })).formatTable();
  const tables = Object.entries({ formats, storedTypes });
  const values = tables.map(([name, rows]) => `export const ${name} = ${JSON.stringify(rows)};\n`);
  writeFileSync(join(out, 'format-table.js'), values.join(''));
  const names = formats.map((/** @type {{ name: string }} */ { name }) => `'${name}'`).join(' | ');
  const types = tables.map(([name]) => `export const ${name}: unknown;\n`);
  writeFileSync(join(out, 'format-table.d.ts'), `${types.join('')}export type FormatName = ${names};\n`);
}
