// Parses JSON, Python literals and what NumPy and PyTorch print. JSON.parse takes only the first, and no NaN.
import { inWords, QuantscopeError } from '../../../core/errors.js';
import { MAX_NESTING, MAX_TEXT_ROWS } from '../../limits.js';
import { ELIDED, faultAt, isElision, plainNumber } from './numbers.js';

/** A word that is neither a number nor a constant is a string. */
export type Literal = number | string | boolean | null | Literal[] | Map<string, Literal>;

const SPACE = /\s*(?:(?:#|\/\/).*\s*)?/y;
const WORD = /[^\s,;:=()[\]{}"'#]+/y;
const KEYWORD = /[a-z_]+\s*=/iy;
/** Calls whose first argument is the data. */
const WRAPPER = /^(\w+\.)*(\w*(array|tensor|matrix|dict)|parameter|constant|(b?float|u?int)\d*)$/i;
const CLOSERS: Record<string, string> = { '[': ']', '(': ')', '{': '}' };
const CONSTANTS = new Map<string, Literal>([
  ['true', true],
  ['false', false],
  ['null', null],
  ['none', null],
  ['undefined', null],
]);

class Parser {
  readonly #text: string;
  #at: number;
  #lists = 0;

  constructor(text: string, start: number) {
    this.#text = text;
    this.#at = start;
  }

  #place(at = this.#at): string {
    let [row, start] = [1, 0];
    for (let end = this.#text.indexOf('\n'); end >= 0 && end < at; end = this.#text.indexOf('\n', start)) {
      [row, start] = [row + 1, end + 1];
    }
    return `row ${row}, column ${at - start + 1} of the text`;
  }

  #unexpected(wanted: string): QuantscopeError {
    const found = this.#text.slice(this.#at, this.#at + 20).split('\n')[0];
    return faultAt(
      this.#place(),
      `expected ${wanted}, but ${found ? `found ${inWords(found)}` : 'the text is truncated'}`,
    );
  }

  #match(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const [matched = ''] = pattern.exec(this.#text) ?? [];
    this.#at += matched.length;
    return matched;
  }

  /** The next character that is neither space nor a comment, or '' at the end. */
  #peek(): string {
    while (this.#match(SPACE));
    return this.#text[this.#at] ?? '';
  }

  #accept(char: string): boolean {
    const found = this.#peek() === char;
    if (found) this.#at += char.length;
    return found;
  }

  #string(quote: string): string {
    const start = this.#at;
    for (this.#at++; this.#text[this.#at] !== quote; this.#at += this.#text[this.#at] === '\\' ? 2 : 1) {
      if (this.#at >= this.#text.length) throw faultAt(this.#place(start), 'this quote is never closed');
    }
    const inner = this.#text.slice(start + 1, this.#at++);
    try {
      return JSON.parse(`"${inner}"`);
    } catch {
      return inner;
    }
  }

  /** Passes over `dtype=…` and the like, up to the next comma or the call's end. */
  #skipArgument(): void {
    for (let depth = 0, char = this.#peek(); depth > 0 || (char !== ',' && char !== ')'); char = this.#peek()) {
      if (char === '') throw this.#unexpected('")"');
      depth += '(['.includes(char) ? 1 : ')]'.includes(char) ? -1 : 0;
      this.#at++;
    }
  }

  #call(depth: number): Literal {
    const data = this.#value(depth + 1);
    while (this.#accept(',') && this.#peek() !== ')') {
      if (!this.#match(KEYWORD)) throw this.#unexpected('an argument such as dtype=…');
      this.#skipArgument();
    }
    if (!this.#accept(')')) throw this.#unexpected('")"');
    return data;
  }

  #object(depth: number): Literal {
    const members = new Map<string, Literal>();
    while (!this.#accept('}')) {
      const char = this.#peek();
      const start = this.#at;
      const key = char === '"' || char === "'" ? this.#string(char) : this.#match(WORD);
      if (!this.#accept(':')) throw this.#unexpected('a name and ":"');
      if (members.has(key)) throw faultAt(this.#place(start), `the name ${inWords(key)} occurs twice`);
      members.set(key, this.#value(depth));
      if (!this.#accept(',') && this.#peek() !== '}') throw this.#unexpected('"," or "}"');
    }
    return members;
  }

  /** Items are parted by commas, or by spaces as NumPy prints them. A semicolon ends a row, as in MATLAB. */
  list(closer: string, depth: number): Literal[] {
    const rows: Literal[][] = [];
    let items: Literal[] = [];
    const seen = { comma: false, tightComma: false, space: false, semicolon: false };
    while (!this.#accept(closer)) {
      const item = this.#value(depth);
      items.push(item);
      const end = this.#at;
      if (this.#accept(';')) {
        seen.semicolon = true;
        rows.push(items);
        items = [];
      } else if (this.#accept(',')) {
        seen[/^\d,\d/.test(this.#text.slice(end - 1, end + 2)) ? 'tightComma' : 'comma'] = true;
      } else if (this.#peek() !== closer) {
        if (this.#peek() === '' || (this.#at === end && typeof item !== 'object'))
          throw this.#unexpected(`"," or "${closer || '['}"`);
        seen.space ||= typeof item !== 'object';
      }
      if ((seen.space && (seen.comma || seen.tightComma)) || (seen.tightComma && seen.semicolon)) {
        throw faultAt(
          this.#place(end),
          'the separators are mixed, so a comma may be a decimal mark. Use ", " between values and "." within them',
        );
      }
    }
    if (items.length > 0) rows.push(items);
    return rows.length > 1 && closer ? rows.map((row) => (row.length === 1 ? (row[0] as Literal) : row)) : rows.flat();
  }

  #value(depth: number): Literal {
    const char = this.#peek();
    const start = this.#at;
    if (char === '"' || char === "'") return this.#string(char);
    const closer = CLOSERS[char];
    if (depth > MAX_NESTING || (closer && (depth === MAX_NESTING || ++this.#lists > MAX_TEXT_ROWS))) {
      const limit = depth < MAX_NESTING ? `${MAX_TEXT_ROWS} lists` : `${MAX_NESTING} levels of nesting`;
      throw new QuantscopeError('LIMIT_EXCEEDED', `${this.#place()}: over the limit of ${limit}`);
    }
    if (closer) {
      this.#at++;
      const isObject = char === '{' && !/^\s*(\{|[-+\d.][^:,]*[,}])/.test(this.#text.slice(this.#at, this.#at + 80));
      return isObject ? this.#object(depth + 1) : this.list(closer, depth + 1);
    }
    const word = this.#match(WORD);
    if (word === '') throw this.#unexpected('a value');
    if (isElision(word)) throw faultAt(this.#place(start), ELIDED);
    const number = plainNumber(word);
    if (number !== undefined) return number;
    if (WRAPPER.test(word) && this.#accept('(')) return this.#call(depth);
    const constant = CONSTANTS.get(word.toLowerCase());
    return constant === undefined ? word : constant;
  }
}

/** The values from `start` to the end of the text: one, or one on each line as in JSON Lines. */
export const parseLiterals = (text: string, start: number): Literal[] => new Parser(text, start).list('', 0);

const toPlain = (item: Literal): unknown =>
  item instanceof Map
    ? Object.fromEntries([...item].map(([key, member]) => [key, toPlain(member)]))
    : Array.isArray(item)
      ? item.map(toPlain)
      : item;

export function parseLooseJson(text: string): unknown {
  const literals = parseLiterals(text, 0);
  if (literals.length !== 1)
    throw faultAt('row 1, column 1 of the text', `expected one value, but found ${literals.length}`);
  return toPlain(literals[0] as Literal);
}
