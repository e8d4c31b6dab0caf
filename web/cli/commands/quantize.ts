import { resolve } from 'node:path';
import { load } from '../../core/index.js';
import {
  type Assignment,
  analyze,
  assign,
  checkWritable,
  exportPlan,
  type Plan,
  type PlanFormat,
  type PlanOptions,
  plan,
  planSchemes,
  write,
} from '../../models/index.js';
import { type Command, checkExclusive, toByteCount, usageError, type Values } from '../arguments.js';
import { INPUT_FLAGS, type Inputs, loadAnalysis, openInputs } from '../inputs.js';
import { print, saveOutput } from '../output.js';
import { counted, formatBytes, note, printable, printableJson, withProgress } from '../terminal.js';

const flags = {
  output: { value: 'FILE', short: 'o', help: 'The file to write, or - for standard output' },
  scheme: { value: 'SCHEME', short: 's', help: 'One scheme for every weight, such as q4_k or int8:axis=0' },
  'max-size': { value: 'SIZE', help: 'Choose a scheme for each tensor to fit this size, such as 4.5GB or 800MiB' },
  format: { value: 'FORMAT', help: "gguf or safetensors (default: from the output's name, or else as the source)" },
  pin: { value: 'PATTERN=SCHEME', multiple: true, help: 'Fix the scheme of the tensors that match; * is any text' },
  schemes: { value: 'LIST', help: 'With --max-size: the schemes to choose from' },
  analysis: { value: 'FILE', help: 'With --max-size: plan from this saved analysis' },
  'save-analysis': { value: 'FILE', help: 'With --max-size: save the analysis, to try another size at once' },
  'tensor-types': { value: 'FILE', help: 'With --max-size: save the plan for llama-quantize, and print its command' },
  ...INPUT_FLAGS,
} as const;

type Given = Values<typeof flags>;
type Pin = [pattern: string, scheme: string];

const ANALYSIS_FLAGS = ['schemes', 'save-analysis', 'sample', 'sample-rows', 'seed'] as const;

function checkFlags(values: Given): void {
  checkExclusive(values, ['scheme', 'max-size']);
  if (values['max-size'] === undefined) {
    if (values.scheme === undefined) throw usageError('Give a --scheme or a --max-size');
    const stray = ([...ANALYSIS_FLAGS, 'analysis', 'tensor-types'] as const).find((flag) => values[flag]);
    if (stray) throw usageError(`--${stray} needs --max-size`);
  }
  for (const flag of ANALYSIS_FLAGS) checkExclusive(values, ['analysis', flag]);
  if (!values.output && !values['tensor-types']) throw usageError('Name the output with -o');
}

/** A scheme's own "=" comes after its ":", so the pattern ends at the first "=" that a format's name follows. */
function toPin(text: string): Pin {
  const [, pattern, scheme] = /^(.+?)=(\w+(?::.*)?)$/s.exec(text) ?? [];
  if (pattern && scheme) return [pattern, scheme];
  throw usageError(`--pin must be PATTERN=SCHEME, such as "*.attn_v.weight=q8_0", but got ${JSON.stringify(text)}`);
}

const FORMATS: readonly PlanFormat[] = ['gguf', 'safetensors'];
/** The extensions of other model and array files. `.bin` is not one, since it names no format. */
const OTHER_EXTENSIONS = [
  ...['onnx', 'ort', 'tflite', 'lite', 'litertlm', 'pb', 'keras', 'h5', 'hdf5', 'mlmodel', 'mlpackage', 'engine'],
  ...['pt', 'pth', 'pt2', 'pte', 'ptl', 'ckpt', 'pkl', 'pickle', 'msgpack', 'nemo', 'ggml', 'llamafile', 'mnn'],
  ...['npy', 'npz', 'mat', 'parquet', 'csv', 'tsv', 'json', 'zip', 'tar', 'gz', 'xz', 'zst', '7z'],
];

function checkExtension(output: string): void {
  const other = OTHER_EXTENSIONS.find((extension) => output.toLowerCase().endsWith(`.${extension}`));
  if (!other) return;
  throw usageError(`quantscope does not write .${other} files. End the output's name in .${FORMATS.join(' or .')}`);
}

function formatOf({ format, output = '' }: Given, { about }: Inputs): PlanFormat {
  checkExtension(output);
  const named = FORMATS.find((extension) => output.toLowerCase().endsWith(`.${extension}`));
  // With no output, what is wanted is the list of types for llama-quantize.
  const asked = format ?? named ?? (output === '' ? 'gguf' : about.formats[0]);
  const chosen = FORMATS.find((known) => known === asked);
  if (!chosen) throw usageError(`--format must be one of ${FORMATS.join(', ')}, but got ${JSON.stringify(asked)}`);
  if (named && named !== chosen) throw usageError(`--format is ${chosen}, but the output is named ${output}`);
  return chosen;
}

/**
 * Where sizes follow from shapes, one row of each tensor is enough to refuse a wrong pin or an impossible budget. Gives
 * that rough plan, if there is one.
 */
