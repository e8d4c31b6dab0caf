// Multiplying by prepared weights.
import { overlap, sizeOf, toOptionsRecord, toOutput, toTensor } from '../arguments.js';
import { bytesOf } from '../engine/jobs.js';
import type { LibraryEngine } from '../engine/library-engine.js';
import { QuantscopeError } from '../errors.js';
import { type Codes, toCodes, toLayer } from './arguments.js';
import { search } from './search.js';
import type { MatmulApi, Weights } from './types.js';
import { checkColumns, PreparedWeights, type WeightsHandle } from './weights.js';

/** Positions cross into wasm as 32-bit numbers. */
const MOST_VALUES = 2 ** 32 - 1;

/** The input, or a copy of it if the first results written to `out` would overwrite rows that are not yet read. */
function apartFrom<T extends Float32Array | Uint8Array>(input: T, out: ArrayBufferView): T {
  return overlap(input, out) ? (input.slice() as T) : input;
}

interface Product {
  handle: WeightsHandle;
  /** Of the result, which has `rows` rows of `channels` values. */
  shape: number[];
  rows: number;
  channels: number;
}

export function matmulApi(engine: LibraryEngine): MatmulApi {
  /** Runs a product with weights, which are prepared for this call alone unless they already are. */
  function withProduct<T>(input: readonly number[], w: unknown, names: [string, string], run: (p: Product) => T): T {
    return engine.call(() => {
      const weights = w instanceof PreparedWeights ? w : new PreparedWeights(engine, w, names[1]);
      try {
        const handle = PreparedWeights.handleOf(weights, engine);
        checkColumns(input, weights.shape, names[0]);
        const [channels, columns] = weights.shape;
        const leading = input.slice(0, -1);
        const rows = channels > 0 ? sizeOf(leading) : 0;
        if (rows * Math.max(channels, columns) > MOST_VALUES) {
          throw new QuantscopeError(
            'OUT_OF_MEMORY',
            `Out of memory: ${names[0]} or the result has more than ${MOST_VALUES} values; multiply fewer rows at a time`,
          );
        }
        return run({ handle, shape: [...leading, channels], rows, channels });
      } finally {
        if (weights !== w) weights.dispose();
      }
    });
  }

  const operand = (a: Codes, rows: number, out: ArrayBufferView) => ({ ...a, rows, bytes: apartFrom(a.bytes, out) });

  return {
    prepare: (w) => new PreparedWeights(engine, w, 'w') as unknown as Weights,

    matmul(x, w, options) {
      const { out } = toOptionsRecord(options, ['out']);
      const input = engine.call(() => toTensor(x));
      return withProduct(input.shape, w, ['x', 'w'], ({ handle, shape, rows, channels }) => {
        const data = toOutput(out, 'Float32Array', rows * channels);
        handle.multiply(apartFrom(input.data, data), rows, data);
        return { data, shape };
      });
    },

    matmulInt8(a, b, options) {
      const { out } = toOptionsRecord(options, ['out']);
      const codes = toCodes(a, 'a');
      return withProduct(codes.shape, b, ['a', 'b'], ({ handle, shape, rows, channels }) => {
        const data = toOutput(out, 'Int32Array', rows * channels);
        handle.multiplyExact(operand(codes, rows, data), undefined, data);
        return { data, shape };
      });
    },

    linearInt8(a, b, options) {
      const codes = toCodes(a, 'a');
      return withProduct(codes.shape, b, ['a', 'b'], ({ handle, shape, rows, channels }) => {
        const layer = toLayer(options, codes.signed, channels, rows * channels);
        handle.multiplyExact(operand(codes, rows, layer.out), layer, bytesOf(layer.out));
        return { data: layer.out, shape, zeroPoint: layer.zeroPoint };
      });
    },

    search: (query, w, options) => search(engine, query, w, options),
  };
}
