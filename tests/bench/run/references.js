// What Transformers and llama.cpp give. Each result is computed once, and then kept in the cache folder.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readImportance } from 'quantscope/models';
import { llamaCpp } from '../../../scripts/setup/references.mjs';
import { fromRoot, withScratch } from '../../support/folders.js';
import { logged } from '../../support/llama-log.js';
import { converter } from '../convert/converter.js';
import { cachedFile, cachedJson, llama, THREADS } from '../quality/llama.js';
import { textFile } from './models.js';

const SCRIPT = fromRoot('tests/bench/run/reference.py');
const env = { ...process.env, OMP_NUM_THREADS: THREADS, MKL_NUM_THREADS: THREADS, HF_HUB_OFFLINE: '1' };

/**
 * Turns off the rounding that llama.cpp has flags for. Its cache is otherwise f16, and repacked weights are multiplied
 * by 8-bit activations. The other weights go to BLAS as f32.
 */
export const UNROUNDED = ['-ctk', 'f32', '-ctv', 'f32', '-fa', 'off', '--no-repack'];

/** `job` is as reference.py describes. */
export async function transformers(job) {
  const input = JSON.stringify({ ...job, windows: job.windows.map((ids) => [...ids]) });
  const path = await cachedFile('transformers.f32', [input, readFileSync(SCRIPT, 'utf8')], async (output) => {
    execFileSync((await converter()).python, [SCRIPT, output], { input, env, stdio: 'pipe' });
  });
  return new Float32Array(new Uint8Array(readFileSync(path)).buffer);
}

/** The arguments that have llama.cpp read the windows that quantscope does. It would take `\n` in code for a newline. */
export const reading = async ({ context, windows }) => [
  ...['-f', await textFile(), '--no-escape'],
  ...['-c', context, '-b', context, '--chunks', windows],
];

const keyOf = async (args) => [await llamaCpp(), args];

/** The pattern's first group. Through a pipe llama.cpp loses the end of a long output every time, so this uses a file. */
const printed = async (pattern, program, args) =>
  cachedJson(`${program}.json`, await keyOf(args), () =>
    withScratch(async (folder) => {
      const [command, log] = [join(await llamaCpp(), 'bin', program), join(folder, 'log.txt')];
      const found = await logged(pattern, () => {
        const file = openSync(log, 'w');
        try {
          execFileSync(command, [...args, '-t', THREADS].map(String), { env, stdio: ['ignore', file, 'pipe'] });
        } finally {
          closeSync(file);
        }
        return readFileSync(log, 'utf8');
      });
      return found[1];
    }),
  );

const written = async (name, program, args) =>
  cachedFile(name, await keyOf(args), (path) => llama(program, [...args, path, '-t', THREADS]));

/** A file of logits starts with 8 letters and three sizes. Then come its tokens. */
const TOKENS_AT = 20;

/** Each file's mean KL divergence from the original. Throws unless llama.cpp's tokens are those of `windows`. */
export async function llamaDivergences(original, files, windows, flags) {
  const args = [...(await reading({ context: windows[0].length, windows: windows.length })), ...flags];
  const logits = await written('logits.bin', 'llama-perplexity', ['-m', original, ...args, '--kl-divergence-base']);
  const [saved, ours] = [readFileSync(logits), windows.flatMap((ids) => [...ids])];
  const theirs = ours.map((_, at) => saved.readInt32LE(TOKENS_AT + 4 * at));
  assert.deepEqual(ours, theirs, `llama.cpp has other tokens for ${original}`);
  const divergences = [];
  for (const file of files) {
    const comparing = ['-m', file, ...args, '--kl-divergence-base', logits, '--kl-divergence'];
    divergences.push(Number(await printed(/Mean\s+KLD:\s+(\S+)\s+±/, 'llama-perplexity', comparing)));
  }
  return divergences;
}

export async function llamaImportance(file, sizes, flags) {
  const args = ['-m', file, ...(await reading(sizes)), ...flags, '--no-ppl', '--process-output', '-o'];
  return readImportance(await written('imatrix.gguf', 'llama-imatrix', args));
}

/** llama.cpp's log loses the end of a longer output every time, and now and then garbles a short one. */
const SENTENCES_A_RUN = 6;
const WHOLE_ARRAY = /(\[\[(?:-?\d\.\d+(?:,|\],\[))+-?\d\.\d+\]\])/;

export async function llamaEmbeddings(file, sentences, flags) {
  const [separator, embeddings] = ['<#sentence#>', []];
  for (let first = 0; first < sentences.length; first += SENTENCES_A_RUN) {
    const text = await textFile(sentences.slice(first, first + SENTENCES_A_RUN).join(separator));
    const args = ['-m', file, '-f', text, '--no-escape', '--embd-separator', separator, ...flags];
    const output = await printed(WHOLE_ARRAY, 'llama-embedding', [...args, '--embd-output-format', 'array']);
    embeddings.push(...JSON.parse(output));
  }
  assert.ok(embeddings.every((row) => Math.abs(dot(row, row) - 1) < 1e-4 && row.length === embeddings[0].length));
  return embeddings;
}

export const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);
export const cosine = (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));

export function meanCosine(before, after) {
  assert.equal(after.length, before.length);
  return before.reduce((total, row, at) => total + cosine(row, after[at]), 0) / before.length;
}
