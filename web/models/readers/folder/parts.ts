// Opens those of the files that hold the model, by what they turn out to be.
import { QuantscopeError } from '../../../core/errors.js';
import { damaged, someOf } from '../../limits.js';
import type { Input } from '../../sources/location.js';
import type { Contents } from '../../tensors/contents.js';
import type { Verdict } from '../recognise.js';
import { checkLooseShards, openIndex, readIndex } from '../shards.js';
import { READERS, readerNamed, TEXT } from '../table.js';
import { type Files, isReader } from './files.js';
import { rankOf, unshardedName } from './names.js';

/** Whether a file that comes with a model of the reader in row `rank` merely lies in its folder, as a README does. */
function isExtra({ location: { name }, nameless }: Input, verdict: Verdict, rank: number): boolean {
  if (verdict === 'index') {
    const unsharded = unshardedName(name);
    return unsharded !== undefined && (rankOf(unsharded) ?? READERS.length) > rank;
  }
  if ((isReader(verdict) && !verdict.ambiguous) || nameless) return false;
  const named = readerNamed(name);
  // macOS keeps a file's attributes in another, whose name starts with "._".
  if (name.startsWith('._') || !named) return true;
  // One of a less preferred type is another copy, or another program's file.
  return named.holdsModels === true && READERS.indexOf(named) > rank;
}

/** The fault to report before any that a README or a tokenizer gives when it is taken for a table. */
function checkWeights(files: [Input, Verdict][], hasModel: boolean): void {
  for (const [{ location }, verdict] of files) {
    if (!(verdict instanceof QuantscopeError) || location.name.startsWith('._')) continue;
    // An index that cannot be recognised is the fault, rather than what its shards look like without it.
    if (readerNamed(unshardedName(location.name) ?? '')?.indexed) throw verdict;
    const rank = rankOf(location.name);
    if (!hasModel && rank !== undefined && READERS[rank] !== TEXT) throw verdict;
  }
}

async function openIndexOrCopy(index: Input, files: Files): Promise<Contents[]> {
  files.take(index);
  // Transformers leaves old shards behind when it saves one file. An index that lists that file belongs with it.
  const isOverruled =
    files.hasWholeFor(index) &&
    !(await readIndex(index, files.signal)).some(([shard]) => shard === unshardedName(index.location.name));
  const result = isOverruled ? undefined : await openIndex(index, files);
  if (Array.isArray(result)) return result;
  const copy = await files.standInFor(index);
  if (copy.length === 0) throw result;
  const parts: Contents[] = [];
  for (const input of copy) parts.push(await files.readerOf(input).open(input, files));
  const names = someOf(
    copy.map(({ location }) => location.name),
    2,
  );
  const why = isOverruled ? 'as Transformers does beside a whole file' : 'which does not match the files';
  parts[0]?.notices.push(`Ignored the index ${index.location.name}, ${why}, and opened ${names}.`);
  return parts;
}

export async function openParts(files: Files): Promise<Contents[]> {
  const offered = [...files.unused].filter(([input]) => !files.aside.has(input));
  const [sidecar] = files.sidecars;
  if (offered.length === 0 && sidecar) {
    throw damaged(sidecar.location.name, "this holds a model's settings. Open it together with the weights");
  }
  const rank = READERS.findIndex((reader) => reader.holdsModels && offered.some(([, verdict]) => verdict === reader));
  const wanted = offered.filter(([input, verdict]) => rank < 0 || !isExtra(input, verdict, rank));
  const indexes = wanted.filter(([, verdict]) => verdict === 'index');
  checkWeights(offered, rank >= 0 || indexes.length > 0);

  const parts: Contents[] = [];
  for (const [index] of indexes) parts.push(...(await openIndexOrCopy(index, files)));
  if (indexes.length > 0) return parts;
  const notices = checkLooseShards(wanted.flatMap(([input, its]) => (isReader(its) && its.indexed ? input : [])));
  for (const [input, verdict] of wanted.toSorted(([, a], [, b]) => Number(isReader(b)) - Number(isReader(a)))) {
    // One part of a split model takes the others, and an ONNX model its data, which no reader knows.
    if (!files.unused.has(input)) continue;
    if (!isReader(verdict)) throw verdict;
    parts.push(await verdict.open(files.take(input), files));
  }
  parts[0]?.notices.push(...notices);
  return parts;
}
