// Writes GGUF, and finds the tensors in it, without any of the code under test.

const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const u32 = (...values) => bytesOf(Uint32Array.from(values));
const u64 = (...values) => bytesOf(BigUint64Array.from(values, BigInt));
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 31)]);

const ARRAY = 9;
/** Each type of metadata: its id, and its encoder. */
const VALUE_TYPES = {
  number: [4, u32],
  i32: [5, (value) => bytesOf(Int32Array.of(value))],
  f32: [6, (value) => bytesOf(Float32Array.of(value))],
  boolean: [7, (value) => Buffer.of(Number(value))],
  string: [8, text],
};

/** A value or an array of `i32` or `f32`. A plain number is a u32. */
export const typed = (type, value) => ({ type, value });

function entry([key, given]) {
  const { type, value } = given.type ? given : typed(typeof [given].flat()[0], given);
  const [id, encode] = VALUE_TYPES[type];
  if (!Array.isArray(value)) return Buffer.concat([text(key), u32(id), encode(value)]);
  return Buffer.concat([text(key), u32(ARRAY, id), u64(value.length), ...value.map((item) => encode(item))]);
}

/** The f16 bits of a value within f16's range, rounded toward zero, and without subnormals. */
function half(bits) {
  const exponent = ((bits >>> 23) & 0xff) - 127 + 15;
  return exponent <= 0 ? 0 : ((bits >>> 16) & 0x8000) | (exponent << 10) | ((bits >>> 13) & 0x3ff);
}

const DTYPES = {
  F32: [0, bytesOf],
  F16: [1, (values) => bytesOf(Uint16Array.from(new Uint32Array(values.buffer), half))],
};

/** Each tensor is `{ name, shape, dtype, values }`, with the outermost axis first and a Float32Array of values. */
export function ggufBytes({ metadata, tensors }) {
  const entries = Object.entries(metadata).map(entry);
  const [infos, blocks] = [[], []];
  let offset = 0;
  for (const { name, shape, dtype, values } of tensors) {
    const [id, encode] = DTYPES[dtype];
    infos.push(text(name), u32(shape.length), u64(...shape.toReversed()), u32(id), u64(offset));
    blocks.push(padded(encode(values)));
    offset += blocks.at(-1).length;
  }
  const header = Buffer.concat([
    Buffer.from('GGUF'),
    u32(3),
    u64(tensors.length, entries.length),
    ...entries,
    ...infos,
  ]);
  return Buffer.concat([padded(header), ...blocks]);
}

/** By name, a view of each tensor's bytes with their padding, in a file that is aligned to 32 and has these tensors. */
export function tensorBytes(file, names) {
  const infos = names.map((name) => {
    const rankAt = file.indexOf(text(name)) + text(name).length;
    const offsetAt = rankAt + 4 + 8 * file.readUInt32LE(rankAt) + 4;
    return { name, offset: Number(file.readBigUInt64LE(offsetAt)), end: offsetAt + 8 };
  });
  const data = file.subarray((Math.max(...infos.map(({ end }) => end)) + 31) & ~31);
  infos.sort((a, b) => a.offset - b.offset);
  return Object.fromEntries(infos.map(({ name, offset }, i) => [name, data.subarray(offset, infos[i + 1]?.offset)]));
}
