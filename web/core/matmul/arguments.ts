// Checks the arguments of the integer products and of search.
import { isList, isRecord, isTyped, toChoice, toOptionsRecord, toOutput, toShape } from '../arguments.js';
import { bytesOf } from '../engine/jobs.js';
import { QuantscopeError, wrongArgument } from '../errors.js';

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

/** A value for each channel, from one number or a list. They are whole numbers in an Int32Array, and else below `max`. */
function perChannel<T extends Int32Array | Float64Array>(
  into: T,
  value: unknown,
  what: string,
  min: number,
  max: number,
): T {
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  const list = isList ? (value as ArrayLike<unknown>) : [value];
  if (isList && list.length !== into.length) {
    throw new QuantscopeError(
      'INVALID_SHAPE',
      `${what} has ${list.length} values, but the weights have ${into.length} rows`,
    );
  }
  const whole = isTyped(into, 'Int32Array');
  for (let i = 0; i < list.length; i++) {
    const item = list[i];
    if (typeof item === 'number' && item >= min && (whole ? item <= max && Number.isInteger(item) : item < max))
      continue;
    const expected = whole ? `a whole number from ${min} to ${max}` : `a number from ${min} to below ${max}`;
    throw wrongArgument(isList ? `${what}[${i}]` : what, expected, item);
  }
  if (isList) into.set(list as ArrayLike<number>);
  else into.fill(value as number);
  return into;
}

function toFactors({ multiplier, shift, scale }: Record<string, unknown>, channels: number) {
  if ((scale === undefined) === (multiplier === undefined && shift === undefined)) {
    throw new QuantscopeError('INVALID_ARGUMENT', 'The layer needs either multiplier and shift, or scale');
  }
  if (scale !== undefined) return { scale: perChannel(new Float64Array(channels), scale, 'scale', 0, 2 ** 30) };
  return {
    multiplier: perChannel(new Int32Array(channels), multiplier, 'multiplier', 0, INT32[1]),
    shift: perChannel(new Int32Array(channels), shift, 'shift', -31, 31),
  };
}

/** The options of `linearInt8`, with a value for each channel, and the array for its result. */
export function toLayer(value: unknown, signedInput: boolean, channels: number, length: number) {
  const keys = ['bias', 'multiplier', 'shift', 'scale', 'type', 'zeroPoint', 'min', 'max', 'out'];
  const options = toOptionsRecord(value, keys);
  const usual = (options.out === undefined ? signedInput : isTyped(options.out, 'Int8Array')) ? 'int8' : 'uint8';
  const signed = toChoice(options.type ?? usual, ['int8', 'uint8'], 'type') === 'int8';
  const range = rangeOf(signed);
  const min = toWhole(options.min ?? range[0], range, 'min');
  return {
    ...toFactors(options, channels),
    bias: perChannel(new Int32Array(channels), options.bias ?? 0, 'bias', ...INT32),
    zeroPoint: toWhole(options.zeroPoint ?? 0, range, 'zeroPoint'),
    min,
    max: toWhole(options.max ?? range[1], [min, range[1]], 'max'),
    out: toOutput(options.out, signed ? 'Int8Array' : 'Uint8Array', length),
  };
}

/** A copy of one row's index or of a list of them, each from `least` to below `rows`. */
export function toIndices(value: unknown, rows: number, what: string, least = 0): Int32Array {
  const list = (typeof value === 'number' ? [value] : value) as ArrayLike<unknown>;
  if (!isList(list)) throw wrongArgument(what, 'an index or an array of indices', value);
  const indices = new Int32Array(list.length);
  for (let i = 0; i < list.length; i++) {
    const index = list[i];
    if (typeof index !== 'number' || !Number.isInteger(index) || index < least || index >= rows)
      throw wrongArgument(list === value ? `${what}[${i}]` : what, `the index of one of the ${rows} rows`, index);
    indices[i] = index;
  }
  return indices;
}
