// The Matmul view's side of the service: multiplies by one tensor in each scheme, and times it.

import {
  type KernelPath,
  load,
  type Quantscope,
  QuantscopeError,
  type Tensor,
  type Weights,
} from '../../core/index.js';
import { type Loaded, Loader } from '../../views/compute/loader.js';
import { type Difference, difference, hasIntegerKernel } from '../../views/compute/products.js';
import type { KeyedSource } from '../../views/compute/protocol.js';
import { answer } from '../../views/compute/service.js';
import { generated, keyed } from '../../views/compute/sources.js';
import { pauseOrAbort } from '../../views/compute/study-runner.js';
import { asMatrix } from '../../views/number-text.js';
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
  /** What was used in its place, where the rows do not fit it. */
  fallback?: string;
  /** Of the weights, as they are held for multiplying. */
  bytes: number;
  milliseconds: number;
  /** Whether the products are of integers. Otherwise the weights are decoded, and multiplied in f32. */
  integer: boolean;
}

export type Product = Timing & Difference & { error?: undefined };

export interface Products extends Pick<Loaded, 'info' | 'catalog'> {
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
        if (taken > SAMPLE_MS) await pauseOrAbort(signal);
      }
    }
    [best, spent] = [Math.min(best, sample / runs), spent + sample];
    await pauseOrAbort(signal);
  }
  return best;
}

async function activations(state: MatmulState, rows: number, columns: number, signal: AbortSignal) {
  const { inputs: distribution, spikes: outliers, spikeSize: outlierSize } = state;
  const source = generated({ distribution, rows, columns, seed: 7, outlierKind: 'columns', outliers, outlierSize });
  return (await firstRows(await new Loader().load(keyed(source), signal), rows, columns, signal)).data;
}

async function multiply(source: KeyedSource, schemes: readonly string[], state: MatmulState): Promise<Products> {
  running = new AbortController();
  const { signal } = running;
  const qs = await load();
  const tensor = await loader.load(source, signal);
  const { rows, columns: k } = asMatrix(tensor.shape);
  if (rows * k === 0 || k > MOST_VALUES) {
    const problem = `Rows must hold from 1 to ${MOST_VALUES} values to be multiplied here`;
    throw new QuantscopeError('INVALID_SHAPE', `${problem}, but the shape is [${tensor.shape.join(', ')}]`);
  }
  const m = Math.min(state.batch, Math.floor(MOST_VALUES / k));
  const n = Math.min(rows, Math.floor(MOST_VALUES / Math.max(k, m)));
  const w = await firstRows(tensor, n, k, signal);
  const x = await activations(state, m, k, signal);

  async function run(scheme: string, out: Float32Array): Promise<Timing> {
    // One row is enough to tell whether the rows fit.
    const [report] = qs.compare({ data: w.data.subarray(0, k), shape: [1, k] }, [scheme]);
    const fallback = report?.error === undefined ? report?.fallback : undefined;
    const weights = qs.prepare(qs.quantize(w, fallback ?? scheme));
    try {
      const integer = await hasIntegerKernel(weights.scheme, k);
      const milliseconds = await time(qs, x, weights, out, signal);
      return { scheme, fallback, integer, bytes: weights.byteLength, milliseconds };
    } finally {
      weights.dispose();
    }
  }

  const [exact, rough] = [new Float32Array(m * n), new Float32Array(m * n)];
  const reference = await run('fp32', exact);
  const products: Products['products'] = [];
  for (const scheme of schemes) {
    const { value, failure } = await answer(async () => ({
      ...(await run(scheme, rough)),
      ...(await difference(exact, rough, n)),
    }));
    if (failure && signal.aborted) throw new QuantscopeError(failure.code, failure.message);
    products.push(failure ? { scheme, error: failure.message } : value);
  }
  return {
    info: tensor.info,
    catalog: tensor.catalog,
    m,
    n,
    k,
    rows,
    kernels: qs.kernels,
    reference,
    products,
  };
}

export const matmulService = {
  multiply,
  stop: (): void => running.abort(),
  close(): void {
    running.abort();
    loader.close();
  },
};

export type MatmulService = typeof matmulService;
