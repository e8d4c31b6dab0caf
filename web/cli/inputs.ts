// What most commands read: the model, and the flags that steer an analysis.
import { readdir, readFile, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { QuantscopeError } from '../core/index.js';
import type { Analysis, Outline, Sample } from '../models/index.js';
import { convert, isCompanion, open, outline, parseAnalysis, readImportance } from '../models/index.js';
import { toWhole, usageError, type Values } from './arguments.js';
import { checkOutputs } from './output.js';
import { pipeReader } from './pipes.js';
import { note, noticeBoard } from './terminal.js';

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

/** A model needs these and its companions, whether or not this run reads them. */
const OTHER_WEIGHTS = /^(pytorch_model.*\.bin|.*\.index\.json)$/;

/** The model's files on disk, with their companions if they are in a folder from Transformers. */
async function modelPaths({ files }: Outline): Promise<string[]> {
  const paths = files.flatMap(({ path }) => path ?? []);
  for (const folder of new Set(paths.map(dirname))) {
    const names = await readdir(folder).catch((): string[] => []);
    if (!names.includes('config.json')) continue;
    // Sentence Transformers keeps each module's settings in a folder, such as 1_Pooling.
    paths.push(...names.filter((name) => /^\d+_/.test(name)).map((name) => join(folder, name, 'config.json')));
    paths.push(
      ...names.filter((name) => isCompanion(name) || OTHER_WEIGHTS.test(name)).map((name) => join(folder, name)),
    );
  }
  return paths;
}

/** Opens the model and the importance matrix, and makes sure that no output is one of their files. */
export async function openInputs(
  files: readonly string[],
  values: InputValues & { analysis?: string; text?: string },
  outputs: readonly (string | undefined)[],
  signal: AbortSignal,
) {
  if (files.length === 0) throw usageError('Name a model: a file, a folder, a URL or hf:owner/name');
  const [sample, workers] = [toSample(values), toWhole(values.workers, '--workers', 0, MOST_WORKERS)];
  const model = await open(files, { signal });
  const about = outline(model);
  const targets = outputs.filter((path) => path !== undefined);
  // Standard input may be a file, and that file an output.
  const text = values.text === '-' ? '/dev/stdin' : values.text;
  await checkOutputs(
    targets,
    [...files, ...(await modelPaths(about)), values.imatrix, values.analysis, text].filter(
      (path) => path !== undefined,
    ),
  );
  const importance = values.imatrix === undefined ? undefined : await readImportance(values.imatrix, { signal });
  const { name, path } = importance?.file ?? {};
  // A folder stands for the matrix in it.
  if (path) await checkOutputs(targets, [path]);
  const tell = values.quiet ? () => {} : note;
  const notices = noticeBoard(tell);
  notices.note(model.notices);
  return {
    model,
    /** As it was opened. `model` is another only after conversion. */
    source: model,
    about,
    targets,
    notices,
    sample,
    /** As it was typed, if it was. llama-quantize takes neither a folder nor an address. */
    importanceFile: path === resolve(values.imatrix ?? '') ? values.imatrix : (path ?? name),
    tell,
    screen: values.quiet ? undefined : process.stderr,
    options: { signal, workers, importance },
  };
}

export type Inputs = Awaited<ReturnType<typeof openInputs>>;

/** The same inputs, with the model converted to GGUF if it is anything else. */
export async function asGguf(inputs: Inputs): Promise<Inputs> {
  if (inputs.about.formats.includes('gguf')) return inputs;
  const model = await convert(inputs.source, 'gguf', { signal: inputs.options.signal });
  const about = outline(model);
  await checkOutputs(inputs.targets, await modelPaths(about));
  // They say where the file will differ from the model, so --quiet does not hide them.
  inputs.notices.warn(model.notices);
  return { ...inputs, model, about };
}

/** Whether there is an importance matrix that has none of the model's names. */
export function missesImportance({ model, options: { importance } }: Inputs): boolean {
  if (!importance) return false;
  const names = new Set(importance instanceof Map ? importance.keys() : Object.keys(importance));
  return names.size > 0 && !model.tensors.some(({ name }) => names.has(name));
}

export async function loadAnalysis(path: string, signal: AbortSignal): Promise<Analysis> {
  try {
    const isPipe = (await stat(path)).isFIFO();
    return parseAnalysis(await (isPipe ? buffer(pipeReader(path, signal)) : readFile(path, { signal })));
  } catch (cause) {
    const code = cause instanceof QuantscopeError ? cause.code : 'IO';
    throw new QuantscopeError(code, `${path}: ${(cause as Error).message}`, { cause });
  }
}
