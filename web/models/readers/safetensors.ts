// One safetensors file.
import { DTYPE_BITS, headerEnd, parseHeader } from '../../core/safetensors.js';
import { quoted } from '../limits.js';
import type { Input } from '../sources/locate.js';
import { readBytes } from '../sources/read.js';
import type { Contents, StoredTensor } from '../stored.js';
import type { Context } from './reader.js';

export function whyUnreadable(dtype: string): string | undefined {
  if (dtype === 'C64') return 'C64 holds complex numbers, which only read() gives, with a last axis for the two parts.';
  return DTYPE_BITS.has(dtype) ? undefined : `The dtype ${quoted(dtype)} is unknown to this version of quantscope.`;
}

export async function openSafetensors({ location, head }: Input, { signal }: Context): Promise<Contents> {
  const end = headerEnd(head, location.size, location.name);
  const bytes = end <= head.length ? head : await readBytes(location, 0, end, signal);
  const { entries, metadata } = parseHeader(bytes, location.size, location.name);
  const tensors = entries.map(
    ({ name, dtype, shape, offset, byteLength }): StoredTensor => ({
      name,
      dtype,
      shape,
      byteLength,
      data: { location, offset, length: byteLength },
      unreadable: whyUnreadable(dtype),
    }),
  );
  return { container: 'safetensors', tensors, metadata, notices: [] };
}
