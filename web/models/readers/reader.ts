// What a reader of one file type provides, and what readers share.
import { QuantscopeError } from '../../core/errors.js';
import { someOf } from '../limits.js';
import type { Input } from '../sources/locate.js';
import type { Contents } from '../tensors/tensor.js';

export interface Context {
  signal?: AbortSignal;
  /** Another file of the model: one that the caller gave, or else one beside `near`. It is then used. */
  find(near: Input, name: string): Promise<Input | undefined>;
  /** The caller's files of this type that are not yet used. */
  ofKind(kind: 'gguf' | 'safetensors'): Input[];
  /** Marks one of the caller's files as used. */
  take(input: Input): Input;
}

export interface Reader {
  /** Whether a file that starts with these bytes is of this type, be it damaged or not. */
  match(head: Uint8Array): boolean;
  open(input: Input, context: Context): Promise<Contents>;
}

/** `magic` has one character for each byte. */
export const startsWith = (head: Uint8Array, magic: string, at = 0): boolean =>
  [...magic].every((char, i) => head[at + i] === char.charCodeAt(0));

/** Maps a few items at a time: a server is slow to answer, and a process may hold only so many files. */
export async function inBatches<T, R>(items: readonly T[], map: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let i = 0; i < items.length; i += 8) {
    results.push(...(await Promise.all(items.slice(i, i + 8).map(async (item) => map(item)))));
  }
  return results;
}

export function missingFiles({ location, url }: Input, names: readonly string[]): QuantscopeError {
  const advice = location.kind === 'path' || url ? 'Put all the files in one folder' : 'Open all the files together';
  const what = names.length === 1 ? 'a shard is' : `${names.length} shards are`;
  return new QuantscopeError('NOT_FOUND', `${location.name}: ${what} missing: ${someOf(names)}. ${advice}`);
}

/** The name of a file's only tensor. */
export const stemOf = ({ location, nameless }: Input): string =>
  nameless ? 'tensor' : location.name.replace(/(.)\.[a-z]\w*$/i, '$1');
