import { type Model, open, type Plan } from '../../models/index.js';
import { type Command, usageError } from '../arguments.js';
import { asGguf, INPUT_FLAGS, type Inputs, openInputs } from '../inputs.js';
import { print } from '../output.js';
import { mixNamed } from '../quantize/flags.js';
import { planFor } from '../quantize/planning.js';
import { loadRun, TEXT_FLAGS, textOptions } from '../run/inputs.js';
import { summarizeEvaluation } from '../run/summary.js';
import { printable, withProgress } from '../terminal.js';

const flags = {
  schemes: {
    value: 'LIST',
    short: 's',
    multiple: true,
    help: 'Schemes, or mixes such as Q4_K_M, to quantize the original with. Put spaces between',
  },
  scheme: { value: 'SCHEME', multiple: true, help: 'One more scheme or mix' },
  ...TEXT_FLAGS,
  imatrix: { value: 'FILE', help: 'Quantize those schemes with this importance matrix' },
  json: { help: 'Print everything as JSON' },
  workers: INPUT_FLAGS.workers,
  quiet: INPUT_FLAGS.quiet,
} as const;

/** At spaces, except those within a scheme, such as in "int4: block = 32, scale=f16". */
const splitList = (list: string) => list.replace(/\s*([:=]|,(?=\s*\w+\s*=))\s*/g, '$1').match(/\S+/g) ?? [];

/** The plan that `quantize` makes for a mix. Any other scheme stays as it is. */
async function toCandidate(scheme: string, inputs: Inputs): Promise<string | Plan> {
  const maxBytes = mixNamed(scheme);
  if (!maxBytes) return scheme;
  const planned = await planFor(await asGguf(inputs), {}, { maxBytes, format: 'gguf' });
  inputs.notices.note(planned.notices);
  return planned;
}

export const evaluate: Command<typeof flags> = {
  summary: 'Run a model and its quantized versions on a text, and say how much worse they are',
  usage: ['evaluate ORIGINAL [OTHER...] [-s SCHEMES] [--text FILE] [--json] [options]'],
  examples: {
    'A file against the folder that it was made from': 'evaluate ./my-finetune small.gguf',
    'Schemes and a mix, before you choose one': 'evaluate ./my-finetune -s "q8_0 q4_0 Q4_K_M"',
    'On your own text, with smaller errors': 'evaluate model-f16.gguf a.gguf b.gguf --text notes.txt --windows 32',
  },
  flags,
  async run(files, values, signal) {
    const schemes = [...(values.schemes ?? []), ...(values.scheme ?? [])].flatMap(splitList);
    if (values.imatrix && schemes.length === 0) {
      throw usageError('--imatrix needs -s, since a file that is already quantized is run as it is');
    }
    const [inputs, run] = await Promise.all([openInputs(files.slice(0, 1), values, [], signal), loadRun()]);
    const others: Model[] = [];
    for (const file of files.slice(1)) {
      const model = await open(file, { signal });
      for (const notice of model.notices) inputs.tell(`Note on ${file}: ${notice}`);
      others.push(model);
    }
    const options = { ...inputs.options, ...(await textOptions(values, signal)) };
    const plain = schemes.filter((scheme) => !mixNamed(scheme));
    // Planning a mix takes a while, so whatever is to be refused comes first.
    if (plain.length < schemes.length) await run.checkRunnable(inputs.model, [...others, ...plain], options);
    const recipes: (string | Plan)[] = [];
    for (const scheme of schemes) recipes.push(await toCandidate(scheme, inputs));

    const found = await withProgress('Evaluating', inputs.screen, (onProgress) =>
      run.evaluate(inputs.model, [...others, ...recipes], { ...options, onProgress }),
    );
    // Files in different folders may have one name.
    const results = found.results.map((result, index) => ({ ...result, label: files[index + 1] ?? result.label }));
    const evaluation = { ...found, results };
    const text = values.text === '-' ? 'standard input' : (values.text ?? 'the bundled text');
    await print(
      values.json ? `${printable(JSON.stringify(evaluation))}\n` : summarizeEvaluation(evaluation, text),
      signal,
    );
  },
};
