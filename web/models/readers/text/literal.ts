// Parses JSON, Python literals and what NumPy and PyTorch print. JSON.parse takes only the first, and no NaN.
import { inWords, QuantscopeError } from '../../../core/errors.js';
import { MAX_NESTING, MAX_TEXT_NAMES, MAX_TEXT_ROWS } from '../../limits.js';
import { ELIDED, faultAt, isElision, plainNumber } from './numbers.js';
import { BOOLEAN, LIST, NULL, NUMBER, OBJECT, STRING, Tree, WORD } from './tree.js';

/** Hashes that stand as an item are a spreadsheet's, in place of a number, and start no comment. */
const SPACE = /\s*(?:(?:#(?!##+ *[,;\])])|\/\/).*\s*)?/y;
const BARE = /[^\s,;:=()[\]{}"'#]+/y;
const KEYWORD = /[a-z_]+\s*=/iy;
/** Calls whose first argument is the data. */
const WRAPPER = /^(\w+\.)*(\w*(array|tensor|matrix|dict)|parameter|constant|(b?float|u?int)\d*)$/i;
const CLOSERS: Record<string, string> = { '[': ']', '(': ')', '{': '}' };
const NULLS = ['null', 'none', 'undefined'];

/** Each method that reads a value adds it to the tree. */
class Parser {
  readonly tree: Tree;
  readonly #text: string;
  #at: number;
  #lists = 0;

  constructor(text: string, start: number) {
    this.tree = new Tree(text);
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

  #overLimit(limit: number, what: string): QuantscopeError {
    return new QuantscopeError('LIMIT_EXCEEDED', `${this.#place()}: over the limit of ${limit} ${what}`);
  }

  #match(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const [matched = ''] = pattern.exec(this.#text) ?? [];
    this.#at += matched.length;
    return matched;
  }

  /** The next character that is neither space nor a comment, or '' at the end. */
  #peek(): string {
    const char = this.#text[this.#at] ?? '';
    if (char > '#' && char <= '~' && char !== '/') return char;
    while (this.#match(SPACE));
    return this.#text[this.#at] ?? '';
  }

  #accept(char: string): boolean {
    const found = this.#peek() === char;
    if (found) this.#at += char.length;
    return found;
  }

  #string(quote: string): void {
    const start = this.#at;
    for (this.#at++; this.#text[this.#at] !== quote; this.#at += this.#text[this.#at] === '\\' ? 2 : 1) {
      if (this.#at >= this.#text.length) throw faultAt(this.#place(start), 'this quote is never closed');
    }
    this.tree.addText(STRING, start + 1, this.#at++);
  }

  /** Passes over `dtype=…` and the like, up to the next comma or the call's end. */
  #skipArgument(): void {
    for (let depth = 0, char = this.#peek(); depth > 0 || (char !== ',' && char !== ')'); char = this.#peek()) {
      if (char === '') throw this.#unexpected('")"');
      depth += '(['.includes(char) ? 1 : ')]'.includes(char) ? -1 : 0;
      this.#at++;
    }
  }

  #call(depth: number): void {
    this.#value(depth + 1);
    while (this.#accept(',') && this.#peek() !== ')') {
      if (!this.#match(KEYWORD)) throw this.#unexpected('an argument such as dtype=…');
      this.#skipArgument();
    }
    if (!this.#accept(')')) throw this.#unexpected('")"');
  }

  #object(depth: number): void {
    const { tree } = this;
    const node = tree.add(OBJECT);
    const names = new Set<string>();
    // The names "0", "1", "2", … of a typed array are too many to keep, so they are counted.
    let [length, counted] = [0, 0];
    for (; !this.#accept('}'); length++) {
      const char = this.#peek();
      const start = this.#at;
      if (char === '"' || char === "'") this.#string(char);
      else tree.addText(WORD, start, start + this.#match(BARE).length);
      const key = tree.nameOf(tree.end);
      if (!this.#accept(':')) throw this.#unexpected('a name and ":"');
      const index = /^(0|[1-9]\d*)$/.test(key) ? Number(key) : Number.NaN;
      if (index < counted || names.has(key)) throw faultAt(this.#place(start), `the name ${inWords(key)} occurs twice`);
      if (index === counted) counted++;
      else if (names.add(key).size > MAX_TEXT_NAMES) throw this.#overLimit(MAX_TEXT_NAMES, 'names in an object');
      this.#value(depth);
      if (!this.#accept(',') && this.#peek() !== '}') throw this.#unexpected('"," or "}"');
    }
    tree.close(node, length);
  }

  /** Items are parted by commas, or by spaces as NumPy prints them. A semicolon ends a row, as in MATLAB. */
  list(closer: string, depth: number): number {
    const { tree } = this;
    const node = tree.add(LIST);
    let [rows, rowStart, length, rowEnded] = [0, tree.end, 0, false];
    const endRow = () => {
      if (length > 1) tree.wrap(rowStart, length);
      [rows, rowStart, length, rowEnded] = [rows + 1, tree.end, 0, false];
    };
    const seen = { comma: false, tightComma: false, space: false, semicolon: false };
    while (!this.#accept(closer)) {
      if (rowEnded) endRow();
      const item = tree.end;
      this.#value(depth);
      length++;
      const needsSpace = tree.kind(item) !== NULL && tree.kind(item) < LIST;
      const end = this.#at;
      if (this.#accept(';')) {
        seen.semicolon = true;
        rowEnded = closer !== '';
      } else if (this.#accept(',')) {
        seen[/^\d,\d/.test(this.#text.slice(end - 1, end + 2)) ? 'tightComma' : 'comma'] = true;
      } else if (this.#peek() !== closer) {
        if (this.#peek() === '' || (this.#at === end && needsSpace))
          throw this.#unexpected(`"," or "${closer || '['}"`);
        seen.space ||= needsSpace;
      }
      if ((seen.space && (seen.comma || seen.tightComma)) || (seen.tightComma && seen.semicolon)) {
        throw faultAt(
          this.#place(end),
          'the separators are mixed, so a comma may be a decimal mark. Use ", " between values and "." within them',
        );
      }
    }
    if (rows > 0) endRow();
    tree.close(node, rows || length);
    return node;
  }

  #value(depth: number): unknown {
    const char = this.#peek();
    const start = this.#at;
    if (char === '"' || char === "'") return this.#string(char);
    const closer = CLOSERS[char];
    if (depth > MAX_NESTING || (closer && (depth === MAX_NESTING || ++this.#lists > MAX_TEXT_ROWS))) {
      throw depth < MAX_NESTING
        ? this.#overLimit(MAX_TEXT_ROWS, 'lists')
        : this.#overLimit(MAX_NESTING, 'levels of nesting');
    }
    if (closer) {
      this.#at++;
      const isObject = char === '{' && !/^\s*(\{|[-+\d.][^:,]*[,}])/.test(this.#text.slice(this.#at, this.#at + 80));
      return isObject ? this.#object(depth + 1) : this.list(closer, depth + 1);
    }
    const word = this.#match(BARE);
    if (word === '') throw this.#unexpected('a value');
    if (isElision(word)) throw faultAt(this.#place(start), ELIDED);
    const number = plainNumber(word);
    if (number !== undefined) return this.tree.add(NUMBER, number);
    if (WRAPPER.test(word) && this.#accept('(')) return this.#call(depth);
    const constant = word.length < 10 ? word.toLowerCase() : '';
    if (constant === 'true' || constant === 'false') return this.tree.add(BOOLEAN, Number(constant === 'true'));
    return NULLS.includes(constant) ? this.tree.add(NULL) : this.tree.addText(WORD, start, start + word.length);
  }
}

/** The list of the values from `start` to the end of the text: one, or one on each line as in JSON Lines. */
export function parseLiterals(text: string, start: number): { tree: Tree; list: number } {
  const parser = new Parser(text, start);
  return { list: parser.list('', 0), tree: parser.tree };
}

function toPlain(tree: Tree, node: number): unknown {
  if (tree.kind(node) < LIST) return tree.scalar(node);
  if (tree.kind(node) === LIST) return Array.from(tree.items(node), (item) => toPlain(tree, item));
  return Object.fromEntries(Array.from(tree.items(node), (member) => [tree.nameOf(member), toPlain(tree, member)]));
}

export function parseLooseJson(text: string): unknown {
  const { tree, list } = parseLiterals(text, 0);
  if (tree.length(list) !== 1)
    throw faultAt('row 1, column 1 of the text', `expected one value, but found ${tree.length(list)}`);
  return toPlain(tree, list + 1);
}
