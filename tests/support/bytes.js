// Numbers as little-endian bytes, and bytes as files.
export const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
export const f32 = (values) => bytesOf(Float32Array.from(values));
export const u16 = (...values) => bytesOf(Uint16Array.from(values));
export const u32 = (...values) => bytesOf(Uint32Array.from(values));
export const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
export const file = (name, content) => new File([content], name);
