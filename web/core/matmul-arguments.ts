// Checks the arguments of the integer products and of search.
import { isRecord, isTyped, toChoice, toOptionsRecord, toOutput, toShape } from './arguments.js';
import { QuantscopeError, wrongArgument } from './errors.js';
import { bytesOf } from './jobs.js';

const INT32 = [-(2 ** 31), 2 ** 31 - 1] as const;
const rangeOf = (signed: boolean) => (signed ? ([-128, 127] as const) : ([0, 255] as const));

export function toWhole(value: unknown, [min, max]: readonly [number, number], what: string): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  throw wrongArgument(what, `a whole number from ${min}${max === Infinity ? '' : ` to ${max}`}`, value);
}

export interface Codes {
  bytes: Uint8Array;
  shape: number[];
  signed: boolean;
  zeroPoint: number;
}

export function toCodes(value: unknown, what: string): Codes {
  if (!isRecord(value)) throw wrongArgument(what, 'an integer matrix ({ data, shape, zeroPoint })', value);
  // Its zero points are under another key, and would go unnoticed.
  if ('scheme' in value) {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `${what} is a Quantized; pass its codes as { data, shape, zeroPoint }`,
    );
  }
  const { data, shape, dims, zeroPoint = 0 } = value;
  const signed = isTyped(data, 'Int8Array');
  if (!signed && !isTyped(data, 'Uint8Array'))
    throw wrongArgument(`${what}.data`, 'an Int8Array or a Uint8Array', data);
  return {
    shape: toShape(shape ?? dims, data.length, `${what}.shape`),
    bytes: bytesOf(data),
    signed,
    zeroPoint: toWhole(zeroPoint, rangeOf(signed), `${what}.zeroPoint`),
  };
}

/** Fills `into` from one number, or from a list as long as it is. */
function perChannel<T extends Int32Array | Float64Array>(
  into: T,
  value: unknown,
  what: string,
  fits: (item: number) => boolean,
  expected: string,
): T {
  const list = Array.isArray(value) || ArrayBuffer.isView(value) ? (value as ArrayLike<unknown>) : undefined;
  if (list && list.length !== into.length) {
    throw new QuantscopeError(
      'INVALID_SHAPE',
      `${what} has ${list.length} values, but the weights have ${into.length} rows`,
    );
  }
  for (let i = 0; i < into.length; i++) {
    const item = list ? list[i] : value;
    if (typeof item !== 'number' || !fits(item)) throw wrongArgument(list ? `${what}[${i}]` : what, expected, item);
    into[i] = item;
  }
  return into;
}

function toFactors({ multiplier, shift, scale }: Record<string, unknown>, wholes: Wholes, channels: number) {
  if ((scale === undefined) === (multiplier === undefined && shift === undefined)) {
    throw new QuantscopeError('INVALID_ARGUMENT', 'The layer needs either multiplier and shift, or scale');
  }
  if (scale === undefined) {
    return { multiplier: wholes(multiplier, 'multiplier', 0, INT32[1]), shift: wholes(shift, 'shift', -31, 31) };
  }
  const fits = (item: number) => item >= 0 && item < 2 ** 30;
  return { scale: perChannel(new Float64Array(channels), scale, 'scale', fits, 'a number from 0 to below 2^30') };
}

type Wholes = (value: unknown, what: string, min: number, max: number) => Int32Array;

/** The options of `linearInt8`, with a value for each channel, and the array for its result. */
export function toLayer(value: unknown, signedInput: boolean, channels: number, length: number) {
  const keys = ['bias', 'multiplier', 'shift', 'scale', 'type', 'zeroPoint', 'min', 'max', 'out'];
  const options = toOptionsRecord(value, keys);
  const usual = (options.out === undefined ? signedInput : isTyped(options.out, 'Int8Array')) ? 'int8' : 'uint8';
  const signed = toChoice(options.type ?? usual, ['int8', 'uint8'], 'type') === 'int8';
  const range = rangeOf(signed);
  const min = toWhole(options.min ?? range[0], range, 'min');
  const wholes: Wholes = (items, what, low, high) =>
    perChannel(
      new Int32Array(channels),
      items,
      what,
      (item) => Number.isInteger(item) && item >= low && item <= high,
      `a whole number from ${low} to ${high}`,
    );
  return {
    ...toFactors(options, wholes, channels),
    bias: wholes(options.bias ?? 0, 'bias', ...INT32),
    zeroPoint: toWhole(options.zeroPoint ?? 0, range, 'zeroPoint'),
    min,
    max: toWhole(options.max ?? range[1], [min, range[1]], 'max'),
    out: toOutput(options.out, signed ? 'Int8Array' : 'Uint8Array', length),
  };
}

/** A byte for each row. A function is asked here, outside wasm, so it may call the library or throw. */
export function toMask(filter: unknown, rows: number): Uint8Array | undefined {
  if (filter === undefined || isTyped(filter, 'Uint8Array')) return filter;
  if (typeof filter !== 'function') throw wrongArgument('filter', 'a function or a Uint8Array', filter);
  const mask = new Uint8Array(rows);
  for (let row = 0; row < rows; row++) mask[row] = filter(row) ? 1 : 0;
  return mask;
}
