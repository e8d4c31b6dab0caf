// Runs llama.cpp's programs on real models. The f16 models, and what llama.cpp makes of them, are kept in the cache folder.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { convert, open, write } from 'quantscope/models';
import { cacheFolder } from '../../../scripts/setup/cache.mjs';
import { announce, root } from '../../../scripts/setup/process.mjs';
import { downloadModel, llamaCpp } from '../../../scripts/setup/references.mjs';
import { bytesOf } from '../../support/bytes.js';
import { withScratch } from '../../support/folders.js';
import { logged } from '../../support/llama-log.js';
import { safetensors } from '../../support/safetensors.js';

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

/** A file that holds the token embedding again, as the output head. */
async function copiedHead(folder) {
  const model = await open(folder);
  const { data, shape } = await model.read(
    model.tensors.find(({ name }) => /(wte|embed_tokens)\.weight$/.test(name)).name,
  );
  model.close();
  return new File([safetensors([['lm_head.weight', 'F32', shape, bytesOf(data)]])], 'head.safetensors');
}

/** With `untie`, the head and the token embedding are two tensors, so that they can be quantized apart. */
export const f16Model = (name, { untie = false } = {}) =>
  cachedFile(`${name}-f16.gguf`, [MODELS[name], untie], async (path) => {
    const files = ['model.safetensors', 'config.json', 'tokenizer.json', 'tokenizer_config.json'];
    const folder = await downloadModel(MODELS[name], files);
    const model = await open(untie ? [folder, await copiedHead(folder)] : folder);
    try {
      await pipeline(write(await convert(model, 'gguf'), 'fp16', { format: 'gguf' }), createWriteStream(path));
    } finally {
      model.close();
    }
  });

export const quantize = (source, output, type, flags = []) =>
  llama('llama-quantize', [...flags, source, output, type, THREADS]);

const reading = ({ text, context, chunks }) => [
  ...['-f', text, '--no-escape', '-c', context, '-b', context, '--chunks', chunks],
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
  const print = async () => (await llama('llama-perplexity', ['-m', file, ...reading(base), ...flags])).stdout;
  const found = await logged(/Mean\s+KLD:\s+(\S+)\s+±\s+(\S+)\s/, print);
  return { kl: Number(found[1]), error: Number(found[2]) };
}
