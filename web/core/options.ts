// The options of quantize and compare, in the form that the bindings take.
import { isRecord, toFloats, toOptionsRecord } from './arguments.js';
import { QuantscopeError, wrongArgument } from './errors.js';

export interface FixedOptions {
  scale?: Float32Array;
  zeroPoint?: Int32Array;
  offset?: Float32Array;
  /** A minimum and a maximum for each group, in turn. */
  range?: Float32Array;
  importance?: Float32Array;
}

const OPTION_KEYS = ['scale', 'zeroPoint', 'offset', 'range', 'importance'] as const;

function perGroup(value: unknown, what: string): Float32Array {
  const values = toFloats(typeof value === 'number' ? [value] : value, what);
  if (values.length === 0) throw new QuantscopeError('INVALID_ARGUMENT', `${what} is empty`);
  return values;
}

function toZeroPoints(value: unknown): Int32Array {
  const zeroPoints = Int32Array.from(perGroup(value, 'zeroPoint'));
  const given = typeof value === 'number' ? [value] : (value as ArrayLike<number>);
  const wrong = zeroPoints.findIndex((zero, i) => zero !== given[i]);
  if (wrong >= 0) throw wrongArgument('zeroPoint', "a whole number within the scheme's codes", given[wrong]);
  return zeroPoints;
}

function toRanges(value: unknown): Float32Array {
  const ends = isRecord(value) ? [value.min, value.max] : value;
  if (!Array.isArray(ends) || ends.length !== 2) throw wrongArgument('range', '{ min, max } or [min, max]', value);
  const [min, max] = [perGroup(ends[0], 'range.min'), perGroup(ends[1], 'range.max')];
  if (min.length !== max.length && min.length > 1 && max.length > 1) {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `range.min has ${min.length} values, but range.max has ${max.length}`,
    );
  }
  return Float32Array.from({ length: 2 * Math.max(min.length, max.length) }, (_, i) => {
    const end = i % 2 === 0 ? min : max;
    return end[(i >> 1) % end.length] as number;
  });
}

/** `extraKeys` are options that the caller reads itself. */
export function toFixedOptions(options: unknown, extraKeys: readonly string[] = []): FixedOptions {
  const { scale, zeroPoint, offset, range, importance } = toOptionsRecord(options, [...OPTION_KEYS, ...extraKeys]);
  return {
    scale: scale === undefined ? undefined : perGroup(scale, 'scale'),
    zeroPoint: zeroPoint === undefined ? undefined : toZeroPoints(zeroPoint),
    offset: offset === undefined ? undefined : perGroup(offset, 'offset'),
    range: range === undefined ? undefined : toRanges(range),
    importance: importance === undefined ? undefined : perGroup(importance, 'importance'),
  };
}
