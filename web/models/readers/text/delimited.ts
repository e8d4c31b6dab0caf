// Finds the separator of a table in text, and cuts it into cells.
import Papa from 'papaparse';
import { inWords } from '../../../core/errors.js';
import { faultAt, isNumber } from './numbers.js';
import type { Row } from './rows.js';

/** In order of preference: a tab or a semicolon is rarely anything else, but a comma may be a decimal mark. */
const SEPARATORS = ['\t', ';', '|', ','];
const SPACES = ' ';
const SAMPLE_LINES = 100;
const SAMPLE_CHARS = 2000;

/** Without the quotes that a space before them hid from the parser, or that keep a spreadsheet from reading a number. */
const unwrap = (cell: string): string =>
  /^['"=]/.test(cell) ? cell.replace(/^=?"(.*)"$|^'(.*?)'?$/, '$1$2').trim() : cell;

/** A narrow or no-break space may group a number's digits, so it does not part it. */
const WORDS = /"[^"]{0,999}"(?=\s|$)|(?:\S|(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d)))+/g;

function cellsOf(text: string, separator: string, strict: boolean): string[][] {
  if (separator === SPACES) return text.split('\n').map((line) => (line.match(WORDS) ?? []).map(unwrap));
  const config = { delimiter: separator, newline: '\n' } as const;
  let { data, errors } = Papa.parse<string[]>(text, config);
  const [error] = errors;
  // Tab-separated files are often written with no quoting, so that a quote is an ordinary character.
  if (error && (separator === '\t' || !strict)) data = Papa.parse<string[]>(text, { ...config, fastMode: true }).data;
  else if (error) {
    const row = error.row ?? 0;
    const column = (data[row] ?? []).findIndex((cell) => /["\n]/.test(cell));
    throw faultAt(
      `row ${row + 1}, column ${column < 0 ? (data[row]?.length ?? 1) : column + 1}`,
      'a quote is not closed where the cell ends',
    );
  }
  return data.map((cells) => cells.map((cell) => unwrap(cell.trim())));
}

/** Such as "5;2" or "1.5 2.5": the sign of a wrong separator. */
function isNumbersJoined(cell: string): boolean {
  const pieces = cell.split(/[\s,;|]+/).filter(Boolean);
  return !isNumber(cell) && pieces.length > 0 && pieces.every(isNumber);
}

const fits = (cells: readonly string[]): boolean => cells.some(isNumber) && !cells.some(isNumbersJoined);

function guessSeparator(lines: readonly string[]): string {
  const split = (separator: string) => lines.map((line) => cellsOf(line, separator, false)[0] ?? []);
  const spaced = split(SPACES).map((cells) => fits(cells) && cells.filter(isNumber).length > cells.length / 2);
  const scores = SEPARATORS.map((separator) => {
    const rows = split(separator);
    // Tabs mixed with spaces are just white space.
    if (separator === '\t' && rows.some((cells, i) => spaced[i] && cells.some(isNumbersJoined))) return 0;
    // A line such as ", 0.5" has a comma as its label.
    const good = rows.map((cells) => cells.length > (cells[0] === '' ? 2 : 1) && fits(cells));
    const count = good.filter(Boolean).length;
    return count >= spaced.filter((isGood, i) => isGood && !good[i]).length ? count : 0;
  });
  const best = Math.max(...scores);
  return SEPARATORS.find((_, i) => (scores[i] as number) > best / 2) ?? SPACES;
}

/** Lines such as "1,5" are two whole numbers or one with a decimal comma. */
function settleCommas(all: readonly string[], notices: string[]): string {
  const first = all.findIndex((line) => /^\s*[-+]?\d/.test(line));
  const lines = all
    .map((line, i) => ({ row: i + 1, text: line.trim() }))
    .filter(({ text, row }) => text && row > first);
  const pair = lines.find(({ text }) => text.includes(','));
  if (!pair) return ',';
  const ambiguous = (row: number, text: string) =>
    faultAt(
      `row ${row}, column 1`,
      `${inWords(text)} may hold decimal commas. Put "sep=;" on the first line if it does, or else "sep=,"`,
    );
  if (lines.every(({ text }) => /^[-+]?\d+,\d+(, +[-+]?\d+,\d+)+$/.test(text))) throw ambiguous(pair.row, pair.text);
  if (!lines.every(({ text }) => /^[-+]?(\d+|\d{1,3}(\.\d{3})+(?=,))(,\d+(e[-+]?\d+)?)?$/i.test(text))) return ',';
  const heading = all.slice(0, first).findLast((line) => line.trim() !== '');
  if (heading?.includes(',') || lines.some(({ text }) => text.includes('.'))) return ',';
  // No whole number is written as 05 or as -0.
  if (lines.some(({ text }) => /^-0,|,0\d/.test(text))) {
    notices.push(
      `Read ${inWords(pair.text)} in row ${pair.row}, and the others like it, as one number with a decimal comma.`,
    );
    return ';';
  }
  const single = lines.find(({ text }) => !text.includes(','));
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

/** Rows are numbered as a spreadsheet would show them. */
export function splitTable(text: string): { rows: Row[]; separator: string; notices: string[] } {
  const notices: string[] = [];
  const [declaration = '', declared] = /^"?sep=([^"\n])"?[,;\t]* *(?=\n)/i.exec(text) ?? [];
  // A comment may hold a stray quote.
  const body = text.slice(declaration.length).replace(/^(?:# |\/\/|% ).*/gm, (line) => line.replaceAll('"', "'"));
  let separator = declared;
  if (!separator) {
    const lines = body.split('\n');
    const filled = lines.filter((line) => /\d|nan|inf/i.test(line) && !/^(# |\/\/|% )/.test(line));
    const step = Math.ceil(filled.length / SAMPLE_LINES);
    separator = guessSeparator(filled.filter((_, i) => i % step === 0).map((line) => line.slice(0, SAMPLE_CHARS)));
    if (separator === ',') separator = settleCommas(lines, notices);
  }
  const rows = cellsOf(body, separator, true).map((cells, i) => ({ number: i + 1, cells }));
  return { rows, separator, notices };
}
