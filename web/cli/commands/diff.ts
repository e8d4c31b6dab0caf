import { diff as diffModels, open } from '../../models/index.js';
import { type Command, toWhole, usageError } from '../arguments.js';
import { summarizeDiff } from '../diff-summary.js';
import { INPUT_FLAGS, MOST_WORKERS, toSample } from '../inputs.js';
import { print } from '../output.js';
import { note, printable, withProgress } from '../terminal.js';

const { imatrix: _, ...SHARED_FLAGS } = INPUT_FLAGS;

const flags = {
  json: { help: 'Print everything as JSON' },
  all: { help: 'Show every pair, and every key that differs' },
  ...SHARED_FLAGS,
} as const;

export const diff: Command<typeof flags> = {
  summary: 'Show whether one model is a faithful copy of another, and where it lost most',
  usage: ['diff ORIGINAL OTHER [--json] [options]'],
  examples: {
    'A download against its original': 'diff hf:HuggingFaceTB/SmolLM2-135M-Instruct smollm2-Q4_K_M.gguf',
    'A quick estimate, from a sample of rows': 'diff ./my-finetune small.gguf --sample',
  },
  flags,
  async run(files, values, signal) {
    if (files.length !== 2) throw usageError('Name two models, each a file, a folder, a URL or hf:owner/name');
    const [sample, workers] = [toSample(values), toWhole(values.workers, '--workers', 0, MOST_WORKERS)];
    const openOne = async (file: string) => {
      const model = await open(file, { signal });
      if (!values.quiet) for (const notice of model.notices) note(`Note on ${file}: ${notice}`);
      return model;
    };
    const [original, other] = [await openOne(files[0] as string), await openOne(files[1] as string)];
    const result = await withProgress('Comparing', values.quiet ? undefined : process.stderr, (onProgress) =>
      diffModels(original, other, { signal, workers, sample, onProgress }),
    );
    await print(values.json ? `${printable(JSON.stringify(result))}\n` : summarizeDiff(result, values.all), signal);
  },
};
