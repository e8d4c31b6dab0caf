// Finds the tensors in nested lists and objects.
import { sizeOf } from '../../../core/arguments.js';
import { inWords, QuantscopeError } from '../../../core/errors.js';
import { MAX_NESTING, MAX_TEXT_CELLS, MAX_TEXT_NAMES, MAX_TEXT_TENSORS, quoted, someOf } from '../../limits.js';
import { overLimit, tooManyCells } from './compact.js';
import { Grid } from './grid.js';
import { checkFits, faultAt, type Parsed, plainNumber, type Reading } from './numbers.js';
import type { Header } from './rows.js';
import { readTable } from './table.js';
import { ABSENT, LIST, OBJECT, type Scalar, type Tree } from './tree.js';

const SHOWN = 5;

const numberIn = (item: Scalar | undefined): number | undefined =>
  typeof item === 'string' ? plainNumber(item.trim()) : item === null || item === undefined ? undefined : Number(item);

const toCell = (item: Scalar | undefined): string =>
  typeof item === 'string'
    ? item.trim()
    : Object.is(item, -0)
      ? '-0'
      : typeof item === 'number'
        ? String(item)
        : item === null
          ? ''
          : 'text';

function placeOf(path: readonly number[], rank: number): string {
  const [first = 0, second] = path;
  if (rank > 2) return `index [${path.join(', ')}]`;
  if (rank === 1) return `row 1, column ${first + 1}`;
  return `row ${first + 1}${second === undefined ? '' : `, column ${second + 1}`}`;
}

/** `root` is a list's items, or one node that is not a list. */
function toTensor(tree: Tree, name: string, root: Uint32Array | number): Parsed {
  const items = typeof root === 'number' ? Uint32Array.of(root) : root;
  const shape = typeof root === 'number' ? [] : [items.length];
  for (let node = items[0] ?? ABSENT; tree.kind(node) === LIST; node = tree.length(node) > 0 ? node + 1 : ABSENT) {
    shape.push(tree.length(node));
  }
  // The shape comes from the first items alone, so it is not trusted for an allocation.
  const nodes = items.reduce((sum, node) => sum + tree.next(node) - node, 0);
  const values = new Float32Array(Math.min(sizeOf(shape), nodes));
  let filled = 0;
  const path: number[] = [];
  const place = () => placeOf(path, shape.length);
  function visit(node: number, index: number): void {
    path.push(index);
    const length = shape[path.length];
    if (length === undefined) {
      const item = tree.scalar(node);
      const value = numberIn(item);
      if (value === undefined) {
        throw faultAt(
          place(),
          item === null || item === ''
            ? 'the value is missing'
            : `${typeof item === 'string' ? inWords(item) : 'a list or an object'} is not a number`,
        );
      }
      values[filled++] = checkFits(value, place);
    } else if (tree.kind(node) !== LIST) throw faultAt(place(), `expected a list of ${length}, as in the first row`);
    else if (tree.length(node) !== length) {
      path.push(Math.min(length, tree.length(node)));
      throw faultAt(place(), `this row has ${tree.length(node)} values, but the first has ${length}`);
    } else for (let i = 0, child = node + 1; i < length; i++, child = tree.next(child)) visit(child, i);
    path.pop();
  }
  items.forEach(visit);
  return { name, shape, values };
}

class Finder {
  readonly #tree: Tree;
  readonly #keepsNumbers: boolean;
  readonly #tensors: Parsed[] = [];
  readonly #notices = new Set<string>();
  /** The names of what is skipped: only the first few, and how many there are. */
  readonly #skipped = { names: [] as string[], count: 0 };

  constructor(tree: Tree, keepsNumbers: boolean) {
    this.#tree = tree;
    this.#keepsNumbers = keepsNumbers;
  }

  #add(tensor: Parsed): void {
    if (this.#tensors.push(tensor) > MAX_TEXT_TENSORS) throw overLimit(MAX_TEXT_TENSORS, 'tensors in text');
  }

  #skip(name: string): void {
    if (this.#skipped.count++ < SHOWN) this.#skipped.names.push(quoted(name));
  }

  #holdsNumbers = (node: number): boolean =>
    this.#tree.kind(node) >= LIST
      ? this.#tree.items(node).some(this.#holdsNumbers)
      : numberIn(this.#tree.scalar(node)) !== undefined;

  #isListOfNumbers = (node: number): boolean => this.#tree.kind(node) === LIST && this.#holdsNumbers(node);

  /** A list's items. JSON.stringify makes {"0": …, "1": …} of a typed array, so that is a list too. */
  #asList(node: number): Uint32Array | undefined {
    const tree = this.#tree;
    if (tree.kind(node) === LIST) return tree.items(node);
    if (tree.kind(node) !== OBJECT || tree.length(node) === 0) return undefined;
    const items = new Uint32Array(tree.length(node));
    for (const member of tree.items(node)) {
      const key = tree.nameOf(member);
      if (!/^(0|[1-9]\d*)$/.test(key) || Number(key) >= items.length || tree.kind(member) === OBJECT) return undefined;
      items[Number(key)] = member;
    }
    return items;
  }

  /** Rows with labels or a header follow the rules of a CSV file. */
  #table(name: string, grid: Grid, header?: Header): void {
    const { tensors, notices } = readTable(name, { grid, header }, this.#keepsNumbers);
    for (const tensor of tensors) this.#add(tensor);
    for (const notice of notices) this.#notices.add(notice);
  }

