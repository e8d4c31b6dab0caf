// Encoding and decoding tensors that are in memory.
import {
  isRecord,
  isTyped,
  refuseOverlap,
  sizeOf,
  toFloats,
  toOptionsRecord,
  toOutput,
  toShape,
  toTensor,
} from './arguments.js';
import { ARRAYS, Assembly } from './assembly.js';
import { type Engine, withHandle } from './engine/engine.js';
import { passes } from './engine/jobs.js';
import { inWords, QuantscopeError, wrongArgument } from './errors.js';
import { toFixedOptions } from './options.js';
import { toNotation } from './schemes.js';
import type { Quantized, Tensor } from './types.js';

/** Values for each call into wasm: few enough that their codes are still in the cache when they are copied out. */
const CHUNK = 1 << 18;

/** The `scales` of results whose parameters the caller fixed, which their values alone cannot always show. */
export const fixedScales = new WeakSet<Float32Array>();

/** With a `tally`, this also counts the values that lie outside their range, as a report does. */
export function quantize(
  engine: Engine,
  x: unknown,
  scheme: unknown,
  options?: unknown,
  tally?: { clipped: number },
): Quantized {
  return engine.call((wasm) => {
    const { data, shape } = toTensor(x);
    const notation = toNotation(scheme);
    const fixed = toFixedOptions(options, ['out']);
    return withHandle(new wasm.EncoderJob(notation, shape, fixed), (encoder) => {
      if (tally) encoder.countClipped();
      const out = isRecord(options) ? options.out : undefined;
      const layout = encoder.layout();
      if (out !== undefined && layout.widths > 0) {
        throw new QuantscopeError(
          'INVALID_ARGUMENT',
          `${layout.scheme} takes no out buffer: its size depends on the values`,
        );
      }
      const assembly = new Assembly(layout, toOutput(out, 'Uint8Array', layout.data));
      refuseOverlap(assembly.packed.data, data);
      for (const push of passes(engine, [encoder])) {
        const step = encoder.surveying() ? data.length : CHUNK;
        for (let first = 0; first < data.length; first += step) {
          push(data.subarray(first, first + step));
          assembly.add(encoder.drain());
        }
      }
      if (data.length === 0) assembly.add(encoder.drain());
      if (tally) tally.clipped = encoder.clipped();
      const packed = assembly.finish();
      if (packed.scales && (fixed.range || fixed.scale)) fixedScales.add(packed.scales);
      return { scheme: encoder.layout().scheme, shape, ...packed };
    });
  });
}

const damaged = (what: string, expected: string, value: unknown) =>
  new QuantscopeError(
    'INVALID_DATA',
    `The quantized tensor's ${what} must be ${expected}, but it is ${inWords(value)}`,
  );

/** An array of whole numbers as it is, or a copy of a plain array that loses nothing. */
function wholeNumbers<Name extends 'Uint8Array' | 'Int32Array'>(value: unknown, name: Name, what: string) {
  if (isTyped(value, name)) return value;
  if (!Array.isArray(value)) throw damaged(what, `a ${name}`, value);
  const copy = toOutput(undefined, name, value.length);
  for (const [i, item] of value.entries()) {
    if (typeof item === 'number') copy[i] = item;
    if (copy[i] !== item) throw damaged(`${what}[${i}]`, `a value of a ${name}`, item);
  }
  return copy;
}

function toRemoved(value: unknown, shape: readonly number[]): Int32Array | undefined {
  if (value === undefined) return undefined;
  const removed = wholeNumbers(value, 'Int32Array', 'removed');
  const rows = shape.length === 2 ? (shape[0] as number) : 0;
  const wrong = removed.findIndex((row, i) => row <= (removed[i - 1] ?? -1) || row >= rows);
  if (wrong >= 0) throw damaged(`removed[${wrong}]`, 'a row of the matrix, in ascending order', removed[wrong]);
  return removed.length > 0 ? removed : undefined;
}

/** Checks the types and the lengths of a Quantized. Decoding checks its parameters. */
export function toQuantized(engine: Engine, q: unknown): Quantized {
  if (!isRecord(q) || q.scheme === undefined)
    throw wrongArgument('q', 'a quantized tensor ({ scheme, shape, data })', q);
  if (q.toQuantized)
    throw new QuantscopeError('INVALID_ARGUMENT', 'These are prepared weights. Call their toQuantized()');
  const { data, scales, zeroPoints, offsets, widths, globalScale } = q;
  if (globalScale !== undefined && typeof globalScale !== 'number')
    throw damaged('globalScale', 'a number', globalScale);
  const checked: Quantized = {
    scheme: toNotation(q.scheme),
    shape: toShape(q.shape),
    data: wholeNumbers(data, 'Uint8Array', 'data'),
    scales: scales === undefined ? undefined : toFloats(scales, 'scales'),
    zeroPoints: zeroPoints === undefined ? undefined : wholeNumbers(zeroPoints, 'Int32Array', 'zeroPoints'),
    offsets: offsets === undefined ? undefined : toFloats(offsets, 'offsets'),
    widths: widths === undefined ? undefined : wholeNumbers(widths, 'Uint8Array', 'widths'),
    globalScale,
  };
  checked.removed = toRemoved(q.removed, checked.shape);
  engine.call((wasm) => wasm.checkLengths(checked.scheme, checked.shape, checked));
  return checked;
}

export function dequantize(engine: Engine, q: unknown, options?: unknown): Tensor {
  return engine.call((wasm) => {
    const checked = toQuantized(engine, q);
    const data = toOutput(toOptionsRecord(options, ['out']).out, 'Float32Array', sizeOf(checked.shape));
    for (const key of ARRAYS) refuseOverlap(data, checked[key]);
    wasm.decode(checked.scheme, checked.shape, checked, data, undefined);
    const columns = checked.shape[1] ?? 0;
    for (const row of checked.removed ?? []) data.fill(0, row * columns, (row + 1) * columns);
    return { data, shape: checked.shape };
  });
}

export function codes(engine: Engine, q: unknown): Int32Array {
  return engine.call((wasm) => {
    const checked = toQuantized(engine, q);
    const unpacked = new Int32Array(sizeOf(checked.shape));
    wasm.decode(checked.scheme, checked.shape, checked, undefined, unpacked);
    return unpacked;
  });
}
