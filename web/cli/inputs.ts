// What `compare` and `quantize` both read: the model, and the flags that steer an analysis.
import { readFile, stat } from 'node:fs/promises';
import { QuantscopeError } from '../core/index.js';
import type { Analysis, Sample } from '../models/index.js';
import { open, outline, parseAnalysis, readImportance } from '../models/index.js';
import { toWhole, usageError, type Values } from './arguments.js';
import { checkOutputs } from './output.js';
import { readPipe } from './pipes.js';
import { note } from './terminal.js';

export const INPUT_FLAGS = {
  imatrix: { value: 'FILE', help: "Weight each column's error by this llama-imatrix file" },
  sample: { help: 'Estimate errors from a subset of rows; sizes stay exact' },
  'sample-rows': { value: 'N', help: 'The same, with N rows of each tensor' },
  seed: { value: 'N', help: 'Chooses the sampled rows (default: 0)' },
  workers: { value: 'N', help: 'Threads to use (default: one for each core, up to 8)' },
  quiet: { short: 'q', help: 'Show no progress bar, notices or summary on standard error' },
} as const;

export const MOST_WORKERS = 256;

type InputValues = Values<typeof INPUT_FLAGS>;

export function toSample(values: InputValues): Sample | undefined {
  const rows = toWhole(values['sample-rows'], '--sample-rows', 1, 2 ** 31);
  const seed = toWhole(values.seed, '--seed', 0, 2 ** 32 - 1);
  if (values.sample || rows) return { rows, seed };
  if (seed !== undefined) throw usageError('--seed needs --sample or --sample-rows');
  return undefined;
}

/** Opens the model and the importance matrix, and makes sure that no output is one of the files that are read. */
export async function openInputs(
  files: readonly string[],
  values: InputValues & { analysis?: string },
  outputs: readonly (string | undefined)[],
  signal: AbortSignal,
) {
  if (files.length === 0) throw usageError('Name a model: a file, a folder, a URL or hf:owner/name');
  const [sample, workers] = [toSample(values), toWhole(values.workers, '--workers', 0, MOST_WORKERS)];
  const model = await open(files, { signal });
  const about = outline(model);
  await checkOutputs(
    outputs.filter((path) => path !== undefined),
    [...files, ...about.files.map(({ path }) => path), values.imatrix, values.analysis].filter(
      (path) => path !== undefined,
    ),
  );
  const importance = values.imatrix === undefined ? undefined : await readImportance(values.imatrix, { signal });
  const tell = values.quiet ? () => {} : note;
  for (const notice of model.notices) tell(`Note: ${notice}`);
  return {
    model,
    about,
    sample,
    tell,
    screen: values.quiet ? undefined : process.stderr,
    options: { signal, workers, importance },
  };
}

export type Inputs = Awaited<ReturnType<typeof openInputs>>;

export async function loadAnalysis(path: string, signal: AbortSignal): Promise<Analysis> {
  try {
    const isPipe = (await stat(path)).isFIFO();
    return parseAnalysis(await (isPipe ? readPipe(path, signal) : readFile(path, { signal })));
  } catch (cause) {
    const code = cause instanceof QuantscopeError ? cause.code : 'IO';
    throw new QuantscopeError(code, `${path}: ${(cause as Error).message}`, { cause });
  }
}
