import { load } from '../../core/index.js';
import { type Command, usageError } from '../arguments.js';
import { table } from '../terminal.js';

export const formats: Command = {
  summary: 'List the formats that a scheme can name, and their keys',
  usage: ['formats'],
  flags: {},
  async run(files) {
    if (files.length > 0) throw usageError('formats takes no file');
    const rows = (await load())
      .formats()
      .map(({ name, bitsPerValue, keys, summary }) => [
        name,
        bitsPerValue?.toFixed(2) ?? 'varies',
        summary,
        keys.join(' '),
      ]);
    process.stdout.write('A scheme is FORMAT[:KEY=VALUE,...], such as int4:block=32,scale=f16.\n\n');
    process.stdout.write(table([['Format', 'Bits/value', 'Description', 'Keys'], ...rows], [0, 2, 3]));
  },
};
