import { load } from '../../core/index.js';
import { type Command, usageError } from '../arguments.js';
import { print } from '../output.js';
import { table } from '../terminal.js';

export const formats: Command = {
  summary: 'List the formats that a scheme can name, and their keys',
  usage: ['formats'],
  flags: {},
  async run(files, _, signal) {
    if (files.length > 0) throw usageError('formats takes no file');
    const rows = (await load())
      .formats()
      .map(({ name, bitsPerValue, keys, summary }) => [
        name,
        bitsPerValue?.toFixed(2) ?? 'varies',
        summary,
        keys.join(' '),
      ]);
    await print('A scheme is FORMAT[:KEY=VALUE,...], such as int4:block=32,scale=f16.\n\n', signal);
    await print(table([['Format', 'Bits/value', 'Description', 'Keys'], ...rows], [0, 2, 3]), signal);
  },
};
