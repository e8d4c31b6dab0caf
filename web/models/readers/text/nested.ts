// Finds the tensors in nested lists and objects.
import { sizeOf } from '../../../core/arguments.js';
import { inWords, QuantscopeError } from '../../../core/errors.js';
import { quoted, someOf } from '../../limits.js';
import type { Literal } from './literal.js';
import { checkFits, faultAt, type Parsed, plainNumber, type Reading } from './numbers.js';
import { readTable } from './table.js';

type Members = Map<string, Literal>;

const numberIn = (item: Literal | undefined): number | undefined =>
  typeof item === 'string'
    ? plainNumber(item.trim())
    : typeof item === 'number' || typeof item === 'boolean'
      ? Number(item)
      : undefined;

const holdsNumbers = (item: Literal): boolean =>
  Array.isArray(item)
    ? item.some(holdsNumbers)
    : item instanceof Map
      ? [...item.values()].some(holdsNumbers)
      : numberIn(item) !== undefined;

function placeOf(path: readonly number[], rank: number): string {
  const [first = 0, second] = path;
  if (rank > 2) return `index [${path.join(', ')}]`;
  if (rank === 1) return `row 1, column ${first + 1}`;
  return `row ${first + 1}${second === undefined ? '' : `, column ${second + 1}`}`;
}

function toTensor(name: string, root: Literal): Parsed {
  const shape: number[] = [];
  for (let item: Literal | undefined = root; Array.isArray(item); item = item[0]) shape.push(item.length);
  // The shape comes from the first items alone, so it is not trusted for an allocation.
  const values: number[] = [];
  const path: number[] = [];
  const place = () => placeOf(path, shape.length);
  function visit(item: Literal): void {
    const length = shape[path.length];
    if (length === undefined) {
      const value = numberIn(item);
      if (value === undefined) {
        throw faultAt(
          place(),
          item === null || item === ''
            ? 'the value is missing'
            : `${typeof item === 'string' ? inWords(item) : 'a list or an object'} is not a number`,
        );
      }
      values.push(checkFits(value, place));
    } else if (!Array.isArray(item)) throw faultAt(place(), `expected a list of ${length}, as in the first row`);
    else if (item.length !== length) {
      path.push(Math.min(length, item.length));
      throw faultAt(place(), `this row has ${item.length} values, but the first has ${length}`);
    } else {
      for (const [index, child] of item.entries()) {
        path.push(index);
        visit(child);
        path.pop();
      }
    }
  }
  visit(root);
  return { name, shape, values: Float32Array.from(values) };
}

/** What JSON.stringify makes of a typed array: {"0": …, "1": …}. */
const isSpread = (members: Members): boolean =>
  members.size > 0 &&
  [...members].every(
    ([key, item]) => /^(0|[1-9]\d*)$/.test(key) && Number(key) < members.size && !(item instanceof Map),
  );

const toCell = (item: Literal | undefined): string =>
  typeof item === 'string'
    ? item.trim()
    : Object.is(item, -0)
      ? '-0'
      : typeof item === 'number'
        ? String(item)
        : item == null
          ? ''
          : 'text';

class Finder implements Reading {
  readonly tensors: Parsed[] = [];
  readonly notices: string[] = [];
  readonly skipped: string[] = [];

