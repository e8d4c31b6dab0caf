import { basename } from 'node:path';
import { type Command, usageError } from '../arguments.js';
import { INPUT_FLAGS, openInputs } from '../inputs.js';
import { saveOutput } from '../output.js';
import { loadRun, TEXT_FLAGS, textOptions } from '../run/inputs.js';
import { counted, withProgress } from '../terminal.js';

const flags = {
  output: { value: 'FILE', short: 'o', help: 'The GGUF file to write, or - for standard output' },
  ...TEXT_FLAGS,
  workers: INPUT_FLAGS.workers,
  quiet: INPUT_FLAGS.quiet,
} as const;

export const calibrate: Command<typeof flags> = {
  summary: 'Run a model on a text, and write an importance matrix for --imatrix',
  usage: ['calibrate MODEL [--text FILE] -o imatrix.gguf [options]'],
  examples: {
    'On the bundled text': 'calibrate ./my-finetune -o imatrix.gguf',
    'On more of your own text': 'calibrate model-f16.gguf --text notes.txt --windows 64 -o imatrix.gguf',
  },
  flags,
  async run(files, values, signal) {
    const { output, text } = values;
    if (output === undefined) throw usageError('Name the output with -o, such as imatrix.gguf');
    if (/\.(safetensors|onnx)$/i.test(output))
      throw usageError('An importance matrix is GGUF, so end its name in .gguf');
    const [inputs, run] = await Promise.all([openInputs(files, values, [output], signal), loadRun()]);
    const options = { signal, workers: inputs.options.workers, ...(await textOptions(values, signal)) };
    const calibration = await withProgress('Calibrating', inputs.screen, (onProgress) =>
      run.calibrate(inputs.model, { ...options, importanceOnly: true, onProgress }),
    );
    inputs.notices.warn(calibration.notices);
    await saveOutput(output, [calibration.serializeImportance(basename(text ?? "quantscope's bundled text"))], signal);
    const { importance, tokens } = calibration;
    inputs.tell(
      `Wrote ${output}: the importance of ${counted(importance.size, 'tensor')}, from ${counted(tokens, 'token')}.`,
    );
    inputs.tell('Give it to --imatrix, in quantscope or llama-quantize.');
  },
};
