// Runs llama.cpp's programs.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { llamaCpp } from '../../scripts/setup/references.mjs';
import { fromRoot } from '../support/folders.js';
import { tensorBytes } from '../support/gguf-tensors.js';
import { logged } from '../support/llama-log.js';
import { execute, scratchPath } from './support.js';

const TEXT = fromRoot('tests/data/quality/calibration.txt');
const PROMPT = readFileSync(TEXT, 'utf8').slice(0, 120);

const floats = (bytes) => new Float32Array(Uint8Array.from(bytes).buffer);

/** One thread is the fastest for models this small. */
export async function llama(program, args, variables) {
  const env = { ...process.env, OMP_NUM_THREADS: '1', MKL_NUM_THREADS: '1', ...variables };
  return execute(join(await llamaCpp(), 'bin', program), args, { env });
}

/** The path of the file that llama-quantize makes. */
export async function llamaQuantize(source, type, flags = []) {
  const path = scratchPath('theirs.gguf');
  await llama('llama-quantize', [...flags, source, path, type, 1]);
  return path;
}

/** The path of an importance matrix, in the form `gguf` or `dat`. */
export async function llamaImatrix(source, form) {
  const path = scratchPath(`imatrix.${form}`);
  const reading = ['-f', TEXT, '-c', 128, '-b', 128, '--chunks', 2, '-t', 1];
  await llama('llama-imatrix', ['-m', source, ...reading, '--no-ppl', '--output-format', form, '-o', path]);
  return path;
}

/** The logits after every token of a fixed prompt. */
export async function logits(model, flags = []) {
  const path = scratchPath('results.gguf');
  await llama('llama-results', ['-m', model, '-p', PROMPT, '-t', 1, '-o', path, ...flags]);
  return floats(tensorBytes(readFileSync(path), ['tokens', 'logits']).logits);
}

/** An encoder's embedding of every token of that prompt. With `pooling` null, it is pooled as the file says. */
export async function embeddings(model, flags = [], pooling = 'none') {
  const path = scratchPath(`llamacpp-${basename(model, '.gguf')}-embeddings.bin`);
  const saving = ['--embedding', '--save-logits', '--logits-output-dir', dirname(path)];
  if (pooling) saving.push('--pooling', pooling);
  await llama('llama-debug', ['-m', model, '-p', PROMPT, '-t', 1, ...saving, ...flags]);
  return floats(readFileSync(path));
}

/** The first and last 16 values that a projector gives for a fixed image. */
export async function imageEmbedding(model, projector) {
  const image = scratchPath('image.ppm');
  const pixels = Buffer.from(Array.from({ length: 32 * 32 * 3 }, (_, i) => (i * i) % 251));
  writeFileSync(image, Buffer.concat([Buffer.from('P6 32 32 255\n'), pixels]));
  const args = ['-m', model, '--mmproj', projector, '--image', image, '-p', 'hi', '--chat-template', 'gemma'];
  const print = async () =>
    (await llama('llama-mtmd-cli', [...args, '-n', 8, '-t', 1, '-v'], { MTMD_DEBUG_EMBEDDINGS: '1' })).stderr;
  const { input: log } = await logged(/16 values\):.*16 values\):.*?\n/s, print);
  const lines = log.split('\n').filter((line) => line.includes('16 values):'));
  const values = lines
    .join(' ')
    .split(/\s+/)
    .filter((word) => /^-?(\d+\.\d{6}|nan|inf)$/.test(word));
  if (values.length !== 32) throw new Error(`llama-mtmd-cli logged ${values.length} values, not 32`);
  return values.map(Number);
}
