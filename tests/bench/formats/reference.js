// Native llama.cpp, through reference.py.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { llamaCpp, python } from '../../../scripts/setup/references.mjs';
import { bytesOf } from '../../support/bytes.js';

const floatsOf = (bytes) => new Float32Array(new Uint8Array(bytes).buffer);

export async function loadReference() {
  const [prefix, interpreter] = [await llamaCpp(), await python(['numpy', 'safetensors'])];
  const library = join(prefix, 'lib', `libggml-base.${process.platform === 'darwin' ? 'dylib' : 'so'}`);
  const script = fileURLToPath(new URL('reference.py', import.meta.url));
  const call = (args, input) => execFileSync(interpreter, [script, ...args.map(String)], { input, maxBuffer: 2 ** 30 });
  const record = readdirSync(join(prefix, 'conda-meta')).find((name) => name.startsWith('llama.cpp-'));
  return {
    build: record.split('-')[1],
    sample: (path, columns, rows) => floatsOf(call(['sample', path, columns, rows])),
    decode: (format, data, count) => floatsOf(call(['decode', library, format, count], data)),
    encode(format, x, { importance, repeats = 1 } = {}) {
      const input = Buffer.concat([importance ?? [], x.data].filter((array) => array.length).map(bytesOf));
      const output = call(['encode', library, format, x.shape.at(-1), Boolean(importance), repeats], input);
      return { seconds: output.readDoubleLE(), data: new Uint8Array(output.subarray(8)) };
    },
  };
}
