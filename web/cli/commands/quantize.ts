import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { load } from '../../core/index.js';
import {
  type Assignment,
  assign,
  checkWritable,
  exportPlan,
  type Plan,
  type PlanFormat,
  runCommand,
  write,
  writtenBytes,
} from '../../models/index.js';
import { type Command, usageError } from '../arguments.js';
import { asGguf, type Inputs, openInputs } from '../inputs.js';
import { print, saveOutput } from '../output.js';
import { type Calibrate, calibrating, evaluateWritten } from '../quantize/calibrating.js';
import { askedFormat, flags, type Given, type Request, toRequest } from '../quantize/flags.js';
import { checkImportanceNames, checkPinNames } from '../quantize/names.js';
import { planFor } from '../quantize/planning.js';
import { describeDryRun, describePlanned, describeWritten, type Result } from '../quantize/result.js';
import { evaluateCommand } from '../run/advice.js';
import { evaluationInBrief, figure } from '../run/summary.js';
import { note, printable, withProgress } from '../terminal.js';

const GGUF_NAMES = "A calibrated file has GGUF's tensor names and order of rows, though it is safetensors.";
const NOT_ROUNDED = 'No tensor gets a scheme that a calibration improves, so --calibrate does nothing.';
const UNCHECKED =
  'The output is not a file, so its KL was not measured against the limit. Evaluate it once it is saved.';
const TRANSFORMERS_JS_TYPES = new Map<unknown, string>([
  ['q8', 'int8'],
  ['q4', 'uint4'],
  ['q4f16', 'uint4 on an f16 graph, such as model_fp16.onnx'],
]);

async function choose(
  inputs: Inputs,
  values: Given,
  { budget, pin }: Request,
  format: PlanFormat,
  calibrate?: Calibrate,
) {
  checkImportanceNames(inputs);
  await checkPinNames(inputs, pin);
  const meant = format === 'onnx' && TRANSFORMERS_JS_TYPES.get(values.scheme);
  if (meant) throw usageError(`${values.scheme} is a name of Transformers.js, not a scheme. Use -s ${meant}`);
  if (budget === undefined) {
    const assigned = await assign(inputs.model, values.scheme as string, { pin, format });
    inputs.notices.note(assigned.notices);
    return { chosen: assigned };
  }
  const planned = await planFor(inputs, values, { ...budget, format, pin }, calibrate);
  inputs.notices.note(planned.notices);
  return { chosen: planned, planned };
}

/** Whether a calibration would have anything to round. */
async function isRounded({ tensors }: Assignment | Plan): Promise<boolean> {
  const casts = (await load()).formats().flatMap(({ name, family }) => (family === 'cast' ? name : []));
  return tensors.some(({ scheme }) => scheme !== 'keep' && !casts.includes(scheme));
}

/** Says what was planned and, without a calibration, how to test and to improve the file. */
async function advise(files: string[], inputs: Inputs, values: Given, chosen: Assignment | Plan, calibrates: boolean) {
  const planned = 'maxBytes' in chosen ? describePlanned(chosen, calibrates) : undefined;
  if (calibrates) return planned && inputs.tell(`${planned}.`);
  const rounds = await isRounded(chosen);
  const applies = !values.quiet && !values['dry-run'] && (planned || rounds);
  const command = applies ? await evaluateCommand(files, inputs, values.output) : undefined;
  if (planned) inputs.tell(`${planned}${command ? `. Test the model with: ${command}` : ': test the model.'}`);
  if (command && rounds) inputs.tell('For a file of this size that is much closer to the original, add --calibrate.');
}

/** Gives the size of the file. Without a path, nothing is written. */
async function writeModel(
  inputs: Inputs,
  chosen: Assignment | Plan,
  format: PlanFormat,
  path?: string,
  calibrate?: Calibrate,
) {
  const { model, screen, options } = inputs;
  // They wait for the progress bar to go.
  const [warnings, notes]: [string[], string[]] = [[], []];
  const onNotice = (notice: string, routine?: true) => (routine ? notes : warnings).push(notice);
  const settings = { ...options, format, onNotice };
  let bytes = 0;
  if (path === undefined) bytes = await writtenBytes(model, chosen, settings);
  else {
    // A scheme that the file cannot take is refused before the long work.
    if (calibrate) await writtenBytes(model, chosen, { ...options, format });
    const calibration = await calibrate?.();
    await withProgress('Writing', screen, (onProgress) => {
      async function* pieces() {
        for await (const piece of write(model, chosen, { ...settings, calibration, onProgress })) {
          bytes += piece.length;
          yield piece;
        }
      }
      return saveOutput(path, pieces(), options.signal);
    });
  }
  inputs.notices.warn(warnings);
  inputs.notices.note(notes);
  return bytes;
}

/** The model's own file, as it was typed if it was. llama-quantize takes neither a folder nor an address. */
function sourceFile(files: readonly string[], { about }: Inputs): string | undefined {
  const { name, path } = about.files[0] ?? {};
  return path === undefined ? name : (files.find((file) => resolve(file) === path) ?? path);
}

const isFile = async (path: string) => path !== '-' && (await stat(path).catch(() => undefined))?.isFile();

async function report(result: Result, values: Given, { outputs }: Request, { tell, options: { signal } }: Inputs) {
  if (result.written) tell(describeWritten(result));
  if (result.evaluation) tell(evaluationInBrief(result.evaluation));
  if (result.run) tell(`Run it with: ${result.run}`);
  if (values.json) await print(`${printable(JSON.stringify(result))}\n`, signal);
  else if (values['dry-run']) await print(describeDryRun(result), signal);
  else if (result.llamaQuantize && outputs.includes('-')) note(result.llamaQuantize);
  else if (result.llamaQuantize) await print(`${printable(result.llamaQuantize)}\n`, signal);
}

