import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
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
import type { Command } from '../arguments.js';
import { asGguf, type Inputs, openInputs } from '../inputs.js';
import { print, saveOutput } from '../output.js';
import { askedFormat, flags, type Given, type Request, toRequest } from '../quantize/flags.js';
import { checkImportanceNames, checkPinNames } from '../quantize/names.js';
import { planFor } from '../quantize/planning.js';
import { describeDryRun, describeWritten, type Result } from '../quantize/result.js';
import { evaluateCommand } from '../run/advice.js';
import { formatBytes, note, printable, withProgress } from '../terminal.js';

async function choose(files: string[], inputs: Inputs, values: Given, { budget, pin }: Request, format: PlanFormat) {
  checkImportanceNames(inputs);
  await checkPinNames(inputs, pin);
  if (budget === undefined) {
    const assigned = await assign(inputs.model, values.scheme as string, { pin });
    inputs.notices.note(assigned.notices);
    return { chosen: assigned };
  }
  const planned = await planFor(inputs, values, { maxBytes: budget, format, pin });
  inputs.notices.note(planned.notices);
  const room = planned.mix ? ` of ${planned.mix}'s ${formatBytes(planned.maxBytes)}` : '';
  const command = values.quiet || values['dry-run'] ? undefined : await evaluateCommand(files, inputs, values.output);
  const advice = command ? `. Test the model with: ${command}` : ': test the model.';
  inputs.tell(`Planned ${formatBytes(planned.bytes)}${room} by weight error, which is a proxy for quality${advice}`);
  return { chosen: planned, planned };
}

/** Gives the size of the file. Without a path, nothing is written. */
async function writeModel(inputs: Inputs, chosen: Assignment | Plan, format: PlanFormat, path?: string) {
  const { model, screen, options } = inputs;
  // They wait for the progress bar to go.
  const [warnings, notes]: [string[], string[]] = [[], []];
  const onNotice = (notice: string, routine?: true) => (routine ? notes : warnings).push(notice);
  const settings = { ...options, format, onNotice };
  let bytes = 0;
  if (path === undefined) bytes = await writtenBytes(model, chosen, settings);
  else {
    await withProgress('Writing', screen, (onProgress) => {
      async function* pieces() {
        for await (const piece of write(model, chosen, { ...settings, onProgress })) {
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
  if (result.run) tell(`Run it with: ${result.run}`);
  if (values.json) await print(`${printable(JSON.stringify(result))}\n`, signal);
  else if (values['dry-run']) await print(describeDryRun(result), signal);
  else if (result.llamaQuantize && outputs.includes('-')) note(result.llamaQuantize);
  else if (result.llamaQuantize) await print(`${printable(result.llamaQuantize)}\n`, signal);
}

export const quantize: Command<typeof flags> = {
  summary: 'Write a quantized model, in one scheme or to fit a size',
  usage: ['quantize MODEL --scheme SCHEME|MIX -o OUT [options]', 'quantize MODEL --max-size SIZE -o OUT [options]'],
  examples: {
    'A Hugging Face folder to a GGUF that fits a size': 'quantize ./my-finetune --max-size 90MB -o small.gguf',
    "The size of llama-quantize's Q4_K_M": 'quantize hf:HuggingFaceTB/SmolLM2-135M-Instruct -s Q4_K_M -o smol.gguf',
    'See the size first': 'quantize ./my-finetune -s Q5_K_M --dry-run',
    'One scheme, with an exception': "quantize model-f16.gguf -s q4_k --pin 'token_embd.weight=q8_0' -o model-q4.gguf",
    'Safetensors, in any scheme': 'quantize model.safetensors -s int8:axis=0 -o model-int8.safetensors',
  },
  flags,
  async run(files, values, signal) {
    const request = toRequest(values);
    const { output, 'tensor-types': tensorTypes } = values;
    const opened = await openInputs(files, values, request.outputs, signal);
    const asked = askedFormat(values, request);
    const format = asked ?? (opened.about.formats[0] as PlanFormat);
    const inputs = format === 'gguf' ? await asGguf(opened) : opened;
    if (!asked && !output && format !== 'gguf') {
      inputs.notices.note([`No output is named, so the format is ${format}. For GGUF, add --format gguf.`]);
    }
    inputs.notices.warn(checkWritable(inputs.model, format));

    const { chosen, planned } = await choose(files, inputs, values, request, format);
    const paths = {
      source: sourceFile(files, inputs),
      tensorTypes,
      imatrix: inputs.importanceFile,
      output: 'quantized.gguf',
    };
    const exported = tensorTypes && planned ? exportPlan(planned, paths) : undefined;
    const path = values['dry-run'] ? undefined : output;
    const bytes = await writeModel(inputs, chosen, format, path);
    if (tensorTypes && exported) await saveOutput(tensorTypes, [exported.tensorTypes], signal);

    const result: Result = {
      version: 1,
      written: path !== undefined,
      output,
      format,
      converted: inputs.model !== inputs.source,
      bytes,
      maxBytes: planned?.maxBytes,
      mix: planned?.mix,
      tensors: chosen.tensors,
      notices: inputs.notices.all(),
      run: path && format === 'gguf' && (await isFile(path)) ? runCommand(inputs.model, path) : undefined,
      llamaQuantize: exported?.command,
    };
    await report(result, values, request, inputs);
  },
};
