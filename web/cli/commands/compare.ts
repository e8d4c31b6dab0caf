import { QuantscopeError } from '../../core/index.js';
import type { Analysis } from '../../models/index.js';
import { analyze, canStore, serializeAnalysis } from '../../models/index.js';
import { type Command, checkExclusive, usageError, type Values } from '../arguments.js';
import { asGguf, INPUT_FLAGS, type Inputs, loadAnalysis, missesImportance, openInputs } from '../inputs.js';
import { checkOutputs, print, saveOutput } from '../output.js';
import { quantizedWarning, summarize } from '../summary.js';
import { note, printableCsv, printableJson, withProgress } from '../terminal.js';

const DEFAULT_SCHEMES = 'int8:axis=0 fp8_e4m3 q8_0 q6_k q4_k q4_0 nf4';
const ONNX_SCHEMES = [128, 32].flatMap((block) => ['int8', 'uint4'].map((name) => `${name}:block=${block},scale=f16`));
const DIFF_HINT = 'To see how one model differs from another, run "quantscope diff ORIGINAL OTHER".';
const NAMES_CLASH = /" (is also in |occurs twice$)/;

const flags = {
  schemes: { value: 'LIST', short: 's', multiple: true, help: `With spaces between (default: "${DEFAULT_SCHEMES}")` },
  scheme: { value: 'SCHEME', multiple: true, help: 'One more scheme' },
  json: { help: 'Print the whole analysis as JSON' },
  csv: { help: 'Print a row for each tensor and scheme as CSV' },
  all: { help: 'Show every tensor and flag in the table' },
  output: { value: 'FILE', short: 'o', help: 'Save the analysis: as CSV with --csv or a .csv name, or else as JSON' },
  analysis: { value: 'FILE', help: 'Show this saved analysis instead of a model' },
  ...INPUT_FLAGS,
} as const;

/** llama-imatrix writes GGUF's names, so the model is given those if its own do not match. */
async function withImportanceNames(inputs: Inputs): Promise<Inputs> {
  if (inputs.about.formats.includes('gguf') || !missesImportance(inputs)) return inputs;
  const converted = await asGguf(inputs).catch((cause) => {
    if (!(cause instanceof QuantscopeError) || cause.code === 'IO') throw cause;
    const problem = "The importance matrix has none of this model's names, and the model cannot be given GGUF's";
    throw new QuantscopeError(cause.code, `${problem}. ${cause.message}`, { cause });
  });
  inputs.notices.note(["The model is analysed as GGUF, since the importance matrix has GGUF's names."]);
  return converted;
}

async function analysisFor(files: string[], values: Values<typeof flags>, signal: AbortSignal): Promise<Analysis> {
  if (values.analysis !== undefined) {
    if (files.length > 0) throw usageError('Name a model or a saved --analysis, but not both');
    for (const flag of ['schemes', 'scheme', 'imatrix', 'sample', 'sample-rows', 'seed']) {
      checkExclusive(values, ['analysis', flag]);
    }
    await checkOutputs(values.output === undefined ? [] : [values.output], [values.analysis]);
    const saved = await loadAnalysis(values.analysis, signal);
    if (!values.quiet) for (const notice of saved.notices ?? []) note(`Note: ${notice}`);
    return saved;
  }
  const isTwo = files.length === 2;
  const opening = openInputs(files, values, [values.output], signal);
  const opened = await opening.catch((error) => {
    if (!isTwo || !(error instanceof QuantscopeError) || !NAMES_CLASH.test(error.message)) throw error;
    throw new QuantscopeError(error.code, `${error.message}\n  ${DIFF_HINT}`, { cause: error });
  });
  // Models in different formats have no names in common, so they open as one.
  if (isTwo && opened.about.tensors.filter(({ role }) => role === 'token_embd').length > 1) {
    note(`Warning: These look like two models, but are measured as the parts of one. ${DIFF_HINT}`);
  }
  const { model, about, notices, sample, screen, options } = await withImportanceNames(opened);
  const format = about.formats.includes('onnx') ? 'onnx' : undefined;
  const schemes =
    [...(values.schemes ?? []), ...(values.scheme ?? [])].join(' ') || (format ? ONNX_SCHEMES : DEFAULT_SCHEMES);
  const analysis = await withProgress('Analysing', screen, (onProgress) =>
    analyze(model, schemes, { ...options, format, sample, onProgress }),
  );
  const foreign = analysis.schemes.filter((scheme) => format && !canStore(format, scheme));
  if (foreign.length > 0)
    notices.warn([`ONNX cannot store ${foreign.join(' or ')}. Those figures are for another format.`]);
  return analysis;
}

export const compare: Command<typeof flags> = {
  summary: 'Show what each scheme costs a model in bytes and error',
  usage: ['compare FILE... [--schemes "int8 q4_k"] [--json | --csv] [options]', 'compare --analysis FILE [options]'],
  examples: {
    'The usual schemes, estimated from a sample of rows': 'compare ./my-finetune --sample',
    'Your own schemes, saved for a spreadsheet': 'compare model.safetensors -s "int8:axis=0 q4_k nf4" -o costs.csv',
    'A model on Hugging Face': 'compare hf:HuggingFaceTB/SmolLM2-135M-Instruct --sample',
  },
  flags,
  async run(files, values, signal) {
    checkExclusive(values, ['json', 'csv']);
    const { json, csv, output, all = false } = values;
    const analysis = await analysisFor(files, values, signal);
    const showsTable = output === undefined ? !json && !csv : output !== '-';
    // The table has it in its heading.
    const warning = !showsTable && quantizedWarning(analysis);
    if (warning) note(`Warning: ${warning}`);
    if (output !== undefined) {
      const asCsv = csv || (!json && /\.csv$/i.test(output));
      await saveOutput(output, asCsv ? serializeAnalysis(analysis, 'csv') : printableJson(analysis), signal);
    } else if (json || csv) await saveOutput('-', json ? printableJson(analysis) : printableCsv(analysis), signal);
    if (showsTable) await print(summarize(analysis, all), signal);
  },
};