/** A measured KL this many times the estimate is more than the usual gap between texts. */
const SURPRISING = 3;

/** Unless nobody would see the figures. A plan's KL was only an estimate, so a file that belies it gets a warning. */
async function measure(inputs: Inputs, values: Given, { budget }: Request, path?: string, predicted = Infinity) {
  const maxKl = budget && 'maxKl' in budget ? budget.maxKl : undefined;
  if (path === undefined) {
    if (maxKl !== undefined) inputs.notices.warn([UNCHECKED]);
    return undefined;
  }
  if (values.quiet && !values.json && maxKl === undefined) return undefined;
  const evaluation = await evaluateWritten(inputs, path);
  const kl = evaluation?.results[0]?.kl ?? 0;
  const measured = `The measured KL is ${figure(kl)}`;
  if (kl > SURPRISING * predicted && predicted > 0) {
    const text = values.analysis ? "The saved analysis's text" : 'The calibration text';
    const cause = `${text} is too short, or unlike the evaluation text. Calibrate on more of it, or evaluate on your own`;
    inputs.notices.warn([`${measured}, far above the estimate of ${figure(predicted)}. ${cause}.`]);
  }
  if (maxKl !== undefined && kl > maxKl) {
    inputs.notices.warn([`${measured}, over the limit of ${maxKl}, which the plan was only estimated to meet.`]);
  }
  return evaluation;
}

export const quantize: Command<typeof flags> = {
  summary: 'Write a quantized model, in one scheme or to fit a size',
  usage: ['quantize MODEL --scheme SCHEME|MIX -o OUT [options]', 'quantize MODEL --max-size SIZE -o OUT [options]'],
  examples: {
    'The best file of a familiar size': 'quantize ./my-finetune -s Q4_K_M --calibrate -o small.gguf',
    'A Hugging Face folder to a GGUF that fits a size': 'quantize ./my-finetune --max-size 90MB -o small.gguf',
    "The size of llama-quantize's Q4_K_M": 'quantize hf:HuggingFaceTB/SmolLM2-135M-Instruct -s Q4_K_M -o smol.gguf',
    'See the size first': 'quantize ./my-finetune -s Q5_K_M --dry-run',
    'One scheme, with an exception': "quantize model-f16.gguf -s q4_k --pin 'token_embd.weight=q8_0' -o model-q4.gguf",
    'ONNX, for Transformers.js': 'quantize hf:Xenova/all-MiniLM-L6-v2 --max-size 20MB -o model_q4.onnx',
    'Safetensors, in any scheme': 'quantize model.safetensors -s int8:axis=0 -o model-int8.safetensors',
  },
  flags,
  async run(files, values, signal) {
    const request = toRequest(values);
    const { output, 'tensor-types': tensorTypes } = values;
    const { calibrates, budget } = request;
    const opened = await openInputs(files, values, request.outputs, signal);
    const asked = askedFormat(values, request);
    const usual = opened.about.formats[0] as PlanFormat;
    const format = asked ?? (calibrates && usual === 'safetensors' ? 'gguf' : usual);
    const inputs = format === 'gguf' || (calibrates && format === 'safetensors') ? await asGguf(opened) : opened;
    if (format !== 'gguf' && inputs !== opened) inputs.notices.warn([GGUF_NAMES]);
    if (!asked && !output && format !== 'gguf') {
      inputs.notices.note([`No output is named, so the format is ${format}. For GGUF, add --format gguf.`]);
    }
    inputs.notices.warn(checkWritable(inputs.model, format));

    const path = values['dry-run'] ? undefined : output;
    const stages = {
      analyses: budget !== undefined && !values.analysis,
      writes: path !== undefined,
      evaluates: path !== undefined && path !== '-',
    };
    const calibrate = calibrates ? await calibrating(inputs, values, stages) : undefined;
    const { chosen, planned } = await choose(inputs, values, request, format, calibrate);
    if (format === usual && values.scheme !== 'keep' && chosen.tensors.every(({ scheme }) => scheme === 'keep')) {
      inputs.notices.warn(['Nothing is quantized, so the file is no smaller than its source.']);
    }
    const isIdle = calibrates && !planned && !(await isRounded(chosen));
    if (isIdle) inputs.notices.warn([NOT_ROUNDED]);
    await advise(files, inputs, values, chosen, calibrates);
    const paths = {
      source: sourceFile(files, inputs),
      tensorTypes,
      imatrix: inputs.importanceFile,
      output: 'quantized.gguf',
    };
    const exported = tensorTypes && planned ? exportPlan(planned, paths) : undefined;
    const bytes = await writeModel(inputs, chosen, format, path, isIdle ? undefined : calibrate);
    if (tensorTypes && exported) await saveOutput(tensorTypes, [exported.tensorTypes], signal);
    const file = path !== undefined && (await isFile(path)) ? path : undefined;
    const evaluation =
      calibrates && !isIdle && path !== undefined
        ? await measure(inputs, values, request, file, planned?.predictedKl)
        : undefined;

    const result: Result = {
      version: 1,
      written: path !== undefined,
      output,
      format,
      converted: inputs.model !== inputs.source,
      bytes,
      maxBytes: planned?.maxBytes,
      mix: planned?.mix,
      predictedKl: planned?.predictedKl,
      predictedDrift: planned?.predictedDrift,
      evaluation,
      tensors: chosen.tensors,
      notices: inputs.notices.all(),
      run: file && format === 'gguf' ? runCommand(inputs.model, file) : undefined,
      llamaQuantize: exported?.command,
    };
    await report(result, values, request, inputs);
  },
};
