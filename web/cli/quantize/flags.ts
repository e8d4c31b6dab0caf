// The flags of `quantize`, and what they ask for. Nothing here needs the model.
import { type Mix, type PlanFormat, planMixes } from '../../models/index.js';
import { checkExclusive, toByteCount, usageError, type Values } from '../arguments.js';
import { INPUT_FLAGS } from '../inputs.js';
import { TEXT_FLAGS } from '../run/inputs.js';

export const flags = {
  output: { value: 'FILE', short: 'o', help: 'The file to write, or - for standard output' },
  scheme: {
    value: 'SCHEME',
    short: 's',
    help: 'One scheme for every weight, such as q4_k, or a mix from Q3_K_S to Q5_K_M',
  },
  'max-size': { value: 'SIZE', help: 'Choose a scheme for each tensor to fit this size, such as 800MB or 4.5GB' },
  'max-kl': { value: 'KL', help: 'Calibrate, and write the smallest file that is predicted to stay within this KL' },
  calibrate: { help: 'Run the model on a text, for a file much closer to the original. It takes far longer' },
  ...TEXT_FLAGS,
  format: {
    value: 'FORMAT',
    help: "gguf, onnx or safetensors (default: from the output's name, or else as the source)",
  },
  pin: {
    value: 'PATTERN=SCHEME',
    multiple: true,
    help: 'Fix the scheme of the tensors whose names in the output match; * is any text',
  },
  'dry-run': { help: 'Show what would be written, with its exact size, and write nothing' },
  json: { help: 'Print the result as JSON' },
  schemes: { value: 'LIST', help: 'With a size or a mix: the schemes to choose from' },
  analysis: { value: 'FILE', help: 'With a size or a mix: plan from this saved analysis' },
  'save-analysis': { value: 'FILE', help: 'With a size or a mix: save the analysis, to try another size at once' },
  'tensor-types': {
    value: 'FILE',
    help: 'With a size or a mix: save the plan for llama-quantize, and print its command',
  },
  ...INPUT_FLAGS,
} as const;

export type Given = Values<typeof flags>;
export type Pin = [pattern: string, scheme: string];

export interface Request {
  /** What to plan for. Without it, `--scheme` is for every weight. */
  budget?: { maxBytes: number | Mix } | { maxKl: number };
  calibrates: boolean;
  pin: Pin[];
  /** Every file that is to be written. */
  outputs: string[];
}

const ANALYSIS_FLAGS = ['schemes', 'save-analysis', 'sample', 'sample-rows', 'seed'] as const;
const SIDE_OUTPUTS = ['save-analysis', 'tensor-types'] as const;

export const mixNamed = (text: string): Mix | undefined =>
  planMixes().find((name) => name === text.trim().toUpperCase());

function toKl(text: string): number {
  if (/^\d*\.?\d+(e-?\d+)?$/i.test(text) && Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw usageError(`--max-kl must be a number above 0, such as 0.02, but got ${JSON.stringify(text)}`);
}

function budgetOf(values: Given): Request['budget'] {
  checkExclusive(values, ['scheme', 'max-size', 'max-kl']);
  const { scheme, 'max-size': size, 'max-kl': kl } = values;
  if (kl !== undefined) return { maxKl: toKl(kl) };
  const text = size ?? scheme;
  if (text === undefined) throw usageError('Give a --scheme or a --max-size');
  const maxBytes = mixNamed(text) ?? (size === undefined ? undefined : toByteCount(size, '--max-size'));
  return maxBytes === undefined ? undefined : { maxBytes };
}

export const mixIn = (budget?: { maxBytes: unknown } | { maxKl: number }): Mix | undefined =>
  budget && 'maxBytes' in budget ? mixNamed(String(budget.maxBytes)) : undefined;

/** A scheme's own "=" comes after its ":", so the pattern ends at the first "=" that a format's name follows. */
function toPin(text: string): Pin {
  const [, pattern, scheme] = /^(.+?)=(\w+(?::.*)?)$/s.exec(text) ?? [];
  if (pattern && scheme) return [pattern, scheme];
  throw usageError(`--pin must be PATTERN=SCHEME, such as "*.attn_v.weight=q8_0", but got ${JSON.stringify(text)}`);
}

const FORMATS: readonly PlanFormat[] = ['gguf', 'onnx', 'safetensors'];
/** The extensions of other model and array files. `.bin` is not one, since it names no format. */
const OTHER_EXTENSIONS = [
  ...['ort', 'tflite', 'lite', 'litertlm', 'pb', 'keras', 'h5', 'hdf5', 'mlmodel', 'mlpackage', 'engine'],
  ...['pt', 'pth', 'pt2', 'pte', 'ptl', 'ckpt', 'pkl', 'pickle', 'msgpack', 'nemo', 'ggml', 'llamafile', 'mnn'],
  ...['npy', 'npz', 'mat', 'parquet', 'csv', 'tsv', 'json', 'zip', 'tar', 'gz', 'xz', 'zst', '7z'],
];

function namedFormat({ format, output = '' }: Given): PlanFormat | undefined {
  const endsIn = (extension: string) => output.toLowerCase().endsWith(`.${extension}`);
  const [other, named] = [OTHER_EXTENSIONS.find(endsIn), FORMATS.find(endsIn)];
  if (other) {
    throw usageError(`quantscope does not write .${other} files. End the output's name in .${FORMATS.join(' or .')}`);
  }
  if (format === undefined) return named;
  const chosen = FORMATS.find((known) => known === format);
  if (!chosen) throw usageError(`--format must be one of ${FORMATS.join(', ')}, but got ${JSON.stringify(format)}`);
  if (named && named !== chosen) throw usageError(`--format is ${chosen}, but the output is named ${output}`);
  return chosen;
}

/** Undefined if it is left to the source. */
export function askedFormat(values: Given, { budget }: Request): PlanFormat | undefined {
  const format = namedFormat(values);
  const mix = mixIn(budget);
  if (!mix && !values['tensor-types']) return format;
  if (format === undefined || format === 'gguf') return 'gguf';
  throw usageError(
    mix
      ? `${mix} is the size of a GGUF file. Write a .gguf, or give ${format} a --max-size or a scheme such as int4:block=32`
      : '--tensor-types needs GGUF output',
  );
}

export function toRequest(values: Given): Request {
  const budget = budgetOf(values);
  const stray = ([...ANALYSIS_FLAGS, 'analysis', 'tensor-types'] as const).find((flag) => values[flag]);
  if (stray && budget === undefined) throw usageError(`--${stray} needs --max-size, or a mix such as -s Q4_K_M`);
  for (const flag of ANALYSIS_FLAGS) checkExclusive(values, ['analysis', flag]);
  const calibrates = Boolean(values.calibrate || values['max-kl']);
  const unused = (['text', 'context', 'windows'] as const).find((flag) => values[flag] !== undefined);
  if (unused && !calibrates) throw usageError(`--${unused} needs --calibrate`);
  if (calibrates && values.imatrix)
    throw usageError('A calibration measures its own importance, so leave out --imatrix');
  for (const flag of SIDE_OUTPUTS) checkExclusive(values, ['dry-run', flag]);
  if (!values.output && !values['tensor-types'] && !values['dry-run']) {
    throw usageError('Name the output with -o, or give --dry-run');
  }
  const outputs = [values.output, ...SIDE_OUTPUTS.map((flag) => values[flag])].filter((path) => path !== undefined);
  if (values.json && outputs.includes('-'))
    throw usageError('--json takes standard output, so name a file in place of -');
  return { budget, calibrates, pin: (values.pin ?? []).map(toPin), outputs };
}
