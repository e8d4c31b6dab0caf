// A model in shards that an index lists.
import { isRecord } from '../../core/arguments.js';
import { inWords, type QuantscopeError } from '../../core/errors.js';
import { checkLimit, damaged, MAX_SHARDS, MAX_TENSORS, quoted, someOf } from '../limits.js';
import type { Input } from '../sources/location.js';
import type { Contents } from '../tensors/contents.js';
import { readJson } from './encoding.js';
import { type Context, inBatches, missingFiles } from './reader.js';
import { READERS, titlesOf } from './table.js';

/** The names of the tensors in each shard. */
export async function readIndex(index: Input, signal?: AbortSignal): Promise<[string, Set<string>][]> {
  const { name } = index.location;
  const root = await readJson(index, signal);
  if (!isRecord(root) || !isRecord(root.weight_map)) throw damaged(name, 'the index has no "weight_map" object');
  const shards = new Map<string, Set<string>>();
  const pairs = Object.entries(root.weight_map);
  checkLimit(name, pairs.length, MAX_TENSORS, 'tensors');
  for (const [tensor, shard] of pairs) {
    if (typeof shard !== 'string' || shard.trim() === '') {
      throw damaged(name, `tensor ${quoted(tensor)} must map to a file's name, but maps to ${inWords(shard)}`);
    }
    const file = shard.replace(/^\.\//, '');
    shards.set(file, (shards.get(file) ?? new Set<string>()).add(tensor));
  }
  if (shards.size === 0) throw damaged(name, 'the index lists no tensors');
  checkLimit(name, shards.size, MAX_SHARDS, 'shards');
  return [...shards].sort(([a], [b]) => (a < b ? -1 : 1));
}

function openShard(shard: Input, context: Context): Promise<Contents> {
  const reader = context.readerOf(shard);
  if (reader.indexed) return reader.open(shard, context);
  throw damaged(shard.location.name, `this shard is not a ${titlesOf(READERS.filter(({ indexed }) => indexed))} file`);
}

/**
 * One Contents for each shard. Where two shards hold a tensor, the index decides. If the index does not describe the
 * files that are there, this gives the error and does not throw it, since the caller may have another copy.
 */
export async function openIndex(index: Input, context: Context): Promise<Contents[] | QuantscopeError> {
  const shards = await readIndex(index, context.signal);
  const found = await inBatches(shards, ([file]) => context.find(index, file));
  // A file with no name, or one that a browser renamed, is the shard whose tensors it has.
  for (const [spare, reader] of found.includes(undefined) ? context.spares() : []) {
    if (!reader.indexed) continue;
    const { tensors } = await reader.open(spare, context);
    const fits = (names: Set<string>) => names.size === tensors.length && tensors.every(({ name }) => names.has(name));
    const place = shards.findIndex(([, names], i) => !found[i] && fits(names));
    if (place >= 0) found[place] = context.take(spare);
  }
  const missing = shards.filter((_, i) => !found[i]).map(([file]) => file);
  if (missing.length > 0) return missingFiles(index, missing);
  const opened = await inBatches(found as Input[], (shard) => openShard(shard, context));

  const parts: Contents[] = [];
  for (const [i, [file, names]] of shards.entries()) {
    const contents = opened[i] as Contents;
    const held = new Set(contents.tensors.map(({ name }) => name));
    const absent = [...names].find((name) => !held.has(name));
    if (absent !== undefined) return damaged(file, `it lacks tensor ${quoted(absent)}, which the index says it holds`);
    const extra = [...held].filter((name) => !names.has(name)).map(quoted);
    const notices = extra.length > 0 ? [`Skipped ${someOf(extra)} in ${file}: the index does not list it there.`] : [];
    const tensors = contents.tensors.filter(({ name }) => names.has(name));
    parts.push({ ...contents, tensors, notices: [...contents.notices, ...notices] });
  }
  return parts;
}

/** Without an index, only their names tell that files are shards. One alone gets a notice, and a gap an error. */
export function checkLooseShards(files: readonly Input[]): string[] {
  const [first] = files;
  const match = /^(.*)-(\d+)-of-(\d{1,6})(\.\w+)$/.exec(first?.location.name ?? '');
  const [, stem, number = '', count = '0', extension] = match ?? [];
  if (!first || Number(count) <= files.length || Number(count) > MAX_SHARDS) return [];
  if (files.length === 1) {
    return [`${first.location.name} is one of ${Number(count)} shards. For the whole model, open its .index.json.`];
  }
  const given = new Set(files.map(({ location }) => location.name));
  const nameOf = (i: number) => `${stem}-${String(i + 1).padStart(number.length, '0')}-of-${count}${extension}`;
  const missing = Array.from({ length: Number(count) }, (_, i) => nameOf(i)).filter((name) => !given.has(name));
  throw missingFiles(first, missing);
}
