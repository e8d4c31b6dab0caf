// Typed settings, as the entries of a GGUF header.
import type { GgufEntry } from '../tensors/contents.js';

/** A list of values is an array of that type. */
export type Setting =
  | readonly [key: string, type: 'u8' | 'u32' | 'i32' | 'f32', value: number | readonly number[]]
  | readonly [key: string, type: 'bool', value: boolean | readonly boolean[]]
  | readonly [key: string, type: 'string', value: string | readonly string[]];

const TYPES = { u8: 0, u32: 4, i32: 5, f32: 6, bool: 7, string: 8 };
const ARRAY = 9;

const utf8 = new TextEncoder();

/** One buffer for the whole entry, since a vocabulary has hundreds of thousands of strings. */
export function toEntry([key, type, value]: Setting): GgufEntry {
  const items: readonly (string | number | boolean)[] = typeof value === 'object' ? value : [value];
  const mostBytes = (item: unknown) => 8 + (typeof item === 'string' ? 3 * item.length : 0);
  const bytes = new Uint8Array(items.reduce((sum: number, item) => sum + mostBytes(item), mostBytes(key) + 16));
  const view = new DataView(bytes.buffer);
  let end = 0;
  const next = (count: number) => {
    end += count;
    return end - count;
  };
  const put = {
    u8: (item: unknown) => view.setUint8(next(1), Number(item)),
    bool: (item: unknown) => view.setUint8(next(1), Number(item)),
    u32: (item: unknown) => view.setUint32(next(4), Number(item), true),
    i32: (item: unknown) => view.setInt32(next(4), Number(item), true),
    f32: (item: unknown) => view.setFloat32(next(4), Number(item), true),
    string(item: unknown) {
      const { written } = utf8.encodeInto(String(item), bytes.subarray(end + 8));
      view.setUint32(next(8 + written), written, true);
    },
  };
  put.string(key);
  const isArray = typeof value === 'object';
  if (isArray) put.u32(ARRAY);
  put.u32(TYPES[type]);
  if (isArray) view.setUint32(next(8), items.length, true);
  for (const item of items) put[type](item);
  // The value is what a reader of the file would find.
  const stored = type !== 'f32' ? value : typeof value === 'object' ? value.map(Math.fround) : Math.fround(value);
  return { key, type: isArray ? ARRAY : TYPES[type], value: stored, bytes: bytes.slice(0, end) };
}
