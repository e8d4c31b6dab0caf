// Long lists of whole numbers, kept in typed arrays. Those are outside the JavaScript heap, which may be small.
import { QuantscopeError } from '../../../core/errors.js';
import { MAX_TEXT_CELLS } from '../../limits.js';

export const overLimit = (limit: number, what: string): QuantscopeError =>
  new QuantscopeError('LIMIT_EXCEEDED', `over the limit of ${limit} ${what}`);

export const tooManyCells = (): QuantscopeError => overLimit(MAX_TEXT_CELLS, 'cells or values');

export class IndexList {
  length = 0;
  #items = new Uint32Array(16);

  push(item: number): void {
    if (this.length === this.#items.length) {
      const larger = new Uint32Array(2 * this.length);
      larger.set(this.#items);
      this.#items = larger;
    }
    this.#items[this.length++] = item;
  }

  view(): Uint32Array {
    return this.#items.subarray(0, this.length);
  }
}

/** The numbers below `count` that pass. */
export function indicesWhere(count: number, test: (index: number) => unknown): Uint32Array {
  const list = new IndexList();
  for (let index = 0; index < count; index++) if (test(index)) list.push(index);
  return list.view();
}

const LISTED = 5;

/** Like `someOf`, but it makes no text for the items that it only counts. */
export const listed = (items: Uint32Array, describe: (item: number) => string, most = LISTED): string =>
  Array.from(items.subarray(0, most), describe).join(', ') +
  (items.length > most ? ` and ${items.length - most} more` : '');
