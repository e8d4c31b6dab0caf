// The metadata in which llama.cpp records that a file was made with an importance matrix.
import { origins } from '../importance/origin.js';
import type { Importance } from '../types/analysis.js';
import { type Entries, entryParts, lengthOf } from './gguf-values.js';

const PREFIX = 'quantize.imatrix.';
const FILLER = 'quantscope.padding';
/** llama-quantize's limit. */
const NAME_BYTES = 127;

export const isImatrixKey = (key: string): boolean => key.startsWith(PREFIX) || key === FILLER;

/** Without its folders, which are the maker's own business. */
function baseName(path = ''): string {
  const name = path.split(/[\\/]/).at(-1) ?? '';
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES)).read);
}

/** What is not known is left out. */
const toEntries = (file: string, dataset: string, entries_count: number, chunks_count: number): Entries =>
  new Map(
    Object.entries({ file, dataset, entries_count, chunks_count }).flatMap(([key, value]) =>
      value ? [[PREFIX + key, value]] : [],
    ),
  );

export function imatrixEntries(importance: Importance = {}): Entries {
  const { file, dataset, chunks = 0 } = origins.get(importance) ?? {};
  const count = importance instanceof Map ? importance.size : Object.keys(importance).length;
  return toEntries(baseName(file), baseName(dataset), count, chunks > 0 && chunks < 2 ** 32 ? chunks : 0);
}

/**
 * A plan gives its file's exact size, but does not know the matrix's name. So it leaves room for the longest names, and
 * one more entry takes up what they do not use. GGUF has no other place for padding.
 */
export function filled(entries: Entries): Entries {
  const longest = toEntries(' '.repeat(NAME_BYTES), ' '.repeat(NAME_BYTES), 1, 1);
  return new Map([...entries, [FILLER, ' '.repeat(lengthOf(entryParts(longest)) - lengthOf(entryParts(entries)))]]);
}
