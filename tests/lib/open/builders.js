// Writes small files from the formats' specifications, with none of quantscope's code.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { open } from 'quantscope/models';
import { expect, onTestFinished } from 'vitest';

export const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
export const f32 = (values) => bytesOf(Float32Array.from(values));
export const u32 = (value) => bytesOf(Uint32Array.of(value));
export const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
export const counting = (length, from = 0) => Array.from({ length }, (_, i) => from + i);
export const file = (name, content) => new File([content], name);

export function rawSafetensors(header, data = Buffer.alloc(0)) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  return Buffer.concat([u64(json.length), json, data]);
}

/** Each tensor is [name, dtype, shape, bytes]. */
export function safetensors(tensors, metadata) {
  let end = 0;
  const entries = tensors.map(([name, dtype, shape, bytes]) => {
    end += bytes.length;
    return [name, { dtype, shape, data_offsets: [end - bytes.length, end] }];
  });
  const data = Buffer.concat(tensors.map(([, , , bytes]) => Buffer.from(bytes)));
  return rawSafetensors({ __metadata__: metadata, ...Object.fromEntries(entries) }, data);
}

export const ggufString = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
export const ggufArray = (type, items) => Buffer.concat([u32(type), u64(items.length), ...items]);
export const ggufEntry = (key, type, value) => Buffer.concat([ggufString(key), u32(type), value]);

/** Each tensor is [name, ggml type, shape with the outermost axis first, bytes]. */
export function gguf(tensors, entries = [], { alignment, version = 3 } = {}) {
  const step = alignment ?? 32;
  const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / step) * step);
  const all = alignment ? [ggufEntry('general.alignment', 4, u32(alignment)), ...entries] : entries;
  const data = tensors.map(([, , , bytes]) => padded(Buffer.from(bytes)));
  const infos = tensors.flatMap(([name, type, shape], i) => {
    const offset = data.slice(0, i).reduce((sum, bytes) => sum + bytes.length, 0);
    return [ggufString(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset)];
  });
  const start = [Buffer.from('GGUF'), u32(version), u64(tensors.length), u64(all.length)];
  return Buffer.concat([padded(Buffer.concat([...start, ...all, ...infos])), ...data]);
}

/** One part of a split model, with one tensor that holds the part's number. */
export const ggufPart = (index, count) =>
  gguf(
    [[`t${index}`, 0, [1], f32([index])]],
    [
      ggufEntry('split.no', 2, u32(index).subarray(0, 2)),
      ggufEntry('split.count', 2, u32(count).subarray(0, 2)),
      ggufEntry('split.tensors.count', 5, u32(count)),
    ],
  );

export function npy(descr, shape, data, { version = 1, fortran = false } = {}) {
  const order = fortran ? 'True' : 'False';
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.map((size) => `${size},`).join(' ')}), }\n`;
  const length = u32(header.length).subarray(0, version === 1 ? 2 : 4);
  return Buffer.concat([Buffer.from('\x93NUMPY', 'latin1'), Buffer.of(version, 0), length, Buffer.from(header), data]);
}

/** A folder with these files, which lasts until the test ends. */
export function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'quantscope-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

export const valuesOf = async (model, name, options) => [...(await model.read(name, options)).data];

/** Every tensor's values, by name. */
export async function readAll(source) {
  const model = await open(source);
  return Object.fromEntries(
    await Promise.all(model.tensors.map(async ({ name }) => [name, await valuesOf(model, name)])),
  );
}

export const expectFailure = (promise, code, message) =>
  expect(promise).rejects.toMatchObject({ name: 'QuantscopeError', code, message: expect.stringMatching(message) });
