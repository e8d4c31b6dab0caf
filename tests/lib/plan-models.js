// Small models in memory for the planner's and the GGUF writer's tests, built without any of the code under test.
import { open, write } from 'quantscope/models';

export function u32(...values) {
  return Buffer.from(Uint32Array.from(values).buffer);
}
const u64 = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
export const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

/** Metadata entries as a file holds them. */
export const entry = {
  string: (key, value) => Buffer.concat([text(key), u32(8), text(value)]),
  u16: (key, value) => Buffer.concat([text(key), u32(2), bytesOf(Uint16Array.of(value))]),
  u32: (key, value) => Buffer.concat([text(key), u32(4, value)]),
  i32: (key, value) => Buffer.concat([text(key), u32(5, value)]),
  u64: (key, value) => Buffer.concat([text(key), u32(10), u64(value)]),
  strings: (key, values) => Buffer.concat([text(key), u32(9, 8), u64(values.length), ...values.map(text)]),
};

/** Seeded, and roughly normal. */
export function noise(length, seed = 1) {
  let state = seed;
  const uniform = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32 - 0.5;
  };
  return Float32Array.from({ length }, () => uniform() + uniform() + uniform());
}

/** Tensors by name, each a shape to fill with noise, or `{ shape, data, type }`. */
const filled = (tensors) =>
  Object.entries(tensors).map(([name, spec], index) => {
    const { shape, data, type = 0 } = Array.isArray(spec) ? { shape: spec } : spec;
    const size = shape.reduce((a, b) => a * b, 1);
    return { name, shape, type, data: bytesOf(data ?? noise(size, index + 1)) };
  });

export function ggufFile(tensors, entries = [], alignment = 32) {
  const pad = (bytes) => Buffer.concat([bytes, Buffer.alloc((alignment - (bytes.length % alignment)) % alignment)]);
  const all = alignment === 32 ? entries : [...entries, entry.u32('general.alignment', alignment)];
  const [infos, blocks] = [[], []];
  let offset = 0;
  for (const { name, shape, type, data } of filled(tensors)) {
    infos.push(Buffer.concat([text(name), u32(shape.length), u64(...shape.toReversed()), u32(type), u64(offset)]));
    blocks.push(pad(data));
    offset += blocks.at(-1).length;
  }
  const header = Buffer.concat([Buffer.from('GGUF'), u32(3), u64(infos.length, all.length), ...all, ...infos]);
  return Buffer.concat([pad(header), ...blocks]);
}

export function safetensorsFile(tensors) {
  const header = {};
  const list = filled(tensors);
  let offset = 0;
  for (const { name, shape, type, data } of list) {
    header[name] = { dtype: type || 'F32', shape, data_offsets: [offset, offset + data.length] };
    offset += data.length;
  }
  return Buffer.concat([text(JSON.stringify(header)), ...list.map(({ data }) => data)]);
}

export const written = async (model, schemeOrPlan, options) =>
  Buffer.from(await new Response(write(model, schemeOrPlan, options)).arrayBuffer());

export const rewritten = async (model, scheme, options) =>
  open(await written(model, scheme, { format: 'gguf', ...options }));

export const byName = (tensors, key) => Object.fromEntries(tensors.map((tensor) => [tensor.name, tensor[key]]));

/** Matches a QuantscopeError. */
export const failure = (code, message) => ({ name: 'QuantscopeError', code, message });
