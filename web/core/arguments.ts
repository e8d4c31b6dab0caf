// Checks what callers pass, and brings it into the one form that the bindings take.
import { inWords, QuantscopeError, wrongArgument } from './errors.js';
import type { Tensor } from './types.js';

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);

interface TypedArrays {
  Float32Array: Float32Array;
  Int32Array: Int32Array;
  Int8Array: Int8Array;
  Uint8Array: Uint8Array;
}

const typedArrayName = (value: unknown): string =>
  ArrayBuffer.isView(value) ? (value as Uint8Array)[Symbol.toStringTag] : '';

/** Unlike instanceof, this also knows an array from another frame or test sandbox. */
export const isTyped = <Name extends keyof TypedArrays>(value: unknown, name: Name): value is TypedArrays[Name] =>
  typedArrayName(value) === name;

export const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || typedArrayName(value).endsWith('Array');

/** An options object that has no key but these. */
export function toOptionsRecord(value: unknown, keys: readonly string[], what = 'options'): Record<string, unknown> {
  if (value === undefined) return {};
  if (!isRecord(value)) throw wrongArgument(what, 'an object', value);
  const unknown = Object.keys(value).find((key) => !keys.includes(key) && value[key] !== undefined);
  if (unknown !== undefined) {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `Unknown key ${inWords(unknown)} in ${what}; the keys are ${keys.join(', ')}`,
    );
  }
  return value;
}

export function toChoice<const T extends string>(value: unknown, choices: readonly T[], what: string): T {
  if (!choices.includes(value as T)) throw wrongArgument(what, `one of ${choices.join(', ')}`, value);
  return value as T;
}

export const sizeOf = (shape: readonly number[]): number => shape.reduce((size, dim) => size * dim, 1);

export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** A checked copy of a shape, which must hold `length` values if that is given. */
export function toShape(value: unknown, length?: number, what = 'shape'): number[] {
  if (!isList(value))
    throw new QuantscopeError('INVALID_SHAPE', `${what} must be an array of sizes, but got ${inWords(value)}`);
  const shape = Array.from(value, (dim, axis) => {
    if (Number.isSafeInteger(dim) && (dim as number) >= 0) return dim as number;
    throw new QuantscopeError(
      'INVALID_SHAPE',
      `${what}[${axis}] must be a whole number from 0, but got ${inWords(dim)}`,
    );
  });
  if (length !== undefined && sizeOf(shape) !== length) {
    throw new QuantscopeError(
      'INVALID_SHAPE',
      `${what} [${shape.join(', ')}] holds ${sizeOf(shape)} values, but the data has ${length}`,
    );
  }
  return shape;
}

/** Copies a list of numbers into `into` from `first` on. Nothing is coerced, and no finite number becomes infinite. */
function copyNumbers(list: ArrayLike<unknown>, into: Float32Array, first: number, what: string): void {
  if (isTyped(list, 'Float32Array')) {
    into.set(list, first);
    return;
  }
  for (let i = 0; i < list.length; i++) {
    const value = list[i];
    if (typeof value !== 'number') throw wrongArgument(`${what}[${i}]`, 'a number', value);
    into[first + i] = value;
    if (Math.abs(value) > 3.4e38 && Number.isFinite(value) && !Number.isFinite(into[first + i])) {
      throw new QuantscopeError('OVERFLOW', `${what}[${i}] is ${value}, which is too large for f32`);
    }
  }
}

/** A Float32Array as it is, or a copy of any other list of numbers. */
export function toFloats(value: unknown, what: string): Float32Array {
  // A transferred array looks empty, but cannot be cut.
  if (isTyped(value, 'Float32Array')) return value.length > 0 ? value : value.subarray();
  if (!isList(value)) throw wrongArgument(what, 'an array of numbers', value);
  const floats = new Float32Array(value.length);
  copyNumbers(value, floats, 0, what);
  return floats;
}

function fromRows(rows: readonly unknown[], columns: number, what: string): Tensor {
  const data = new Float32Array(rows.length * columns);
  for (const [index, row] of rows.entries()) {
    if (!isList(row)) throw wrongArgument(`${what}[${index}]`, 'a row of numbers', row);
    if (row.length !== columns) {
      throw new QuantscopeError(
        'INVALID_SHAPE',
        `Ragged shape: row ${index} of ${what} has ${row.length} values, but row 0 has ${columns}`,
      );
    }
    copyNumbers(row, data, index * columns, `${what}[${index}]`);
  }
  return { data, shape: [rows.length, columns] };
}

/** Any TensorLike as a Tensor. A Float32Array is shared, not copied. */
export function toTensor(value: unknown, what = 'x'): Tensor {
  if (Array.isArray(value) && isList(value[0])) return fromRows(value, value[0].length, what);
  if (isList(value)) return { data: toFloats(value, what), shape: [value.length] };
  if (typeof value !== 'object' || value === null || !('data' in value)) {
    throw wrongArgument(what, 'a tensor ({ data, shape }), an array of numbers or an array of rows', value);
  }
  const { data, shape, dims, type } = value as Record<string, unknown>;
  // ONNX Runtime keeps a float16 tensor's bit patterns in a Uint16Array, and those are not its values.
  if (type === 'float16' && typedArrayName(data) === 'Uint16Array')
    throw wrongArgument(`${what}.data`, 'numbers, not float16 bits', data);
  const floats = toFloats(data, `${what}.data`);
  return { data: floats, shape: toShape(shape ?? dims, floats.length) };
}

/** The caller's `out` buffer if it is of the right type and length, or else a new array if there is none. */
export function toOutput<Name extends keyof TypedArrays>(out: unknown, name: Name, length: number): TypedArrays[Name] {
  if (out === undefined) return new globalThis[name](length) as TypedArrays[Name];
  if (!isTyped(out, name)) throw wrongArgument('out', `a ${name}`, out);
  if (out.length !== length)
    throw new QuantscopeError('INVALID_ARGUMENT', `out must hold ${length} items, but it holds ${out.length}`);
  return out;
}

export const overlap = (a: ArrayBufferView, b: ArrayBufferView): boolean =>
  a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength;

/** Results are written while the input is still being read, so the two must not share memory. */
export function refuseOverlap(out: ArrayBufferView, input: ArrayBufferView | undefined): void {
  if (input && overlap(out, input)) throw new QuantscopeError('INVALID_ARGUMENT', 'out must not overlap the input');
}
