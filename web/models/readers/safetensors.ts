// One safetensors file.

import { elementBits, storedType } from '../../core/format-table.js';
import { isStorageKey } from '../../core/storage/entries.js';
import { headerEnd, parseHeader } from '../../core/storage/header.js';
import { quoted } from '../limits.js';
import type { Input } from '../sources/location.js';
import { readBytes } from '../sources/read.js';
import type { Contents } from '../tensors/contents.js';
import { joinSaved } from '../tensors/own-format.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Context } from './reader.js';

export function whyUnreadable(dtype: string): string | undefined {
  if (storedType(dtype)?.family === 'complex')
    return `${dtype} holds complex numbers, which only read() gives, with a last axis for the two parts.`;
  return elementBits(dtype) ? undefined : `The dtype ${quoted(dtype)} is unknown to this version of quantscope.`;
}

export async function openSafetensors({ location, head }: Input, { signal }: Context): Promise<Contents> {
  const end = headerEnd(head, location.size, location.name);
  const bytes = end <= head.length ? head : await readBytes(location, 0, end, signal);
  const header = parseHeader(bytes, location.size, location.name, { allowTrailing: true });
  const entries = header.entries.map(
    ({ name, dtype, shape, offset, byteLength }): StoredTensor => ({
      name,
      dtype,
      shape,
      byteLength,
      data: { location, offset, length: byteLength },
      unreadable: whyUnreadable(dtype),
    }),
  );
  const metadata = new Map([...header.metadata].filter(([key]) => !isStorageKey(key)));
  const tensors = metadata.size < header.metadata.size ? await joinSaved(entries, header, location.name) : entries;
  const trailing =
    `Ignored ${header.trailing} trailing bytes after the last tensor of ${location.name}. ` +
    'Other programs may refuse the file, and if a transfer added them, its values may be wrong.';
  return { tensors, metadata, notices: header.trailing > 0 ? [trailing] : [] };
}
