// Writes GGUF from its specification, with none of quantscope's code.
import { f32, u16, u32, u64 } from './bytes.js';

export const ggufString = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
export const ggufArray = (type, items) => Buffer.concat([u32(type), u64(items.length), ...items]);
export const ggufEntry = (key, type, value) => Buffer.concat([ggufString(key), u32(type), value]);

/** Metadata entries of the usual types. */
export const entry = {
  string: (key, value) => ggufEntry(key, 8, ggufString(value)),
  u16: (key, value) => ggufEntry(key, 2, u16(value)),
  u32: (key, value) => ggufEntry(key, 4, u32(value)),
  i32: (key, value) => ggufEntry(key, 5, u32(value)),
  u64: (key, value) => ggufEntry(key, 10, u64(value)),
  f32: (key, value) => ggufEntry(key, 6, f32([value])),
  bool: (key, value) => ggufEntry(key, 7, Buffer.of(Number(value))),
  i32s: (key, values) =>
    ggufEntry(
      key,
      9,
      ggufArray(
        5,
        values.map((value) => u32(value)),
      ),
    ),
  f32s: (key, values) =>
    ggufEntry(
      key,
      9,
      ggufArray(
        6,
        values.map((value) => f32([value])),
      ),
    ),
  strings: (key, values) => ggufEntry(key, 9, ggufArray(8, values.map(ggufString))),
};

/** Each tensor is [name, ggml type, shape with the outermost axis first, bytes]. An alignment is the last entry. */
export function gguf(tensors, entries = [], { alignment, version = 3 } = {}) {
  const step = alignment ?? 32;
  const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / step) * step);
  const all = alignment ? [...entries, entry.u32('general.alignment', alignment)] : entries;
  const data = tensors.map(([, , , bytes]) => padded(Buffer.from(bytes)));
  let end = 0;
  const infos = tensors.flatMap(([name, type, shape], i) => {
    const offset = end;
    end += data[i].length;
    return [ggufString(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset)];
  });
  const start = [Buffer.from('GGUF'), u32(version), u64(tensors.length), u64(all.length)];
  return Buffer.concat([padded(Buffer.concat([...start, ...all, ...infos])), ...data]);
}

/** One part of a split model, with one tensor that holds the part's number. */
export const ggufPart = (index, count) =>
  gguf(
    [[`t${index}`, 0, [1], f32([index])]],
    [entry.u16('split.no', index), entry.u16('split.count', count), entry.i32('split.tensors.count', count)],
  );
