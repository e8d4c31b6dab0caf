// What the views' wasm can say about matrix products, and the public API cannot.
import { loadToolsEngine } from '../../core/engine/tools-engine.js';

/** analysis/difference.hpp has the contract. */
export interface Difference {
  maxError: number;
  rmse: number;
  sqnrDb?: number;
  columnStep: number;
  byColumn: Float32Array;
}

/** How far one product, with `columns` values in a row, is from another. */
export const difference = async (exact: Float32Array, rough: Float32Array, columns: number): Promise<Difference> =>
  (await loadToolsEngine()).call((wasm) => wasm.difference(exact, rough, columns));

/** Whether weights in this scheme, with rows of `k` values, are multiplied as integers. */
export const hasIntegerKernel = async (scheme: string, k: number): Promise<boolean> =>
  (await loadToolsEngine()).call((wasm) => wasm.hasIntegerKernel(scheme, k));
