// Makes ONNX files, by the field numbers of onnx.proto and with none of quantscope's code.
import { bytesOf } from './bytes.js';

export const TYPES = {
  ...{ F32: 1, U8: 2, I8: 3, U16: 4, I16: 5, I32: 6, I64: 7, STRING: 8, BOOL: 9, F16: 10, F64: 11, U32: 12, U64: 13 },
  ...{ C64: 14, BF16: 16, F8_E4M3: 17, F8_E5M2: 19, U4: 21, I4: 22, F4: 23 },
};

export function varint(value) {
  const bytes = [];
  for (let rest = BigInt.asUintN(64, BigInt(value)); bytes.length === 0 || rest > 0n; rest >>= 7n)
    bytes.push(Number(rest & 127n) | (rest > 127n ? 128 : 0));
  return Buffer.from(bytes);
}

const joined = (parts) => Buffer.concat(parts.flat(9).flatMap((part) => (part ? Buffer.from(part) : [])));
export const integer = (number, value) => joined([varint(8 * number), varint(value)]);

/** A field of bytes, text or other fields. Parts that are missing are left out. */
export function field(number, ...parts) {
  const body = joined(parts);
  return joined([varint(8 * number + 2), varint(body.length), body]);
}

/** `data` is a typed array for `raw_data`, or a list of other fields. */
export const tensor = (name, dtype, shape, data) =>
  joined([
    shape.map((size) => integer(1, size)),
    integer(2, TYPES[dtype]),
    field(8, name),
    Array.isArray(data) ? data : field(9, bytesOf(data)),
  ]);

export const floats = (name, shape, values) => tensor(name, 'F32', shape, Float32Array.from(values));
export const int64s = (name, values) => tensor(name, 'I64', [values.length], BigInt64Array.from(values, BigInt));

/** The fields that put a tensor's bytes in another file. */
export const external = (settings) => [
  Object.entries(settings).map(([key, value]) => field(13, field(1, key), field(2, String(value)))),
  integer(14, 1),
];

/** A value is an integer, a list of them, or `{ float }`, `{ tensor }` or `{ graph }`. */
function attribute([name, value]) {
  const typed = (type, ...parts) => field(5, field(1, name), parts, integer(20, type));
  if (Array.isArray(value)) return typed(7, ...value.map((each) => integer(8, each)));
  if (typeof value === 'number') return typed(2, integer(3, value));
  if (value.tensor) return typed(4, field(5, value.tensor));
  return value.graph ? typed(5, field(6, value.graph)) : typed(1, [varint(21), bytesOf(Float32Array.of(value.float))]);
}

/** `op` may have a domain in front. Inputs and outputs are separated by spaces, and `-` is one that is left out. */
export function node(op, inputs, outputs, { name, more, ...attributes } = {}) {
  const names = (number, list) => (list.match(/\S+/g) ?? []).map((each) => field(number, each.replace(/^-$/, '')));
  const [, domain, type] = /^(?:(.*)\.)?(\w+)$/.exec(op);
  return joined([
    [names(1, inputs), names(2, outputs), name && field(3, name), field(4, type)],
    [Object.entries(attributes).map(attribute), domain && field(7, domain), more],
  ]);
}

function valueInfo(number, [name, type]) {
  const [dtype, ...shape] = [type].flat();
  const dims = shape.map((size) => field(1, typeof size === 'string' ? field(2, size) : integer(1, size)));
  return field(number, field(1, name), field(2, field(1, integer(1, TYPES[dtype]), type !== dtype && field(2, dims))));
}

/** Inputs and outputs are `[dtype, ...shape]` by name, or a dtype alone for any shape. */
export const graph = ({ nodes = [], initializers = [], inputs = {}, outputs = {}, more }) =>
  joined([
    [nodes.map((each) => field(1, each)), field(2, 'graph'), initializers.map((each) => field(5, each))],
    [Object.entries(inputs).map((each) => valueInfo(11, each)), more],
    Object.entries(outputs).map((each) => valueInfo(12, each)),
  ]);

export const onnx = (parts, { opset = 17, ir = 8, runtime = false, more } = {}) =>
  joined([
    [integer(1, ir), field(2, 'tests'), field(7, graph(parts)), field(8, integer(2, opset))],
    [runtime && field(8, field(1, 'com.microsoft'), integer(2, 1)), more],
  ]);
