// What a reader of one file type provides, and what readers share.
import { QuantscopeError } from '../../core/errors.js';
import { someOf } from '../limits.js';
import type { Input } from '../sources/location.js';
import type { Contents } from '../tensors/contents.js';

/** What `open` offers a reader. */
export interface Context {
  signal?: AbortSignal;
  /** Another file of the model: one that the caller gave, or else one beside `near`. It is then used. */
  find(near: Input, name: string): Promise<Input | undefined>;
  /** The caller's files that are not yet used, each with its reader. */
  spares(): [Input, Reader][];
  /** Marks one of the caller's files as used. */
  take(input: Input): Input;
  /** The reader for a file, or else the error that says why there is none. */
  readerOf(input: Input): Reader;
}

/** One row of the reader table. */
export interface Reader {
  /** As messages name the file type. */
  title: string;
  /** In lower case. A folder is searched for these. */
  extensions: readonly string[];
  /** Whether a file that starts with these bytes is of this type, be it damaged or not. */
  match(head: Uint8Array): boolean;
  /** Set if unrelated files match too, so that beside a model only the extension makes a file a part of it. */
  ambiguous?: true;
  /** Set if there is no magic number, so that a file with its extension is opened even if it does not match. */
  unmarked?: true;
  /** Set if it holds whole models, which come with files that are not weights. */
  holdsModels?: true;
  /** Set if a model may be in shards that a JSON index lists. Other shards are found by `open`. */
  indexed?: true;
  open(input: Input, context: Context): Promise<Contents>;
}

export const extensionOf = (name: string): string => /\.([^./]+)$/.exec(name)?.[1]?.toLowerCase() ?? '';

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
