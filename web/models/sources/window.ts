// Many small reads that mostly follow each other, in few requests.
import type { Location } from './location.js';
import { readBytes } from './read.js';

const [LEAST_BYTES, MOST_BYTES] = [2 ** 16, 2 ** 22];

export class FileWindow {
  readonly #location: Location;
  readonly #signal?: AbortSignal;
  #bytes: Uint8Array = new Uint8Array();
  #offset = 0;

  constructor(location: Location, signal?: AbortSignal) {
    this.#location = location;
    this.#signal = signal;
  }

  /** The bytes stay valid, and must not be changed. The window grows while the reads go on from its end. */
  async read(offset: number, length: number): Promise<Uint8Array> {
    const end = this.#offset + this.#bytes.length;
    if (offset < this.#offset || offset + length > end) {
      const grown = offset >= this.#offset && offset <= end ? Math.min(2 * this.#bytes.length, MOST_BYTES) : 0;
      const ahead = Math.min(Math.max(grown, LEAST_BYTES), this.#location.size - offset);
      this.#bytes = await readBytes(this.#location, offset, Math.max(ahead, length), this.#signal);
      this.#offset = offset;
    }
    return this.#bytes.subarray(offset - this.#offset, offset - this.#offset + length);
  }
}
