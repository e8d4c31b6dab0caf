// Cuts text into cells. Papa Parse could, but it makes a string of each, and takes every quote for the start of one.
import { MAX_TEXT_CELLS, MAX_TEXT_ROWS } from '../../limits.js';
import { IndexList, listed, tooManyCells } from './compact.js';
import { Grid, placeOf } from './grid.js';
import { faultAt, isNumber } from './numbers.js';

/** The separator that stands for any white space. */
export const SPACES = ' ';
export const COMMENT = /^(# |\/\/|% )/;

/** A narrow or no-break space may group a number's digits, so it does not part it. */
const WORD = /"[^"]{0,999}"(?=\s|$)|\S+(?:(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))\S+){0,999}/g;
const QUOTES = '"“”＂';
const COMPARED_CELLS = 10_000;

function lineEnd(text: string, from: number): number {
  const end = text.indexOf('\n', from);
  return end < 0 ? text.length : end;
}

export function* linesOf(text: string): Generator<string> {
  for (let start = 0, end = 0; start <= text.length; start = end + 1) {
    end = lineEnd(text, start);
    yield text.slice(start, end);
  }
}

/** Without its quotes, and without those that keep a spreadsheet from reading a number. */
function unwrap(written: string): string {
  let cell = written.trim();
  if (cell.length > 1 && QUOTES.includes(cell[0] as string) && QUOTES.includes(cell.at(-1) as string))
    cell = cell.slice(1, -1).trim();
  else if (cell[0] !== "'" && cell[0] !== '=') return cell;
  return cell.replace(/^="+([^"]*)"+$|^"+([^"]*)"+$|^'(.*?)'?$/, '$1$2$3').trim();
}

/** Where cells end. One character parts each from the next, and any more is white space. */
class Cuts {
  readonly #ends = new IndexList();
  readonly #starts = new IndexList();
  row = -1;

  startRow(): void {
    this.#starts.push(this.#ends.length);
    this.row++;
  }

  endCell(at: number): void {
    if (this.#ends.length > MAX_TEXT_CELLS + MAX_TEXT_ROWS) throw tooManyCells();
    this.#ends.push(at);
  }

  toGrid(text: string): Grid {
    const [ends, starts] = [this.#ends.view(), this.#starts.view()];
    const lengthOf = (row: number) => (starts[row + 1] ?? ends.length) - (starts[row] as number);
    return new Grid(starts.length, lengthOf, (row, column) => {
      const at = (starts[row] as number) + column;
      return unwrap(text.slice(at === 0 ? 0 : (ends[at - 1] as number) + 1, ends[at]));
    });
  }
}

function cutAtSpaces(text: string): Grid {
  const cuts = new Cuts();
  let start = 0;
  for (const line of linesOf(text)) {
    cuts.startRow();
    for (WORD.lastIndex = 0; WORD.test(line); ) cuts.endCell(start + WORD.lastIndex);
    start += line.length + 1;
  }
  return cuts.toGrid(text);
}

/** The end of the cell that the quote at `start` opens, or -1 if no quote closes it there. */
function quotedEnd(text: string, start: number, separator: string): number {
  let end = text.indexOf('"', start + 1);
  while (end >= 0 && text[end + 1] === '"') end = text.indexOf('"', end + 2);
  if (end < 0) return -1;
  for (end++; end < text.length && text[end] !== separator && text[end] !== '\n'; end++) {
    if (/\S/.test(text[end] as string)) return -1;
  }
  return end;
}

/** One number, or a list that starts with two. */
const holdsNumbers = (cell: string): boolean =>
  isNumber(cell.trim()) || /^ *[[(]? *[-+]?[.\d][-+.\de]{0,40}[,;| ]+[-+]?[.\d]/i.test(cell);

/**
 * Whether the quotes at `start` and before `end`, on different lines, are each part of a label in a row of its own, as
 * in a vocabulary. The two lines then have the same columns, which the halves of one row do not.
 */
function joinsRows(text: string, start: number, end: number, separator: string): boolean {
  const [first, last] = [start, end - 1].map((at) => {
    const from = text.lastIndexOf('\n', at) + 1;
    const cells = text.slice(from, lineEnd(text, at)).split(separator, COMPARED_CELLS);
    return { cells, column: text.slice(from, at).split(separator, COMPARED_CELLS).length };
  });
  if (!first || !last || first.column !== last.column || first.cells.length !== last.cells.length) return false;
  return first.cells.some((cell, i) => holdsNumbers(cell) && holdsNumbers(last.cells[i] as string));
}

function holdsRow(cell: string, separator: string): boolean {
  for (const line of linesOf(cell)) {
    const cells = line.split(separator, COMPARED_CELLS);
    if (cells.length > 1 && cells.some((piece) => isNumber(piece.trim()))) return true;
  }
  return false;
}

function cutAtSeparator(text: string, separator: string, notices?: string[]): Grid {
  const cuts = new Cuts();
  const [apart, joined] = [new IndexList(), new IndexList()];
  const code = separator.charCodeAt(0);
  for (let at = 0; at <= text.length; ) {
    cuts.startRow();
    // A comment may hold a stray quote.
    const isComment = COMMENT.test(text.slice(at, at + 2));
    for (let column = 0, stop = lineEnd(text, at); at <= stop; column++, at++) {
      if (text[at] === '"' && !isComment) {
        const end = quotedEnd(text, at, separator);
        if (end < 0) {
          // Tab-separated files are often written with no quoting, so that a quote is an ordinary character.
          if (notices && separator !== '\t') {
            throw faultAt(placeOf(cuts.row, column), 'a quote is not closed where the cell ends');
          }
        } else if (end <= stop) at = end;
        else if (joinsRows(text, at, end, separator)) apart.push(cuts.row);
        else {
          if (holdsRow(text.slice(at, end), separator)) joined.push(cuts.row);
          [at, stop] = [end, lineEnd(text, end)];
        }
      }
      while (at < stop && text.charCodeAt(at) !== code) at++;
      cuts.endCell(at);
    }
  }
  const rows = (list: IndexList) => listed(list.view(), (row) => `${row + 1}`);
  if (apart.length > 0) {
    notices?.push(`Read the quote in row ${rows(apart)} as text, not as the start of a cell of several lines.`);
  }
  if (joined.length > 0) {
    notices?.push(`Read the lines between the quotes in row ${rows(joined)} as one cell, though they hold numbers.`);
  }
  return cuts.toGrid(text);
}

/** Rows are those that a spreadsheet would show. Without `notices` this is a trial, which no stray quote fails. */
export const cut = (text: string, separator: string, notices?: string[]): Grid =>
  separator === SPACES ? cutAtSpaces(text) : cutAtSeparator(text, separator, notices);
