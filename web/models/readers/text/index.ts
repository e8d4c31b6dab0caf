// Numbers as people save or paste them: tables, JSON, and what NumPy and PyTorch print.

import { bytesOf } from '../../../core/engine/jobs.js';
import { inWords, QuantscopeError } from '../../../core/errors.js';
import { checkLimit, damaged, MAX_TEXT_CELLS, MAX_TEXT_ROWS } from '../../limits.js';
import { type Input, inMemory } from '../../sources/location.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { readText, tidy } from '../encoding.js';
import { type Context, stemOf } from '../reader.js';
import { splitTable } from './delimited.js';
import { type Literal, parseLiterals } from './literal.js';
import { readNested } from './nested.js';
import { isNumber, type Reading } from './numbers.js';
import { readTable } from './table.js';

/** A line on which brackets open, perhaps after `x =`, `Out[3]:` or `array(`. The first group is what to pass over. */
const LITERAL_START = new RegExp(
  String.raw`^([ \t]*(?:[\p{L}_][\p{L}\w .[\]]{0,60}[=:][ \t]*|\w+Array\(\d+\) )?)` +
    String.raw`(?:(?:[\w.]{0,30}(?:array|tensor|matrix|dict)\(|\{\s*(?:["'{}]|[-+]?[.\d]|//|\w+\s*:))|` +
    String.raw`\[[\s[(]{0,200}(?:[-+]?(?:[.\d]|nan\b|inf)|["'{\]#/]|true|false|null|none|[\w.]+\()|\([\s(]{0,200}[-+]?[.\d]+(?:e[-+]?\d+)?,[ )])`,
  'imu',
);

function read(name: string, text: string): Reading {
  const match = LITERAL_START.exec(text.slice(0, 2 ** 16));
  const before = text.slice(0, match?.index ?? 0).split('\n');
  const isData = (line: string) =>
    !/^\s*(#|\/\/|>>>)/.test(line) &&
    line
      .split(/[\s,;|]+/)
      .filter(Boolean)
      .some((cell, i, cells) => isNumber(cell) && (cells.length === 1 || isNumber(cells[i + 1] ?? '')));
  if (!match || before.some(isData)) {
    const { rows, separator, notices } = splitTable(text);
    const table = readTable(name, rows, { separator });
    return { tensors: table.tensors, notices: [...notices, ...table.notices] };
  }
  const start = match.index + (match[1] as string).length;
  const literals = parseLiterals(text, start);
  const reading = readNested(name, literals.length === 1 ? (literals[0] as Literal) : literals);
  const title = text.slice(0, start).trim();
  if (title) reading.notices.unshift(`Skipped the text before the numbers (${inWords(title)}).`);
  return reading;
}

/** Short cells and lines take many times their length in memory once they are parsed. */
function checkSize(file: string, text: string): void {
  let [lines, cells, inWord] = [0, 0, false];
  for (let i = 0; i < text.length; i++) {
    const char = text[i];
    const isSeparator = char === ',' || char === ';' || char === '\t' || char === '|';
    if (char === '\n') lines++;
    else if (isSeparator || (char === ' ' && inWord)) cells++;
    inWord = !isSeparator && char !== ' ' && char !== '\n';
  }
  checkLimit(file, lines, MAX_TEXT_ROWS, 'lines');
  checkLimit(file, cells, MAX_TEXT_CELLS, 'cells');
}

export async function openText(input: Input, { signal }: Context): Promise<Contents> {
  const file = input.location.name;
  const text = tidy(await readText(input, signal));
  checkSize(file, text);
  let reading: Reading;
  try {
    reading = read(stemOf(input), text);
  } catch (error) {
    if (!(error instanceof QuantscopeError) || input.typed) throw error;
    throw new QuantscopeError(error.code, `${file}: ${error.message}`);
  }
  if (reading.tensors.every(({ values }) => values.length === 0))
    throw damaged(file, 'it holds no list or table of numbers');
  const tensors = reading.tensors.map(({ name, shape, values }): StoredTensor => {
    const { byteLength } = values;
    const data = { location: inMemory(file, bytesOf(values)), offset: 0, length: byteLength };
    return { name, shape, dtype: 'F32', byteLength, data };
  });
  return { tensors, metadata: new Map(), notices: reading.notices };
}
