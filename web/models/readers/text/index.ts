// Numbers as people save or paste them: tables, JSON, and what NumPy and PyTorch print.

import { bytesOf } from '../../../core/engine/jobs.js';
import { inWords, QuantscopeError } from '../../../core/errors.js';
import { checkLimit, damaged, MAX_TEXT_CELLS, MAX_TEXT_ROWS } from '../../limits.js';
import { type Input, inMemory } from '../../sources/location.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { LOOKALIKE, readTidyText, withPlainPunctuation } from '../encoding.js';
import { type Context, stemOf } from '../reader.js';
import { splitTable } from './delimited.js';
import { readListTable } from './lists.js';
import { parseLiterals } from './literal.js';
import { readNested } from './nested.js';
import { isNumber, plainNumber, type Reading } from './numbers.js';
import { readTable } from './table.js';

/** A line on which brackets open, perhaps after `x =`, `Out[3]:` or `array(`. The first group is what to pass over. */
const LITERAL_START = new RegExp(
  String.raw`^([ \t]*(?:[\p{L}_][\p{L}\w .[\]]{0,60}[=:][ \t]*|\w+Array\(\d+\) )?)` +
    String.raw`(?:(?:[\w.]{0,30}(?:array|tensor|matrix|dict)\(|\{\s*(?:["'{}]|[-+]?[.\d]|//|\w+\s*:))|` +
    String.raw`\[[\s[(]{0,200}(?:[-+]?(?:[.\d]|nan\b|inf)|["'{\]#/]|true|false|null|none|[\w.]+\()|\([\s(]{0,200}[-+]?[.\d]+(?:e[-+]?\d+)?,[ )])`,
  'imu',
);

/** What a console shows when it waits for the next command. */
const PROMPT = /(?<=[\n\])}])(\s*(>>>|In \[\d+\]:|\(Pdb\)))+\s*$/;
const PROMPT_CHARS = 200;
/** How much of the text's start tells what form it has. */
const HEAD_CHARS = 2 ** 16;

/** Whether the first lines are each a token and then numbers, though a token may be a bracket. No list is written so. */
function isVocabulary(text: string): boolean {
  const lines = text.slice(0, HEAD_CHARS).trimEnd().split('\n');
  if (text.length > HEAD_CHARS) lines.pop();
  const rows = lines.map((line) => line.trimEnd().split(/[ \t]/));
  const isVector = (cells: string[]) =>
    cells.length > 1 && cells.slice(1).every((cell) => plainNumber(cell) !== undefined);
  const words = rows.filter(([token = '']) => /^[^\d]*\p{L}/u.test(token));
  return rows.length > 1 && rows.every(isVector) && words.length * 2 >= rows.length;
}

/** A line of its own, which may come below a title or one that sets the separator. */
const KEEP_NUMBERS = /^"?keep=numbers"?[,;\t]* *$/im;

function read(name: string, given: string): Reading {
  const keepsNumbers = KEEP_NUMBERS.test(given.slice(0, HEAD_CHARS));
  // Its line stays, blank, so that messages count rows as the text does.
  const whole = keepsNumbers ? given.replace(KEEP_NUMBERS, '') : given;
  const text = whole.slice(0, whole.length - (PROMPT.exec(whole.slice(-PROMPT_CHARS))?.[0].length ?? 0));
  const match = LITERAL_START.exec(text.slice(0, HEAD_CHARS));
  const before = text.slice(0, match?.index ?? 0).split('\n');
  const isData = (line: string) =>
    !/^\s*(#|\/\/|>>>)/.test(line) &&
    line
      .split(/[\s,;|]+/)
      .filter(Boolean)
      .some((cell, i, cells) => isNumber(cell) && (cells.length === 1 || isNumber(cells[i + 1] ?? '')));
  if (!match || before.some(isData) || isVocabulary(text)) {
    const lists = readListTable(name, text);
    if (lists) return lists;
    const notices: string[] = [];
    const table = readTable(name, splitTable(text, notices), keepsNumbers);
    return { tensors: table.tensors, notices: [...notices, ...table.notices] };
  }
  const start = match.index + (match[1] as string).length;
  const { tree, list } = parseLiterals(text, start);
  const reading = readNested(name, tree, tree.length(list) === 1 ? list + 1 : list, keepsNumbers);
  const title = text.slice(0, start).trim();
  if (title) reading.notices.unshift(`Skipped the text before the numbers (${inWords(title)}).`);
  return reading;
}

/** A full-width separator before a whole cell that is a number. */
const WIDE_BEFORE_NUMBER = /[，；｜] *[-+]?[.\d][-+.\de]{0,40} *([,;|，；｜\t\])]|$)/i;
const CURLY_KEY = /^[\s[]*\{\s*“/;

/** Curly and full-width marks are text, unless they plainly stand for punctuation or the text makes no sense otherwise. */
function readEitherWay(name: string, text: string): Reading {
  if (!LOOKALIKE.test(text)) return read(name, text);
  const head = text.slice(0, HEAD_CHARS);
  const lines = head.split('\n').filter((line) => /\d/.test(line));
  const wide = lines.filter((line) => WIDE_BEFORE_NUMBER.test(line));
  if (CURLY_KEY.test(head) || wide.length * 2 > lines.length) return read(name, withPlainPunctuation(text));
  try {
    return read(name, text);
  } catch (error) {
    try {
      return read(name, withPlainPunctuation(text));
    } catch {
      throw error;
    }
  }
}

/** Each cell and line takes some memory, however short it is. */
function checkSize(file: string, text: string): void {
  let [lines, cells, inWord] = [0, 0, false];
  for (let i = 0; i < text.length; i++) {
    const char = text[i] as string;
    const isSeparator =
      char === ',' || char === ';' || char === '\t' || char === '|' || (char > '\uff00' && '，；｜'.includes(char));
    if (char === '\n') lines++;
    else if (isSeparator || (char === ' ' && inWord)) cells++;
    inWord = !isSeparator && char !== ' ' && char !== '\n';
  }
  checkLimit(file, lines, MAX_TEXT_ROWS, 'lines');
  checkLimit(file, cells, MAX_TEXT_CELLS, 'cells');
}

export async function openText(input: Input, { signal }: Context): Promise<Contents> {
  const file = input.location.name;
  const text = await readTidyText(input, signal);
  checkSize(file, text);
  let reading: Reading;
  try {
    reading = readEitherWay(stemOf(input), text);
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
