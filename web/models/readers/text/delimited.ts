// Finds the separator of a table in text, and cuts it into cells.
import { inWords } from '../../../core/errors.js';
import { COMMENT, cut, linesOf, SPACES } from './cut.js';
import { faultAt, isNumber } from './numbers.js';
import type { Table } from './table.js';
import { findDeclared, mendTokens } from './vocabulary.js';

/** In order of preference: a tab or a semicolon is rarely anything else, but a comma may be a decimal mark. */
export const SEPARATORS = ['\t', ';', '|', ','];
const SAMPLE_LINES = 100;
const SAMPLE_CHARS = 2000;

function cellsOf(line: string, separator: string): string[] {
  const grid = cut(line, separator);
  return Array.from({ length: grid.length(0) }, (_, column) => grid.cell(0, column));
}

/** Such as "5;2" or "1.5 2.5": the sign of a wrong separator. */
function isNumbersJoined(cell: string): boolean {
  const pieces = cell.split(/[\s,;|]+/).filter(Boolean);
  return !isNumber(cell) && pieces.length > 0 && pieces.every(isNumber);
}

const fits = (cells: readonly string[]): boolean => cells.some(isNumber) && !cells.some(isNumbersJoined);

function guessSeparator(lines: readonly string[]): string {
  const split = (separator: string) => lines.map((line) => cellsOf(line, separator));
  const spaced = split(SPACES).map((cells) => fits(cells) && cells.filter(isNumber).length > cells.length / 2);
  const pairs = split(SPACES).map((cells) => cells.length === 2 && !isNumber(cells[0] as string) && fits(cells));
  const scores = SEPARATORS.map((separator) => {
    const rows = split(separator);
    // Tabs mixed with spaces are just white space.
    if (separator === '\t' && rows.some((cells, i) => spaced[i] && cells.some(isNumbersJoined))) return 0;
    // A line such as ", 0.5" has a comma as its label.
    const good = rows.map((cells) => cells.length > (cells[0] === '' ? 2 : 1) && fits(cells));
    const count = good.filter(Boolean).length;
    // Among lines of one word and one number, a few words may end in the separator.
    const arePairs = good.every((isGood, i) => !isGood || pairs[i]);
    if (arePairs && pairs.filter(Boolean).length > 2 * count) return 0;
    return count >= spaced.filter((isGood, i) => isGood && !good[i]).length ? count : 0;
  });
  const best = Math.max(...scores);
  return SEPARATORS.find((_, i) => (scores[i] as number) > best / 2) ?? SPACES;
}

interface Line {
  row: number;
  text: string;
}

/** Lines such as "1,5" are two whole numbers or one with a decimal comma. */
function settleCommas(all: string, notices: string[]): string {
  const start = /^[^\S\n]*[-+]?\d/m.exec(all)?.index ?? 0;
  const above = all.slice(0, start).trimEnd();
  const heading = above === '' ? undefined : above.slice(above.lastIndexOf('\n') + 1);
  /** The first line that passes, of those from the first number on. */
  function find(test: (text: string) => boolean): Line | undefined {
    let [row, at] = [0, 0];
    for (const line of linesOf(all)) {
      const text = line.trim();
      row++;
      if (at >= start && text && test(text)) return { row, text };
      at += line.length + 1;
    }
    return undefined;
  }
  const pair = find((text) => text.includes(','));
  if (!pair) return ',';
  const ambiguous = (row: number, text: string) =>
    faultAt(
      `row ${row}, column 1`,
      `${inWords(text)} may hold decimal commas. Put "sep=;" on the first line if it does, or else "sep=,"`,
    );
  if (!find((text) => !/^[-+]?\d+,\d+((, +[-+]?\d+,\d+){1,99}$|(, +[-+]?\d+,\d+){100})/.test(text)))
    throw ambiguous(pair.row, pair.text);
  if (find((text) => !/^[-+]?\d+(,\d+(e[-+]?\d+)?)?$/i.test(text)) || heading?.includes(',')) return ',';
  // No whole number is written as 05 or as -0.
  if (find((text) => /^-0,|,0\d/.test(text))) {
    notices.push(
      `Read ${inWords(pair.text)} in row ${pair.row}, and the others like it, as one number with a decimal comma.`,
    );
    return ';';
  }
  const single = find((text) => !text.includes(','));
  if (single) {
    throw faultAt(
      `row ${single.row}, column 2`,
      `the value is missing. If ${inWords(pair.text)} is one number with a decimal comma, put "sep=;" on the first line`,
    );
  }
  if (heading !== undefined && !/\s/.test(heading.trim())) throw ambiguous(pair.row, pair.text);
  notices.push(
    `Read ${inWords(pair.text)} in row ${pair.row} as two numbers. If it has a decimal comma, put "sep=;" on the first line.`,
  );
  return ',';
}

/** The starts of some lines that may hold numbers, from all over the text. */
function sampleLines(text: string): string[] {
  const isFilled = (line: string) => /\d|nan|inf/i.test(line) && !COMMENT.test(line);
  let count = 0;
  for (const line of linesOf(text)) if (isFilled(line)) count++;
  const step = Math.ceil(count / SAMPLE_LINES);
  const sample: string[] = [];
  count = 0;
  for (const line of linesOf(text))
    if (isFilled(line) && count++ % step === 0) sample.push(line.slice(0, SAMPLE_CHARS));
  // word2vec's header has a space, even above rows with tabs.
  const hasHeader = /^\d+ \d+ *$/.test(sample[0] ?? '') && sample.some((line) => /^[^\t\d]*\p{L}[^\t]*\t/u.test(line));
  return sample.slice(Number(hasHeader));
}

export function splitTable(text: string, notices: string[]): Table {
  const [declaration = '', blank = '', named] = /^(\n?)"?sep=([^"\n])"?[,;\t]* *(?=\n)/i.exec(text) ?? [];
  const body = blank + text.slice(declaration.length);
  let separator = named ?? guessSeparator(sampleLines(body));
  if (!named && separator === ',') separator = settleCommas(body, notices);
  const grid = cut(body, separator, notices);
  const declared = findDeclared(body, grid);
  return { grid: separator === SPACES ? mendTokens(body, grid, declared, notices) : grid, separator, declared };
}
