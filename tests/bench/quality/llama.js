// Runs llama.cpp's programs on real models. What does not depend on quantscope is kept in the cache folder.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder } from '../../../scripts/setup/cache.mjs';
import { announce, root, run } from '../../../scripts/setup/process.mjs';
import { downloadModel, llamaCpp, python } from '../../../scripts/setup/references.mjs';
import { withScratch } from '../../support/folders.js';

export const MODELS = { gpt2: 'openai-community/gpt2', smollm2: 'HuggingFaceTB/SmolLM2-135M-Instruct' };
export const CALIBRATION = join(root, 'tests/data/quality/calibration.txt');
export const EVALUATION = join(root, 'tests/data/quality/evaluation.txt');
export const THREADS = Number(process.env.QUANTSCOPE_THREADS ?? availableParallelism());

/** What one of llama.cpp's programs prints. Rejects, with the end of its log, if it fails. */
export async function llama(program, args) {
  const env = { ...process.env, OMP_NUM_THREADS: THREADS, MKL_NUM_THREADS: THREADS };
  const path = join(await llamaCpp(), 'bin', program);
  try {
    return await promisify(execFile)(path, args.map(String), { env, maxBuffer: 2 ** 28 });
  } catch (error) {
    throw new Error(`${program} failed (${error.signal ?? error.code}):\n${error.stderr?.slice(-1500)}`);
  }
}

/** The match in a program's output. llama.cpp logs from a thread that can lose its last lines at exit, hence the retries. */
async function printed(pattern, program, args) {
  for (let attempt = 1; ; attempt++) {
    const { stdout } = await llama(program, args);
    const found = pattern.exec(stdout);
    if (found) return found;
    if (attempt === 20) throw new Error(`${program} printed nothing like ${pattern}:\n${stdout.slice(-1500)}`);
  }
}

const runPython = async (script, args) =>
  run(await python(['gguf', 'ml_dtypes', 'numpy', 'safetensors']), [
    join(root, 'tests/bench/quality', script),
    ...args,
  ]);

export { withScratch };

/** The path of a cached file, made once for each name and key. */
export async function cachedFile(name, key, make) {
  const folder = join(cacheFolder(), 'quality');
  const hash = createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 8);
  const path = join(folder, `${hash}-${name}`);
  if (existsSync(path)) return path;
  announce(`Making ${path}`);
  mkdirSync(folder, { recursive: true });
  const partial = join(folder, `partial-${hash}-${name}`);
  await make(partial);
  renameSync(partial, path);
  return path;
}

export async function cachedJson(name, key, make) {
  const path = await cachedFile(name, key, async (partial) => writeFileSync(partial, JSON.stringify(await make())));
  return JSON.parse(readFileSync(path, 'utf8'));
}

export const f16Model = (name, ...flags) =>
  cachedFile(`${name}-f16.gguf`, MODELS[name] + flags.join(''), async (path) => {
    const folder = await downloadModel(MODELS[name], ['model.safetensors', 'config.json', 'tokenizer.json']);
    await runPython('convert.py', [folder, path, ...flags]);
  });

export const quantize = (source, output, type, flags = []) =>
  llama('llama-quantize', [...flags, source, output, type, THREADS]);

const reading = ({ text, context, chunks }) => [
  ...['-f', text, '-c', context, '-b', context, '--chunks', chunks],
  ...['-t', THREADS],
];
const keyOf = (source, passage) => [source, readFileSync(passage.text, 'utf8'), passage.context, passage.chunks];

/** An importance matrix from a passage: `{ text, context, chunks }`. */
export const imatrix = (source, passage) =>
  cachedFile('imatrix.gguf', keyOf(source, passage), (path) =>
    llama('llama-imatrix', ['-m', source, ...reading(passage), '--no-ppl', '-o', path]),
  );

/** The source's predictions on a passage, to measure other files against. */
export async function baseline(source, passage) {
  const logits = await cachedFile('logits.bin', keyOf(source, passage), (path) =>
    llama('llama-perplexity', ['-m', source, ...reading(passage), '--kl-divergence-base', path]),
  );
  return { ...passage, logits };
}

/** The mean KL divergence of a file from a baseline, and its standard error over tokens. */
export async function divergence(file, base) {
  const flags = ['--kl-divergence-base', base.logits, '--kl-divergence'];
  const found = await printed(/Mean\s+KLD:\s+(\S+)\s+±\s+(\S+)\s/, 'llama-perplexity', [
    '-m',
    file,
    ...reading(base),
    ...flags,
  ]);
  return { kl: Number(found[1]), error: Number(found[2]) };
}