  /** Records are the rows of a table, unless they hold lists, such as embeddings. Then each such field is a matrix. */
  #records(name: string, records: Uint32Array): void {
    const tree = this.#tree;
    const height = records.length;
    const members = records.reduce((sum, record) => sum + tree.length(record), 0);
    const columns = new Map<string, number>();
    for (const record of records) {
      for (const member of tree.items(record)) {
        const key = tree.nameOf(member);
        if (!columns.has(key)) columns.set(key, columns.size);
        if (columns.size > MAX_TEXT_NAMES) throw overLimit(MAX_TEXT_NAMES, 'names in an object');
      }
      if (columns.size * height > 16 * members) {
        throw faultAt('row 2', 'the objects in this list do not have the same names');
      }
    }
    if (columns.size * height > MAX_TEXT_CELLS + height) throw tooManyCells();
    const cells = new Uint32Array(columns.size * height);
    records.forEach((record, row) => {
      for (const member of tree.items(record))
        cells[(columns.get(tree.nameOf(member)) as number) * height + row] = member;
    });
    const keys = [...columns.keys()];
    if (cells.some(this.#isListOfNumbers)) {
      for (const [index, key] of keys.entries()) {
        const column = cells.subarray(index * height, (index + 1) * height);
        if (column.some(this.#isListOfNumbers)) this.#list(`${name}.${key}`, column);
        else this.#skip(key);
      }
      return;
    }
    const order = someOf(keys.map((key, i) => (i < SHOWN ? quoted(key) : '')));
    this.#notices.add(`Read the objects as rows, with their fields in the order ${order}.`);
    const read = (row: number, column: number) => toCell(tree.scalar(cells[column * height + row] as number));
    const header = { width: keys.length, name: (column: number) => keys[column] };
    this.#table(name, new Grid(height, () => keys.length, read), header);
  }

  #list(name: string, items: Uint32Array): void {
    const tree = this.#tree;
    const isText = (node: number) => typeof tree.scalar(node) === 'string' && numberIn(tree.scalar(node)) === undefined;
    const isRow = (node: number) =>
      tree.kind(node) === LIST && tree.items(node).every((item) => tree.kind(item) < LIST);
    const isPair = (node: number) =>
      tree.kind(node) === LIST && tree.length(node) === 2 && isText(node + 1) && tree.kind(node + 2) === LIST;
    const first = items[0];
    if (first === undefined) this.#add(toTensor(tree, name, items));
    else if (items.every((node) => tree.kind(node) === OBJECT)) this.#records(name, items);
    // Python prints an OrderedDict as pairs.
    else if (items.every(isPair)) for (const pair of items) this.find(tree.scalar(pair + 1) as string, pair + 2);
    else if (isRow(first) && tree.items(first).some(isText) && items.every(isRow)) {
      const read = (row: number, column: number) => toCell(tree.scalar((items[row] as number) + 1 + column));
      this.#table(name, new Grid(items.length, (row) => tree.length(items[row] as number), read));
    } else this.#add(toTensor(tree, name, items));
  }

  /** `{ data, shape }` or `{ data, dims }`. */
  #shaped(name: string, members: Uint32Array): boolean {
    const tree = this.#tree;
    const named = (key: string) =>
      members.find((member) => tree.nameOf(member) === key && tree.scalar(member) !== null);
    const sizes = named('shape') ?? named('dims') ?? ABSENT;
    const list = tree.kind(sizes) === LIST && this.#asList(named('data') ?? ABSENT);
    if (!list) return false;
    const { values } = toTensor(tree, name, list);
    if (tree.length(sizes) > MAX_NESTING) throw overLimit(MAX_NESTING, 'axes');
    const shape = Array.from(tree.items(sizes), (node) => {
      const size = tree.scalar(node);
      return Number.isSafeInteger(size) && Number(size) >= 0 ? Number(size) : Number.NaN;
    });
    if (sizeOf(shape) !== values.length) {
      throw faultAt('"shape"', `[${someOf(shape.map(String), 8)}] does not hold the ${values.length} values of "data"`);
    }
    this.#add({ name, shape, values });
    for (const member of members) {
      if (!['data', 'shape', 'dims'].includes(tree.nameOf(member))) this.#skip(tree.nameOf(member));
    }
    return true;
  }

  /** The members of the outermost object are named by their keys alone. */
  find(name: string, node: number, outermost = false): void {
    const tree = this.#tree;
    const items = this.#asList(node);
    if (!items && tree.kind(node) === OBJECT) {
      const members = tree.items(node);
      if (this.#shaped(name, members)) return;
      for (const member of members) this.find(`${outermost ? '' : `${name}.`}${tree.nameOf(member)}`, member);
    } else if (outermost) {
      if (items) this.#list(name, items);
      else this.#add(toTensor(tree, name, node));
    } else if (!items?.some(this.#holdsNumbers)) this.#skip(name);
    else {
      try {
        this.#list(name, items);
      } catch (error) {
        if (!(error instanceof QuantscopeError)) throw error;
        throw new QuantscopeError(error.code, `in ${quoted(name)}, ${error.message}`);
      }
    }
  }

  reading(): Reading {
    const { names, count } = this.#skipped;
    const more = count > SHOWN ? ` and ${count - SHOWN} more` : '';
    if (count > 0) this.#notices.add(`Skipped what is not a list of numbers: ${names.join(', ')}${more}.`);
    return { tensors: this.#tensors, notices: [...this.#notices] };
  }
}

export function readNested(name: string, tree: Tree, root: number, keepsNumbers: boolean): Reading {
  const finder = new Finder(tree, keepsNumbers);
  finder.find(name, root, true);
  return finder.reading();
}