  /** Rows with labels or a header follow the rules of a CSV file. */
  #table(name: string, rows: readonly (readonly (Literal | undefined)[])[], header?: string[]): void {
    const cells = rows.map((row, i) => ({ number: i + 1, cells: row.map(toCell) }));
    const { tensors, notices } = readTable(name, cells, { header });
    this.tensors.push(...tensors);
    this.notices.push(...notices);
  }

  /** Records are the rows of a table, unless they hold lists, such as embeddings. Then each such field is a matrix. */
  #records(name: string, records: readonly Members[]): void {
    const keys = [...new Set(records.flatMap((record) => [...record.keys()]))];
    if (keys.length * records.length > 16 * records.reduce((sum, record) => sum + record.size, 0)) {
      throw faultAt('row 2', 'the objects in this list do not have the same names');
    }
    const column = (key: string) => records.map((record) => record.get(key) ?? null);
    const lists = new Set(keys.filter((key) => column(key).some((item) => Array.isArray(item) && holdsNumbers(item))));
    if (lists.size === 0) {
      this.notices.push(`Read the objects as rows, with their fields in the order ${someOf(keys.map(quoted))}.`);
      this.#table(
        name,
        records.map((record) => keys.map((key) => record.get(key))),
        keys,
      );
      return;
    }
    for (const key of keys) {
      if (lists.has(key)) this.#list(`${name}.${key}`, column(key));
      else this.skipped.push(quoted(key));
    }
  }

  #list(name: string, items: Literal[]): void {
    const isText = (item: Literal) => typeof item === 'string' && numberIn(item) === undefined;
    const isRow = (item: Literal): item is Literal[] =>
      Array.isArray(item) && item.every((cell) => cell === null || typeof cell !== 'object');
    const isPair = (item: Literal): item is [string, Literal] =>
      Array.isArray(item) && item.length === 2 && isText(item[0] as Literal) && Array.isArray(item[1]);
    if (items.length === 0) this.tensors.push(toTensor(name, items));
    else if (items.every((item) => item instanceof Map)) this.#records(name, items);
    // Python prints an OrderedDict as pairs.
    else if (items.every(isPair)) for (const [key, item] of items) this.find(key, item);
    else if (items.every(isRow) && items[0]?.some(isText)) this.#table(name, items);
    else this.tensors.push(toTensor(name, items));
  }

  /** `{ data, shape }` or `{ data, dims }`. */
  #shaped(name: string, members: Members): boolean {
    const [data, sizes] = [members.get('data'), members.get('shape') ?? members.get('dims')];
    const list = data instanceof Map && isSpread(data) ? spread(data) : data;
    if (!Array.isArray(list) || !Array.isArray(sizes)) return false;
    const { values } = toTensor(name, list);
    const shape = sizes.map((size) => (Number.isSafeInteger(size) && Number(size) >= 0 ? Number(size) : Number.NaN));
    if (sizeOf(shape) !== values.length) {
      throw faultAt('"shape"', `[${someOf(shape.map(String), 8)}] does not hold the ${values.length} values of "data"`);
    }
    this.tensors.push({ name, shape, values });
    for (const key of members.keys()) if (!['data', 'shape', 'dims'].includes(key)) this.skipped.push(quoted(key));
    return true;
  }

  /** The members of the outermost object are named by their keys alone. */
  find(name: string, item: Literal, outermost = false): void {
    if (item instanceof Map && isSpread(item)) this.find(name, spread(item), outermost);
    else if (item instanceof Map) {
      if (this.#shaped(name, item)) return;
      for (const [key, member] of item) this.find(outermost ? key : `${name}.${key}`, member);
    } else if (outermost) {
      if (Array.isArray(item)) this.#list(name, item);
      else this.tensors.push(toTensor(name, item));
    } else if (!Array.isArray(item) || !holdsNumbers(item)) this.skipped.push(quoted(name));
    else {
      try {
        this.#list(name, item);
      } catch (error) {
        if (!(error instanceof QuantscopeError)) throw error;
        throw new QuantscopeError(error.code, `in ${quoted(name)}, ${error.message}`);
      }
    }
  }
}

const spread = (members: Members): Literal[] =>
  Array.from({ length: members.size }, (_, i) => members.get(`${i}`) ?? null);

export function readNested(name: string, root: Literal): Reading {
  const finder = new Finder();
  finder.find(name, root, true);
  const { tensors, notices, skipped } = finder;
  if (skipped.length > 0) notices.push(`Skipped what is not a list of numbers: ${someOf(skipped)}.`);
  return { tensors, notices };
}
