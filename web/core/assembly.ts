// The pieces that an encoder gives, and the arrays that they add up to.
import type { Layout } from './schemes.js';
import type { Packed } from './types.js';

/** The arrays of a Packed. */
export const ARRAYS = ['data', 'scales', 'zeroPoints', 'offsets', 'widths'] as const;

/** A piece that outlives the next call into wasm, which ends the views that an encoder's `drain` gives. */
export const copyPiece = (views: Packed): Packed => ({
  ...views,
  ...Object.fromEntries(ARRAYS.flatMap((key) => (views[key] ? [[key, views[key].slice()]] : []))),
});

/** Joins an encoder's pieces into the arrays of the result. */
export class Assembly {
  readonly packed: Packed;
  readonly #filled = { data: 0, scales: 0, zeroPoints: 0, offsets: 0, widths: 0 };

  /** `data` is where the codes go. It is replaced if they outgrow it. */
  constructor(layout: Layout, data: Uint8Array = new Uint8Array()) {
    this.packed = { data };
    if (layout.scales > 0) this.packed.scales = new Float32Array(layout.scales);
    if (layout.zeroPoints > 0) this.packed.zeroPoints = new Int32Array(layout.zeroPoints);
    if (layout.offsets > 0) this.packed.offsets = new Float32Array(layout.offsets);
    if (layout.widths > 0) this.packed.widths = new Uint8Array(layout.widths);
  }

  add(piece: Packed): void {
    const needed = this.#filled.data + piece.data.length;
    if (needed > this.packed.data.length) {
      // Doubling a very large array could pass the longest that the runtime allows, though the codes would fit.
      const grown = new Uint8Array(Math.max(needed, Math.min(2 * this.packed.data.length, needed + 2 ** 28)));
      grown.set(this.packed.data);
      this.packed.data = grown;
    }
    for (const key of ARRAYS) {
      const items = piece[key];
      if (!items) continue;
      this.packed[key]?.set(items, this.#filled[key]);
      this.#filled[key] += items.length;
    }
    if (piece.globalScale !== undefined) this.packed.globalScale = piece.globalScale;
  }

  finish(): Packed {
    const { data } = this.packed;
    return { ...this.packed, data: data.length > this.#filled.data ? data.slice(0, this.#filled.data) : data };
  }
}
