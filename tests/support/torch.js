// PyTorch's files: the samples that it wrote, and pickles put together by hand, one character for each byte.
import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import { u32, u64 } from './bytes.js';
import { fromRoot } from './folders.js';

export const torchSample = (name) => readFileSync(fromRoot(`tests/data/torch/${name}`));

export const text = (value) => `X${u32(value.length).toString('latin1')}${value}`;
export const integer = (value) => `\x8a\x08${u64(BigInt.asUintN(64, BigInt(value))).toString('latin1')}`;
export const tuple = (...items) => `(${items.join('')}t`;
export const call = (module, name, ...args) => `c${module}\n${name}\n${tuple(...args)}R`;
export const dict = (entries) =>
  `}(${Object.entries(entries).reduce((all, [key, value]) => all + text(key) + value, '')}u`;

/** An F32 view of the storage `key`. */
export function view(shape, strides, { key = '0', offset = 0 } = {}) {
  const storage = `${tuple(text('storage'), 'ctorch\nFloatStorage\n', text(key), text('cpu'), integer(0))}Q`;
  const [sizes, steps] = [shape, strides].map((numbers) => tuple(...numbers.map(integer)));
  return call('torch._utils', '_rebuild_tensor_v2', storage, integer(offset), sizes, steps, '\x89', '}');
}

export const pickle = (body) => Buffer.from(`\x80\x02${body}.`, 'latin1');

/** `records` are the archive's other files, such as 'data/0'. */
export function torchZip(body, records = {}, level = 0) {
  const files = Object.entries({ 'data.pkl': pickle(body), ...records });
  return Buffer.from(zipSync(Object.fromEntries(files.map(([name, bytes]) => [`m/${name}`, bytes])), { level }));
}
