import { toChoice } from '../../core/arguments.js';
import { loadToolsEngine } from '../../core/engine/tools-engine.js';
import { inWords } from '../../core/errors.js';
import { canonicalScheme } from '../../core/schemes.js';
import { analyze } from '../../models/analysis/analyze.js';
import { keepReasons } from '../../models/architectures/keep.js';
import { exportPlan } from '../../models/plan/export.js';
import { plan, planSchemes } from '../../models/plan/plan.js';
import { contentsOf } from '../../models/tensors/tensor.js';
import type { Plan, PlanFormat, PlanOptions } from '../../models/types/plan.js';
import { type Assignment, type Choice, chooseSchemes } from '../../models/writers/choices.js';
import { checkWritable } from '../../models/writers/gguf.js';
import { applyPins } from '../../models/writers/pins.js';
import { write } from '../../models/writers/write.js';
import { type Command, checkExclusive, toByteCount, usageError, type Values } from '../arguments.js';
import { INPUT_FLAGS, type Inputs, loadAnalysis, openInputs } from '../inputs.js';
import { saveOutput } from '../output.js';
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
  throw usageError(`--pin must be PATTERN=SCHEME, such as "*.attn_v.weight=q8_0", but got ${inWords(text)}`);
}

function formatOf({ format, output = '' }: Given, { model }: Inputs): PlanFormat {
  const named = /\.(gguf|safetensors)$/i.exec(output)?.[1]?.toLowerCase();
  const usual = contentsOf(model).container === 'gguf' || output === '' ? 'gguf' : 'safetensors';
  const chosen = toChoice(format ?? named ?? usual, ['gguf', 'safetensors'], '--format');
  if (named && named !== chosen) throw usageError(`--format is ${chosen}, but the output is named ${output}`);
  return chosen;
}

/** One scheme for all but the pinned tensors and those that are always kept. */
async function assign({ model, tell }: Inputs, notation: string, pins: Pin[]): Promise<Assignment> {
  const scheme = canonicalScheme(await loadToolsEngine(), notation);
  const reasons = keepReasons(contentsOf(model));
  const tensors = model.tensors.map(({ name }, index) => ({ name, kept: reasons[index] !== undefined }));
  const pinned = applyPins(pins, tensors);
  for (const notice of pinned.notices) tell(`Note: ${notice}`);
  const wanted = tensors.map(({ name, kept }, i) => ({ name, scheme: kept ? 'keep' : (pinned.schemes[i] ?? scheme) }));
  return { version: 1, tensors: await chooseSchemes(model, { version: 1, tensors: wanted }) };
}

async function planFor(inputs: Inputs, values: Given, goal: PlanOptions): Promise<Plan> {
  const { model, sample, screen, options } = inputs;
  if (values.analysis !== undefined) {
    const saved = await loadAnalysis(values.analysis);
    if (saved.weighted && !values.imatrix)
      note('Warning: The analysis used an importance matrix. Give the same --imatrix.');
    if (!saved.weighted && values.imatrix)
      note('Warning: The analysis used no importance matrix, so neither does the plan.');
    return plan(model, saved, goal);
  }
  const schemes = values.schemes ?? planSchemes(goal.format);
  // Sizes follow from shapes, so one row of each tensor is enough to refuse a wrong pin or an impossible budget.
  if (!schemes.includes('adaptive')) await plan(model, await analyze(model, schemes, { ...options, sample: 1 }), goal);
  const analysis = await withProgress('Analysing', screen, (onProgress) =>
    analyze(model, schemes, { ...options, sample, onProgress }),
  );
  if (values['save-analysis']) await saveOutput(values['save-analysis'], [printableJson(analysis)], options.signal);
  return plan(model, analysis, goal);
}

/** Such as "120 in q4_k, 30 in q5_0, 61 kept". */
function tally(tensors: readonly Choice[]): string {
  const counts = new Map<string, number>();
  for (const { scheme } of tensors) counts.set(scheme, (counts.get(scheme) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([scheme, count]) => `${count} ${scheme === 'keep' ? 'kept' : `in ${scheme}`}`)
    .join(', ');
}

async function writeModel(
  { model, screen, options, tell }: Inputs,
  chosen: Assignment,
  format: PlanFormat,
  path: string,
) {
  let bytes = 0;
  await withProgress('Writing', screen, (onProgress) => {
    async function* pieces() {
      for await (const piece of write(model, chosen as Plan, { ...options, format, onProgress })) {
        bytes += piece.length;
        yield piece;
      }
    }
    return saveOutput(path, pieces(), options.signal);
  });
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
      return writeModel(inputs, await assign(inputs, scheme as string, pin), format, output as string);
    }

    const planned = await planFor(inputs, values, { maxBytes, format, pin });
    for (const notice of planned.notices) if (!warnings.includes(notice)) inputs.tell(`Note: ${notice}`);
    inputs.tell(`Planned ${formatBytes(planned.bytes)} by weight error, which is a proxy for quality: test the model.`);
    if (output) await writeModel(inputs, planned, format, output);
    if (!tensorTypes) return;
    const exported = exportPlan(planned, { source: files[0], tensorTypes, imatrix, output: 'quantized.gguf' });
    await saveOutput(tensorTypes, [exported.tensorTypes], signal);
    if (output === '-' || tensorTypes === '-') note(exported.command);
    else process.stdout.write(`${printable(exported.command)}\n`);
  },
};
