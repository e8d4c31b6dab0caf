import { type FormatInfo, load } from '../../core/index.js';
import { planMixes } from '../../models/index.js';
import { type Command, usageError } from '../arguments.js';
import { print } from '../output.js';
import { table } from '../terminal.js';

const flags = { json: { help: 'Print every format as JSON' } } as const;

/** Integer formats that differ only in their width share a row. */
function toRows(formats: readonly FormatInfo[]): string[][] {
  const runs: FormatInfo[][] = [];
  for (const format of formats) {
    const run = runs.at(-1);
    if (format.family !== 'gguf' && run?.[0]?.summary === format.summary) run.push(format);
    else runs.push([format]);
  }
  return runs.map((run) => {
    const [first, last] = [run[0], run.at(-1)] as [FormatInfo, FormatInfo];
    const widths =
      first === last
        ? [first.name, first.bitsPerValue?.toFixed(2) ?? 'varies']
        : [`${first.name} to ${last.name}`, `${first.bitsPerValue} to ${last.bitsPerValue}`];
    return [...widths, first.summary, first.keys.join(' ')];
  });
}

export const formats: Command<typeof flags> = {
  summary: 'List the formats that a scheme can name, and their keys',
  usage: ['formats [--json]'],
  examples: { 'A table': 'formats', 'Every format, for a script': 'formats --json' },
  flags,
  async run(files, { json }, signal) {
    if (files.length > 0) throw usageError('formats takes no file');
    const all = (await load()).formats();
    if (json) return print(`${JSON.stringify(all)}\n`, signal);
    const paragraphs = [
      'A scheme is FORMAT[:KEY=VALUE,...], such as int4:block=32,scale=f16.\n',
      table([['Format', 'Bits/value', 'Description', 'Keys'], ...toRows(all)], [0, 2, 3]),
      `quantize -s also takes llama.cpp's mixes, as sizes to plan for: ${planMixes().join(', ')}.\n`,
    ];
    await print(paragraphs.join('\n'), signal);
  },
};
