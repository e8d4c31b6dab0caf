// The Matmul view's side of the service: multiplies by one tensor in each scheme, and times it.

import { disturb, drawValues } from '../../core/chart-data/generator.js';
import { loadToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { load, type Quantscope } from '../../core/instance.js';
import type { Weights } from '../../core/matmul/types.js';
import type { KernelPath, Tensor } from '../../core/types.js';
import { type Loaded, Loader } from '../compute/loader.js';
import type { KeyedSource } from '../compute/protocol.js';
import { pause } from '../compute/session.js';
import { asMatrix } from '../format.js';
import type { MatmulState } from './state.js';

/** The most values in the weights, the activations or the result. Larger weights give only their first rows. */
const MOST_VALUES = 2 ** 24;
/** Rows of activations between pauses. The library takes no more at once, so this costs no speed. */
const BLOCK_ROWS = 64;
/** A browser's clock is coarse, so a short product is repeated for this long. */
const SAMPLE_MS = 12;
const TIMING_MS = 70;

export interface Timing {
  scheme: string;
  /** Of the weights, as they are held for multiplying. */
  bytes: number;
  milliseconds: number;
  /** Whether the products are of integers. Otherwise the weights are decoded, and multiplied in f32. */
  integer: boolean;
}

/** analysis/difference.hpp has the contract. */
export interface Difference {
  maxError: number;
  rmse: number;
  sqnrDb?: number;
  columnStep: number;
  byColumn: Float32Array;
}

export type Product = Timing & Difference & { error?: undefined };

export interface Products {
  name?: string;
  m: number;
  n: number;
  k: number;
  /** The rows of the whole tensor, of which n were used. */
  rows: number;
  kernels: KernelPath;
  reference: Timing;
  products: (Product | { scheme: string; error: string })[];
}

const loader = new Loader();
let running = new AbortController();

async function breathe(signal: AbortSignal): Promise<void> {
  await pause();
  if (signal.aborted) throw new QuantscopeError('ABORTED', 'The work was interrupted');
}

async function firstRows(tensor: Loaded, n: number, k: number, signal: AbortSignal): Promise<Tensor> {
  const data = new Float32Array(n * k);
  let filled = 0;
  for await (const piece of tensor.pieces(signal)) {
    data.set(piece.subarray(0, data.length - filled), filled);
    filled += piece.length;
    if (filled >= data.length) break;
  }
  return { data, shape: [n, k] };
}

/** Fills `out`, and gives the milliseconds of the fastest sample. Pauses are not counted. */
async function time({ matmul }: Quantscope, x: Float32Array, weights: Weights, out: Float32Array, signal: AbortSignal) {
  const [n, k] = weights.shape;
  const m = x.length / k;
  let [best, spent] = [Number.POSITIVE_INFINITY, 0];
  while (spent < TIMING_MS) {
    let [sample, runs] = [0, 0];
    for (; sample < SAMPLE_MS; runs++) {
      for (let row = 0; row < m; row += BLOCK_ROWS) {
        const end = Math.min(m, row + BLOCK_ROWS);
        const block = { data: x.subarray(row * k, end * k), shape: [end - row, k] };
        const started = performance.now();
        matmul(block, weights, { out: out.subarray(row * n, end * n) });
        const taken = performance.now() - started;
        sample += taken;
        if (taken > SAMPLE_MS) await breathe(signal);
      }
    }
    [best, spent] = [Math.min(best, sample / runs), spent + sample];
    await breathe(signal);
  }
  return best;
}

export async function multiply(source: KeyedSource, state: MatmulState): Promise<Products> {
  running = new AbortController();
  const { signal } = running;
  const [engine, qs] = await Promise.all([loadToolsEngine(), load()]);
  const tensor = await loader.load(engine, source, signal);
  const { rows, columns: k } = asMatrix(tensor.shape);
  if (rows * k === 0 || k > MOST_VALUES) {
    const problem = `Rows must hold from 1 to ${MOST_VALUES} values to be multiplied here`;
    throw new QuantscopeError('INVALID_SHAPE', `${problem}, but the shape is [${tensor.shape.join(', ')}]`);
  }
  const m = Math.min(state.batch, Math.floor(MOST_VALUES / k));
  const n = Math.min(rows, Math.floor(MOST_VALUES / Math.max(k, m)));
  const w = await firstRows(tensor, n, k, signal);
  const x = disturb(engine, drawValues(engine, state.inputs, m * k, 7), {
    ...{ columns: k, seed: 7, shift: 0 },
    ...{ outlierKind: 'columns', outliers: state.spikes, outlierSize: state.spikeSize },
  });

  async function run(scheme: string, out: Float32Array): Promise<Timing> {
    const weights = qs.prepare(qs.quantize(w, scheme));
    try {
      const integer = engine.call((wasm) => wasm.hasIntegerKernel(weights.scheme, k));
      return { scheme, integer, bytes: weights.byteLength, milliseconds: await time(qs, x, weights, out, signal) };
    } finally {
      weights.dispose();
    }
  }

  const [exact, rough] = [new Float32Array(m * n), new Float32Array(m * n)];
  const reference = await run('fp32', exact);
  const products: Products['products'] = [];
  for (const scheme of state.schemes) {
    try {
      const timing = await run(scheme, rough);
      products.push({ ...timing, ...engine.call((wasm): Difference => wasm.difference(exact, rough, n)) });
    } catch (error) {
      if (signal.aborted) throw error;
      products.push({ scheme, error: toQuantscopeError(error).message });
    }
  }
  return { name: tensor.info?.name, m, n, k, rows, kernels: qs.kernels, reference, products };
}

export const stop = (): void => running.abort();

export function close(): void {
  stop();
  loader.close();
}