async function tryOnOneRow({ model, options }: Inputs, schemes: string | string[], goal: PlanOptions) {
  const trial = await analyze(model, schemes, { ...options, sample: 1 });
  try {
    return await plan(model, trial, goal);
  } catch (error) {
    const varying = (await load()).formats().flatMap(({ name, bitsPerValue }) => (bitsPerValue === null ? name : []));
    if (!trial.schemes.some((scheme) => varying.includes(scheme.split(':')[0] as string))) throw error;
    return undefined;
  }
}

async function planFor(inputs: Inputs, values: Given, goal: PlanOptions): Promise<Plan> {
  const { model, sample, screen, options } = inputs;
  if (values.analysis !== undefined) {
    const saved = await loadAnalysis(values.analysis, options.signal);
    if (saved.weighted && !values.imatrix)
      note('Warning: The analysis used an importance matrix. Give the same --imatrix.');
    if (!saved.weighted && values.imatrix)
      note('Warning: The analysis used no importance matrix, so neither does the plan.');
    return plan(model, saved, goal);
  }
  const schemes = values.schemes ?? planSchemes(goal.format);
  const rough = await tryOnOneRow(inputs, schemes, goal);
  // Throws now, rather than after the analysis.
  if (rough?.notExportable && values['tensor-types']) exportPlan(rough);
  const analysis = await withProgress('Analysing', screen, (onProgress) =>
    analyze(model, schemes, { ...options, sample, onProgress }),
  );
  if (values['save-analysis']) await saveOutput(values['save-analysis'], printableJson(analysis), options.signal);
  return plan(model, analysis, goal);
}

/** The model's own file, as it was typed if it was. llama-quantize takes neither a folder nor an address. */
function sourceFile(files: readonly string[], { about }: Inputs): string | undefined {
  const { name, path } = about.files[0] ?? {};
  return path === undefined ? name : (files.find((file) => resolve(file) === path) ?? path);
}

/** Such as "120 in q4_k, 30 in q5_0, 61 kept". */
function tally(tensors: Assignment['tensors']): string {
  const counts = new Map<string, number>();
  for (const { scheme } of tensors) counts.set(scheme, (counts.get(scheme) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([scheme, count]) => `${count} ${scheme === 'keep' ? 'kept' : `in ${scheme}`}`)
    .join(', ');
}

async function writeModel(
  { model, screen, options, tell }: Inputs,
  chosen: Assignment | Plan,
  format: PlanFormat,
  path: string,
) {
  let bytes = 0;
  // They wait for the progress bar to go.
  const notices: string[] = [];
  const onNotice = (notice: string) => notices.push(notice);
  await withProgress('Writing', screen, (onProgress) => {
    async function* pieces() {
      for await (const piece of write(model, chosen, { ...options, format, onProgress, onNotice })) {
        bytes += piece.length;
        yield piece;
      }
    }
    return saveOutput(path, pieces(), options.signal);
  });
  for (const notice of notices) note(`Warning: ${notice}`);
  tell(`Wrote ${path}: ${formatBytes(bytes)}, ${counted(chosen.tensors.length, 'tensor')} (${tally(chosen.tensors)}).`);
}

export const quantize: Command<typeof flags> = {
  summary: 'Write a quantized model, in one scheme or to fit a size',
  usage: ['quantize FILE... --scheme SCHEME -o OUT [options]', 'quantize FILE... --max-size SIZE -o OUT [options]'],
  flags,
  async run(files, values, signal) {
    checkFlags(values);
    const { output, scheme, imatrix, 'tensor-types': tensorTypes } = values;
    const pin = (values.pin ?? []).map(toPin);
    const maxBytes = values['max-size'] === undefined ? undefined : toByteCount(values['max-size'], '--max-size');
    const inputs = await openInputs(files, values, [output, tensorTypes, values['save-analysis']], signal);
    const format = formatOf(values, inputs);
    if (tensorTypes && format !== 'gguf') throw usageError('--tensor-types needs GGUF output');
    const warnings = checkWritable(inputs.model, format);
    for (const warning of warnings) note(`Warning: ${warning}`);
    if (maxBytes === undefined) {
      const assigned = await assign(inputs.model, scheme as string, { pin });
      for (const notice of assigned.notices) inputs.tell(`Note: ${notice}`);
      return writeModel(inputs, assigned, format, output as string);
    }

    const planned = await planFor(inputs, values, { maxBytes, format, pin });
    for (const notice of planned.notices) if (!warnings.includes(notice)) inputs.tell(`Note: ${notice}`);
    inputs.tell(`Planned ${formatBytes(planned.bytes)} by weight error, which is a proxy for quality: test the model.`);
    const paths = { source: sourceFile(files, inputs), tensorTypes, imatrix, output: 'quantized.gguf' };
    const exported = tensorTypes && exportPlan(planned, paths);
    if (output) await writeModel(inputs, planned, format, output);
    if (!tensorTypes || !exported) return;
    await saveOutput(tensorTypes, [exported.tensorTypes], signal);
    if (output === '-' || tensorTypes === '-') note(exported.command);
    else await print(`${printable(exported.command)}\n`, signal);
  },
};
